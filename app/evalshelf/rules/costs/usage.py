"""The tokens and dollars of model calls. They are priced when they are read, so a new price holds for all."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

# Reported costs are whole numbers of these, so that a sum from which one is taken out shows no trace of it.
PICO = 10**12
# The sizes of a call's input beyond which some model costs more.
TIERS = (32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288)


# Stored as an array, so a new field goes last and has a default.
class Use(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """One call, or a sum of calls that are priced alike. None is what was not reported."""

    model: str | None = None
    # With the next two, which are parts of it.
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    paid: int | None = None
    # Of a sum: an input that is in the same tier as each of its calls'.
    size: int | None = None
    calls: int = 1
    # Read by a runner from the spans of its own process, which may be only part of the trace.
    from_spans: bool = False

    @property
    def has_tokens(self) -> bool:
        return self.input_tokens is not None or self.output_tokens is not None

    @property
    def has_all_tokens(self) -> bool:
        return self.input_tokens is not None and self.output_tokens is not None

    @property
    def tokens(self) -> int:
        return (self.input_tokens or 0) + (self.output_tokens or 0)

    @property
    def tier(self) -> int:
        if self.size is not None:
            return self.size
        passed = bisect_left(TIERS, self.input_tokens or 0)
        return TIERS[passed - 1] + 1 if passed else 0


Usage = Sequence[Use]
UNREPORTED = Use()
_USAGE = msgspec.json.Decoder(tuple[Use, ...])


def one_call(
    model: str | None,
    input_tokens: int | None,
    output_tokens: int | None,
    cached: int | None = None,
    written: int | None = None,
    dollars: float | None = None,
) -> Use:
    cached, written = cached or 0, written or 0
    # Some providers count cached tokens beside the input, and not in it.
    if cached + written > (input_tokens or 0):
        input_tokens = (input_tokens or 0) + cached + written
    paid = None if dollars is None else round(dollars * PICO)
    return Use(model, input_tokens, output_tokens, cached, written, paid)


def packed(usage: Usage) -> str | None:
    return msgspec.json.encode(usage).decode() if usage else None


def unpacked(text: str | None) -> Usage:
    return _USAGE.decode(text) if text else ()


def summed(added: Iterable[Use], removed: Iterable[Use] = ()) -> tuple[Use, ...]:
    sums: dict[tuple[str | None, int, bool, bool, bool], list[int]] = {}
    for sign, uses in ((1, added), (-1, removed)):
        for use in uses:
            key = use.model, use.tier, use.input_tokens is None, use.output_tokens is None, use.paid is None
            total = sums.get(key) or sums.setdefault(key, [0] * 6)
            total[0] += sign * (use.input_tokens or 0)
            total[1] += sign * (use.output_tokens or 0)
            total[2] += sign * use.cached_tokens
            total[3] += sign * use.cache_write_tokens
            total[4] += sign * (use.paid or 0)
            total[5] += sign * use.calls
    return tuple(
        Use(model, None if no_in else i, None if no_out else o, c, w, None if unpaid else paid, size, calls)
        for (model, size, no_in, no_out, unpaid), (i, o, c, w, paid, calls) in sums.items()
        if calls
    )


def tokens_of(usage: Usage) -> tuple[int, int]:
    """In and out."""
    return sum([use.input_tokens or 0 for use in usage]), sum([use.output_tokens or 0 for use in usage])


def under(usage: Usage, whole: Use) -> Usage:
    """With what is said of all the calls together: their cost, and the model of those that name none."""
    if whole.model:
        usage = [use if use.model else replace(use, model=whole.model) for use in usage]
    if whole.paid is not None:
        usage = [replace(use, paid=0 if n else whole.paid) for n, use in enumerate(usage)]
    return usage


def updated(old: Usage, new: Usage) -> Usage:
    """What a later row leaves out keeps its earlier value."""
    if not (old and new) or len(new) > 1:
        return new or old
    [said] = new
    if len(old) > 1:
        return new if said.has_tokens else under(old, said)
    [was] = old
    # The cached tokens go with the input that they are part of.
    keeps_input = said.input_tokens is None or (
        said.input_tokens == was.input_tokens and not said.cached_tokens
    )
    return [
        replace(
            was if keeps_input else said,
            model=said.model or was.model,
            output_tokens=was.output_tokens if said.output_tokens is None else said.output_tokens,
            paid=was.paid if said.paid is None else said.paid,
            from_spans=said.from_spans,
        )
    ]


def of_trial(reported: Usage, traced: Usage) -> Usage:
    """What was reported stands, and the trace fills in the rest."""
    if not (reported and traced):
        return reported or traced
    if all(use.from_spans or use == UNREPORTED for use in reported):
        return max(traced, reported, key=lambda usage: sum(tokens_of(usage)))
    if len(reported) == 1 and not reported[0].has_tokens:
        return under(traced, reported[0])
    models = {use.model for use in traced}
    return under(reported, Use(models.pop())) if len(models) == 1 else reported
