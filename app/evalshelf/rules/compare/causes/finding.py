"""Which changes explain the regressions by more than chance."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evalshelf.contracts.causes import Cause
from evalshelf.rules.common.statistics import SIGNIFICANCE, fisher_p, least_fisher_p, sign_flip_p, tarone
from evalshelf.rules.common.wording import plural
from evalshelf.rules.compare.causes.changes import KINDS, Change, Seen

# Noise that breaks some cases in one way mends about as many in the opposite way. The two-sided p that the
# net loss needs.
_NET_LOSS = 0.15
_LEAST, _ENOUGH_IF_WORSE, _BESIDE = 2, 3, 3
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

    @property
    def is_tag(self) -> bool:
        return self.change.kind == "tag"

    @property
    def is_weak(self) -> bool:
        return not self.is_tag and all(one.changes[self.change].is_weak for one in self.regressions)


def find(paired: Sequence[Seen], is_worse: bool) -> list[Found]:
    """Largest first. Takes the cases in the comparison's order."""
    search = _Search(paired, is_worse)
    of_agent, of_cases = search.suspects(are_tags=False), search.suspects(are_tags=True)
    search.take(of_agent, search.is_beyond_chance, search.is_enough_and_alone)
    search.take(of_cases, search.is_beyond_chance)
    # Last, since cases that held up have these too.
    search.take(of_agent, search.is_enough)
    search.take(of_agent, search.is_argument_of_all)
    return sorted(search.found, key=lambda one: (-len(one.cause.case_ids), _ORDER[one.cause.kind]))


class _Search:
    def __init__(self, paired: Sequence[Seen], is_worse: bool) -> None:
        regressions = [one for one in paired if one.pair.kind == "regression"]
        self.found: list[Found] = []
        self._is_worse, self._others, self._spared = is_worse, len(paired) - len(regressions), 0
        # The regressions that are still unexplained, and those of them that went from pass to fail.
        self._left = {one.pair.case_id for one in regressions}
        self._broken = {one.pair.case_id for one in regressions if one.pair.has_broken}
        shared = Counter(change for one in regressions for change in one.changes)
        # Most answers are of one case alone.
        cases = Counter([change for one in paired for change in (*one.changes, *one.labels)])
        self._all = {change: _Suspect(change) for change, count in cases.items() if count >= _LEAST}
        for one in paired:
            self._count(one, _without_symptoms(one, shared) if one.gave_up else one.changes)
        self._levels = {are_tags: self._level(are_tags) for are_tags in (False, True)}

    def _count(self, case: Seen, changes: Iterable[Change]) -> None:
        pair = case.pair
        is_spared = pair.kind != "regression" and pair.could_regress
        self._spared += is_spared
        has = [*changes, *case.labels]
        for suspect in filter(None, map(self._all.get, has)):
            if pair.kind == "regression":
                suspect.regressions.append(case)
            else:
                suspect.others += 1
                suspect.spared += is_spared
        if pair.kind == "improvement":
            for suspect in filter(None, map(self._all.get, {*has, *case.undone})):
                suspect.gains.append(pair.delta or 0)

    def _level(self, are_tags: bool) -> float:
        """Allows for every change that so many cases have that it could have stood out."""
        regressions = len(self._left)
        sizes = [len(one.regressions) + one.spared for one in self._all.values() if one.is_tag == are_tags]
        others = self._spared if are_tags else self._others
        return tarone((least_fisher_p(n, regressions, others) for n in sizes if n > 1), SIGNIFICANCE)

    def suspects(self, are_tags: bool) -> list[_Suspect]:
        """By kind, and then the least likely by chance first."""

        def rank(one: _Suspect) -> tuple[bool, int, float, int, bool, str]:
            kind, subject = one.change
            # A whole answer goes before its opening, and a tag before metadata.
            is_second = "=" in subject if are_tags else subject.endswith(" …")
            return (
                one.is_weak,
                _ORDER[kind],
                self._chance(one, one.regressions),
                -len(one.regressions),
                is_second,
                subject,
            )

        shared = (one for one in self._all.values() if len(one.regressions) >= _LEAST)
        return sorted((one for one in shared if one.is_tag == are_tags), key=rank)

    def take(self, suspects: Iterable[_Suspect], *tests: Callable[[_Suspect, list[Seen]], bool]) -> None:
        """Each is tried on the regressions that are still unexplained, and needs to pass one test."""
        for suspect in suspects:
            left = [one for one in suspect.regressions if one.pair.case_id in self._left]
            if len(left) >= _LEAST and any(test(suspect, left) for test in tests):
                self.found.append(found := _found(suspect, left, self._beside(suspect, left)))
                self._left.difference_update(found.cause.case_ids)
                self._broken.difference_update(found.cause.case_ids)

    def _beside(self, suspect: _Suspect, cases: list[Seen]) -> list[Change]:
        """What all of its cases have too. Any of it may be the real fault."""
        shared = set(cases[0].changes).intersection(*(one.changes for one in cases)) - {suspect.change}
        # An outage breaks only the cases that needed the tool.
        telling = [c for c in shared if c.kind == "tool_failed" or 2 * self._all[c].spared <= self._spared]
        telling.sort(key=lambda change: (_ORDER[change.kind], change.subject.endswith(" …"), change.subject))
        # One answer is said once, not with its opening too.
        answers = [change for change in [suspect.change, *telling] if change.kind == "same_answer"]
        return [change for change in telling if change not in answers[1:]][:_BESIDE]

    def is_beyond_chance(self, suspect: _Suspect, left: list[Seen]) -> bool:
        if 2 * suspect.spared > self._spared or self._chance(suspect, left) > self._levels[suspect.is_tag]:
            return False
        # Two cases are a cause only where nothing speaks against it.
        if len(left) == _LEAST and (suspect.spared or suspect.gains or any(one.is_flaky for one in left)):
            return False
        moves = [*(one.pair.delta or 0 for one in suspect.regressions), *suspect.gains]
        return not suspect.gains or (sum(moves) < 0 and sign_flip_p(moves) <= _NET_LOSS)

    def is_enough(self, suspect: _Suspect, left: list[Seen]) -> bool:
        is_plain = (
            self._is_worse and KINDS[suspect.change.kind].is_plain and not self._comes_and_goes(suspect)
        )
        return is_plain and sum(one.changes[suspect.change].is_new for one in left) >= _ENOUGH_IF_WORSE

    def is_argument_of_all(self, suspect: _Suspect, left: list[Seen]) -> bool:
        """Where no case held up, no test can tell."""
        is_argument = self._is_worse and suspect.change.kind == "argument" and not suspect.is_weak
        return is_argument and not self._spared and len(left) >= _ENOUGH_IF_WORSE

    def _comes_and_goes(self, suspect: _Suspect) -> bool:
        """Among hundreds of regressions, any three share such a thing."""
        kind, subject = suspect.change
        added = self._all.get(Change("tool_added", subject)) if kind == "tool_skipped" else None
        opposed = [
            (len(suspect.gains), len(suspect.regressions)),
            (added.cases if added else 0, suspect.cases),
        ]
        return any(back >= max(_ENOUGH_IF_WORSE, forth / 2) for back, forth in opposed)

    def is_enough_and_alone(self, suspect: _Suspect, left: list[Seen]) -> bool:
        return not (suspect.spared or suspect.gains) and self.is_enough(suspect, left)

    def _chance(self, suspect: _Suspect, left: list[Seen]) -> float:
        """That it is so much more common among the regressions, or among those that broke outright."""
        has, of = len(left), len(self._left)
        broken, of_broken = sum(one.pair.case_id in self._broken for one in left), len(self._broken)
        # Only cases that passed can regress, so against the others a tag such as `easy` would stand out.
        rest = [(suspect.spared, self._spared)] + [(suspect.others, self._others)] * (not suspect.is_tag)
        return min(
            fisher_p(n, among, others + has - n, of_others + of - among)
            for n, among in {(has, of), (broken, of_broken)}
            for others, of_others in rest
        )


def _without_symptoms(case: Seen, shared: Counter[Change]) -> list[Change]:
    """An agent that gives one answer to all, or none, skips every tool. The answer is then the cause."""
    answers = (change for change in case.changes if change.kind in ("format", "same_answer"))
    if any(shared[change] >= _ENOUGH_IF_WORSE for change in answers):
        return [change for change in case.changes if change.kind != "tool_skipped"]
    return list(case.changes)


def _found(suspect: _Suspect, cases: list[Seen], beside: list[Change]) -> Found:
    kind, subject = change = suspect.change
    if suspect.is_tag:
        which = f"with {subject}" if "=" in subject else f"tagged {subject}"
        summary = f"{len(cases):,} of the {plural(suspect.cases, 'case')} {which}"
    else:
        summary = f"{plural(len(cases), 'case')} {KINDS[kind].says(subject)}"
    ids = [one.pair.case_id for one in cases]
    cause = Cause(
        id=f"{kind}:{subject}",
        kind=kind,
        subject=subject,
        summary=summary,
        case_ids=ids,
        others=suspect.others,
        also=[KINDS[one.kind].says(one.subject) for one in beside],
    )
    return Found(cause, None if suspect.is_tag else cases[0].changes[change].trial)
