"""Which changes explain the regressions by more than chance."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evalshelf.contracts.causes import Cause
from evalshelf.rules.common.statistics import fisher_p, sign_flip_p
from evalshelf.rules.common.wording import plural
from evalshelf.rules.compare.causes.changes import KINDS, Change, Seen
from evalshelf.rules.compare.pairing import Pair

# For what the agent did and for what the cases are, so that both together make 5%.
LEVEL = 0.025
# Two-sided. Noise that breaks some cases in one way mends about as many in the opposite way.
_NET_LOSS = 0.2
_LEAST, _ENOUGH_IF_WORSE = 2, 3
_ORDER = {kind: rank for rank, kind in enumerate([*KINDS, "tag"])}


class Found(NamedTuple):
    cause: Cause
    # The candidate's trial that shows it in its first case.
    trial: int | None


@dataclass
class _Suspect:
    change: Change
    regressions: list[Seen] = field(default_factory=list)
    # The other cases that have it, and those of them that could have regressed.
    others: int = 0
    spared: int = 0
    # The gains of the improvements that have it, or that have lost it.
    gains: list[float] = field(default_factory=list)

    @property
    def cases(self) -> int:
        return len(self.regressions) + self.others


def find(paired: Sequence[Seen], is_worse: bool) -> list[Found]:
    """Largest first. Takes the cases in the comparison's order."""
    search = _Search(paired, is_worse)
    of_agent, of_cases = (search.suspects(is_tag) for is_tag in (False, True))
    search.take(
        of_agent,
        lambda one, left: (
            search.is_beyond_chance(one, left) or (not one.spared and search.is_enough(one, left))
        ),
    )
    search.take(of_cases, search.is_beyond_chance)
    # Last, since cases that held up have these too.
    search.take(of_agent, search.is_enough)
    return sorted(
        search.found, key=lambda one: (-len(one.cause.case_ids), _ORDER[one.cause.kind], one.cause.subject)
    )


def could_regress(pair: Pair) -> bool:
    """A case that failed everything says nothing against a cause by failing again."""
    tallies = pair.before.by_evaluator if pair.before else {}
    return any(tallies[name].passes or not tallies[name].failures for name in pair.moves)


class _Search:
    def __init__(self, paired: Sequence[Seen], is_worse: bool) -> None:
        self.found: list[Found] = []
        self._is_worse, self._spared = is_worse, 0
        self._left = {one.pair.case_id for one in paired if one.pair.kind == "regression"}
        self._all: dict[Change, _Suspect] = {}
        shared = Counter(change for one in paired if one.pair.kind == "regression" for change in one.changes)
        for one in paired:
            self._count(one, _without_symptoms(one, shared) if one.gave_up else one.changes)
        self._tried = Counter(
            change.kind == "tag" for change, one in self._all.items() if one.cases >= _LEAST
        )

    def _count(self, case: Seen, changes: Iterable[Change]) -> None:
        pair = case.pair
        is_spared = pair.kind != "regression" and could_regress(pair)
        self._spared += is_spared
        for change in (has := [*changes, *case.labels]):
            suspect = self._suspect(change)
            if pair.kind == "regression":
                suspect.regressions.append(case)
            else:
                suspect.others += 1
                suspect.spared += is_spared
        for change in {*has, *case.undone} if pair.kind == "improvement" else ():
            self._suspect(change).gains.append(pair.delta or 0)

    def _suspect(self, change: Change) -> _Suspect:
        return self._all.get(change) or self._all.setdefault(change, _Suspect(change))

    def suspects(self, is_tag: bool) -> list[_Suspect]:
        """By kind, and then the least likely by chance first."""
        return sorted(
            (
                one
                for one in self._all.values()
                if (one.change.kind == "tag") == is_tag and len(one.regressions) >= _LEAST
            ),
            key=lambda one: (
                _ORDER[one.change.kind],
                self._chance(one, len(one.regressions)),
                -len(one.regressions),
                # A whole answer before its opening, and a tag before metadata.
                one.change.subject.endswith(" …") or (is_tag and "=" in one.change.subject),
                one.change.subject,
            ),
        )

    def take(self, suspects: Iterable[_Suspect], is_cause: Callable[[_Suspect, list[Seen]], bool]) -> None:
        """Each is tried on the regressions that are still unexplained."""
        for suspect in suspects:
            left = [one for one in suspect.regressions if one.pair.case_id in self._left]
            if len(left) >= _LEAST and is_cause(suspect, left):
                self.found.append(found := _found(suspect, left))
                self._left.difference_update(found.cause.case_ids)

    def is_beyond_chance(self, suspect: _Suspect, left: list[Seen]) -> bool:
        tried = self._tried[suspect.change.kind == "tag"]
        if 2 * suspect.spared > self._spared or self._chance(suspect, len(left)) > LEVEL / tried:
            return False
        moves = [*(one.pair.delta or 0 for one in suspect.regressions), *suspect.gains]
        return not suspect.gains or (sum(moves) < 0 and sign_flip_p(moves) <= _NET_LOSS)

    def is_enough(self, suspect: _Suspect, left: list[Seen]) -> bool:
        is_plain = self._is_worse and KINDS[suspect.change.kind].is_plain
        return is_plain and sum(one.changes[suspect.change].is_new for one in left) >= _ENOUGH_IF_WORSE

    def _chance(self, suspect: _Suspect, regressions: int) -> float:
        """That so few of the cases that held up have it."""
        return fisher_p(regressions, max(regressions, len(self._left)), suspect.spared, self._spared)


def _without_symptoms(case: Seen, shared: Counter[Change]) -> list[Change]:
    """An agent that gives one answer to all, or none, skips every tool. The answer is then the cause."""
    if any(
        change.kind in ("format", "same_answer") and shared[change] >= _ENOUGH_IF_WORSE
        for change in case.changes
    ):
        return [change for change in case.changes if change.kind != "tool_skipped"]
    return list(case.changes)


def _found(suspect: _Suspect, cases: list[Seen]) -> Found:
    kind, subject = change = suspect.change
    if kind == "tag":
        which = f"with {subject}" if "=" in subject else f"tagged {subject}"
        summary, trial = f"{len(cases):,} of the {plural(suspect.cases, 'case')} {which}", None
    else:
        summary, trial = (
            f"{plural(len(cases), 'case')} {KINDS[kind].says(subject)}",
            cases[0].changes[change].trial,
        )
    ids = [one.pair.case_id for one in cases]
    cause = Cause(
        id=f"{kind}:{subject}",
        kind=kind,
        subject=subject,
        summary=summary,
        case_ids=ids,
        others=suspect.others,
    )
    return Found(cause, trial)
