"""A trace's model calls. Agents and wrappers often repeat the sum of the calls below them."""

from collections.abc import Sequence

from evalshelf.rules.costs.usage import Usage, Use, one_call, tokens_of, under
from evalshelf.rules.traces.nodes import Node

_NO_BILLING = 0, 0, None


def calls_in(walk: Sequence[tuple[Node, int]]) -> list[Use]:
    """Takes the spans with parents first, each with its depth."""
    below: dict[int, list[Use]] = {}
    for node, depth in reversed(walk):
        inner: Usage = below.pop(depth + 1, ())
        if node.input_tokens or node.output_tokens or node.billing:
            inner = _with_own(node, inner)
        elif node.role == "model" and not (inner or node.error):
            # Without it, the others' sum would pass for the whole.
            inner = [Use(node.model)]
        if inner:
            below.setdefault(depth, []).extend(inner)
    return below.get(0, [])


def _with_own(node: Node, inner: Usage) -> Usage:
    """A span counts only what exceeds the calls below it."""
    # A model that answered has written something. An embedding has not.
    tokens_out = node.output_tokens or (None if node.role == "model" and not node.error else 0)
    tokens = (node.input_tokens, tokens_out) if node.input_tokens or node.output_tokens else (None, None)
    own = one_call(node.model, *tokens, *(node.billing or _NO_BILLING))
    if not inner:
        return [own]
    tokens_in, tokens_out = tokens_of(inner)
    more = max(0, (own.input_tokens or 0) - tokens_in), max(0, (own.output_tokens or 0) - tokens_out)
    if any(more):
        models = {use.model for use in inner}
        cached = min(more[0], max(0, own.cached_tokens - sum(use.cached_tokens for use in inner)))
        written = max(0, own.cache_write_tokens - sum(use.cache_write_tokens for use in inner))
        model = node.model or (models.pop() if len(models) == 1 else None)
        rest = Use(model, *more, cached, min(written, more[0] - cached))
        inner = [*(use for use in inner if use.has_tokens or use.paid is not None), rest]
    return under(inner, own)
