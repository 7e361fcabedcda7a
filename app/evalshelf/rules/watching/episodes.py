"""What changed when failures rose, and what the failing traces share. Unlike Compare, it has no pairs."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from evalshelf.contracts.alerts import Change, Trait, TraitKind
from evalshelf.contracts.base import moment
from evalshelf.rules.common.statistics import SIGNIFICANCE, fisher_p, least_fisher_p, tarone
from evalshelf.rules.common.wording import percent, plural, shorten
from evalshelf.rules.compare.causes import answers, crashes, formats
from evalshelf.rules.compare.causes.traits import Attempt

_LEAST, _BESIDE = 3, 3
# What at most this share of passing traces have goes before all else.
_RARE = 0.1
# A version or model has come into use if its share of traces rose by so much.
_RISE = 0.1
# A trace goes to the first kind that explains it, so each stands before those that it can lead to.
_SAYS: dict[TraitKind, Callable[[str], str]] = {
    "crash": crashes.CRASH.says,
    "tool_failed": lambda tool: f"have a call to {tool} that fails",
    "tool_skipped": lambda tool: f"never call {tool}",
    "tool_called": lambda tool: f"call {tool}",
    "format": formats.STATES.__getitem__,
    "same_answer": lambda text: f'answer "{shorten(text, 120)}"',
    "version": lambda version: f"are of version {version}",
    "model": lambda model: f"use {model}",
}
_ORDER = {kind: rank for rank, kind in enumerate(_SAYS)}
Mark = tuple[TraitKind, str]


class Sighted(NamedTuple):
    """One trace that counted for the alert's watch."""

    trace_id: str
    at: int
    failed: bool
    # Empty if unknown.
    version: str
    model: str
    attempt: Attempt


def changes(before: Sequence[Sighted], since: Sequence[Sighted]) -> list[Change]:
    """Both oldest first. The start of a rise is an estimate, so the change may lie on either side of it."""
    kinds: tuple[Literal["version", "model"], ...] = "version", "model"
    found = []
    for kind in kinds if before and since else ():
        was, now = (Counter(getattr(one, kind) for one in side) for side in (before, since))
        rises = {name: count / len(since) - was[name] / len(before) for name, count in now.items() if name}
        if not rises or rises[new := max(rises, key=rises.__getitem__)] < _RISE:
            continue
        if len(rises) * fisher_p(now[new], len(since), was[new], len(before)) > SIGNIFICANCE / 10:
            continue
        old = next((name for name, _ in was.most_common() if name != new), "") or None
        shares = f"{percent(was[new] / len(before))} of traces before, {percent(now[new] / len(since))} since"
        first = next(one.at for one in (*before, *since) if getattr(one, kind) == new)
        summary = f"The {kind} changed {f'from {old} ' if old else ''}to {new}: {shares}."
        found.append(Change(kind=kind, before=old, after=new, first_seen_at=moment(first), summary=summary))
    return found


def causes(before: Sequence[Sighted], since: Sequence[Sighted]) -> list[Trait]:
    """Largest first. The failing traces are set against the passing ones of both times."""
    passing = [one for one in (*before, *since) if not one.failed]
    alongside = [one for one in since if not one.failed]
    called = Counter(name for one in passing for name in {call.name for call in one.attempt.calls or ()})
    usual_tools = {name for name, count in called.items() if 2 * count >= len(passing)}
    spared, earlier = (
        Counter(mark for one in side for mark in _marks(one, usual_tools))
        for side in (passing, [one for one in before if one.failed])
    )
    left = {one.trace_id: _marks(one, usual_tools) for one in reversed(since) if one.failed}
    shared, failing = Counter(mark for marks in left.values() for mark in marks), len(left)

    def chance(mark: Mark, has: int, of: int) -> float:
        if mark[0] in ("version", "model"):
            # What came into use is on every trace since, so only those of the same time can tell.
            return fisher_p(
                has, of, sum(getattr(one, mark[0]) == mark[1] for one in alongside), len(alongside)
            )
        return fisher_p(has, of, spared[mark], len(passing))

    def has_risen(mark: Mark) -> bool:
        """The failures that the agent always had share things too."""
        return not before or fisher_p(shared[mark], len(since), earlier[mark], len(before)) <= SIGNIFICANCE

    sizes = [size for size in (shared + spared).values() if size >= _LEAST]
    level = tarone((least_fisher_p(n, failing, len(passing)) for n in sizes), SIGNIFICANCE)
    suspects = [mark for mark, n in shared.items() if n >= _LEAST and 2 * spared[mark] <= len(passing)]
    rare = {mark for mark in suspects if spared[mark] <= _RARE * len(passing)}
    suspects.sort(
        key=lambda m: (m not in rare, _ORDER[m[0]], chance(m, shared[m], failing), m[1].endswith(" …"), m[1])
    )
    found = []
    for mark in filter(has_risen, suspects):
        ids = [trace_id for trace_id, marks in left.items() if mark in marks]
        # What most of its traces owe to an earlier cause is only that one's echo.
        if len(ids) >= max(_LEAST, shared[mark] / 2) and (
            not passing or chance(mark, len(ids), len(left)) <= level
        ):
            of_all = rare.intersection(*(left.pop(trace_id) for trace_id in ids))
            beside = {m[0]: m for m in reversed(suspects) if m in of_all and m[0] != mark[0]}
            more = "" if len(ids) == shared[mark] else " more"
            trait = Trait(
                kind=mark[0],
                subject=mark[1],
                summary=f"{len(ids):,}{more} of {plural(failing, 'failing trace')} {_SAYS[mark[0]](mark[1])}",
                trace_ids=ids,
                others=spared[mark],
                also=[says(beside[kind][1]) for kind, says in _SAYS.items() if kind in beside][:_BESIDE],
            )
            found.append(trait)
    return sorted(found, key=lambda one: -len(one.trace_ids))


def _marks(one: Sighted, usual_tools: set[str]) -> set[Mark]:
    attempt, calls = one.attempt, one.attempt.calls or ()
    subjects: dict[TraitKind, Iterable[str]] = {
        "tool_failed": [call.name for call in calls if call.error],
        "version": filter(None, [one.version]),
        "model": filter(None, [one.model]),
    }
    # A crash cuts a trace short, so it says nothing of what would have been called or answered.
    if attempt.crash is not None:
        subjects["crash"] = [crashes.without_ids(attempt.crash)]
    else:
        subjects["tool_called"] = names = {call.name for call in calls}
        subjects["tool_skipped"] = usual_tools - names
        if attempt.output is not None:
            subjects |= {"format": [formats.form_of(attempt)], "same_answer": answers.texts_of(attempt)}
    return {(kind, subject) for kind, listed in subjects.items() for subject in listed}
