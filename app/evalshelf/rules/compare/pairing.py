"""Pairs the cases of two runs, and gives each its kind."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple, get_args

import msgspec

from evalshelf.contracts.compare import CaseComparison, CaseEvaluator, Change, Kind
from evalshelf.rules.common.ordering import natural
from evalshelf.rules.common.statistics import EPSILON
from evalshelf.rules.compare.confirmation import Confirmation, Outcomes
from evalshelf.rules.runs.tally import CaseTally, RunTally, Tally

MIN_MOVE = 0.05
_ORDER = {kind: rank for rank, kind in enumerate(get_args(Kind))}
_KINDS: dict[Change, Kind] = {"worse": "regression", "better": "improvement"}


@dataclass(frozen=True)
class Side:
    tally: RunTally
    # The content hash of each case in the pinned revision; None when the set is not stored.
    pinned: Mapping[str, str] | None = None
    completed: bool = True


class Move(msgspec.Struct, gc=False):
    """One evaluator on one case, in both runs."""

    change: Change
    difference: float
    was: tuple[float, ...]
    now: tuple[float, ...]
    outcomes: Outcomes
    # Whether a person's score stands against another's.
    is_mixed: bool = False
    confirmed: bool = False


class Alike(msgspec.Struct, gc=False):
    """Paired cases with the same results, which are measured once."""

    before: CaseTally
    after: CaseTally
    # For each evaluator with a value on both sides.
    moves: dict[str, Move]
    case_ids: list[str]


class Pair(msgspec.Struct, gc=False):
    case_id: str
    before: CaseTally | None
    after: CaseTally | None
    kind: Kind
    moves: dict[str, Move] = {}
    delta: float | None = None
    # Whether a confirmed move gives it its kind.
    confirmed: bool = False

    @property
    def moved_on(self) -> set[str]:
        """The evaluators that give the case its kind."""
        if self.before is None and self.after:
            return {name for name, tally in self.after.by_evaluator.items() if tally.passed is False}
        return {name for name, move in self.moves.items() if move.change != "same"}

    @property
    def could_regress(self) -> bool:
        """Whether the baseline passed anything, or has numbers without verdicts."""
        tallies = self.before.by_evaluator if self.before else {}
        return any(tallies[name].passes or not tallies[name].failures for name in self.moves)

    @property
    def has_broken(self) -> bool:
        """Whether it went from pass to fail on an evaluator."""
        before, after = (side.by_evaluator if side else {} for side in (self.before, self.after))
        return any(before[name].passed and after[name].passed is False for name in self.moves)

    def lacks(self, name: str) -> bool:
        """Whether the baseline has a result of this evaluator, and the candidate none, nor an error."""
        if not self.before or (was := self.before.by_evaluator.get(name)) is None:
            return False
        if not self.after:
            return self.kind == "missing"
        if (now := self.after.by_evaluator.get(name)) is None:
            return True
        # A skip or an unknown label drops a case from the statistics, just as no score does.
        return now.value is None and not now.errors and self.kind != "edited" and was.value is not None

    def contract(self) -> CaseComparison:
        before, after = (side.by_evaluator if side else {} for side in (self.before, self.after))
        again = self.after.reruns.by_evaluator if self.after and self.after.reruns else {}
        return CaseComparison(
            case_id=self.case_id,
            kind=self.kind,
            confirmed=self.confirmed,
            no_baseline=self.before is None,
            flaky=any(side.flaky for side in (self.before, self.after) if side),
            delta=self.delta,
            agent_errors=self.after.crashes if self.after else 0,
            evaluators=[
                CaseEvaluator(
                    name=name,
                    baseline=before[name].outcome() if name in before else None,
                    candidate=after[name].outcome() if name in after else None,
                    reruns=again[name].outcome() if name in again else None,
                    change=move.change if (move := self.moves.get(name)) else None,
                    delta=move.difference if move else None,
                    confirmed=move.confirmed if move else False,
                )
                for name in sorted(before | after)
            ],
        )


class Pairing(NamedTuple):
    # Regressions first. Within a kind the confirmed cases lead, and then the largest moves.
    pairs: list[Pair]
    alike: list[Alike]
    confirmation: Confirmation


def pair_cases(
    baseline: Side,
    candidate: Side,
    signs: Mapping[str, int],
    undirected: Collection[str],
    among: Collection[str] | None = None,
    candidates: int = 1,
) -> Pairing:
    """`signs` is 1 where higher is better, else -1. An `undirected` evaluator confirms no case.

    A case that is not `among` is left out, unless the candidate lacks it.
    """
    scored_before, scored_after = (
        {case_id: case for case_id, case in side.tally.cases.items() if case.scored}
        for side in (baseline, candidate)
    )
    pinned_before, pinned_after = baseline.pinned or {}, candidate.pinned or {}
    pairs = []
    alike: dict[tuple[int, int], Alike] = {}
    for case_id in scored_before | scored_after:
        before, after = scored_before.get(case_id), scored_after.get(case_id)
        was, now = pinned_before.get(case_id), pinned_after.get(case_id)
        removed = candidate.pinned is not None and now is None and (was is not None or not after)
        if after is None:
            pairs.append(Pair(case_id, before, after, "edited" if removed else "missing"))
        elif among is not None and case_id not in among:
            continue
        elif removed or (was and now and was != now):
            pairs.append(Pair(case_id, before, after, "edited"))
        elif before is None:
            pairs.append(Pair(case_id, before, after, "regression" if after.fails else "unchanged"))
        elif known := alike.get(key := (id(before), id(after))):
            known.case_ids.append(case_id)
        else:
            alike[key] = Alike(before, after, _moves(before, after, signs), [case_id])
    groups = list(alike.values())
    confirmation = _confirm(groups, undirected, candidates)
    for group in groups:
        kind, delta, confirmed = _kind(group.moves, signs)
        pairs += [
            Pair(i, group.before, group.after, kind, group.moves, delta, confirmed) for i in group.case_ids
        ]
    # Two sorts are quicker than one by a longer key.
    pairs.sort(key=lambda p: natural(p.case_id))
    pairs.sort(key=lambda p: (_ORDER[p.kind], not p.confirmed, -abs(p.delta or 0)))
    return Pairing(pairs, groups, confirmation)


def _moves(before: CaseTally, after: CaseTally, signs: Mapping[str, int]) -> dict[str, Move]:
    moves = {}
    for name, old in before.by_evaluator.items():
        if (new := after.by_evaluator.get(name)) is None:
            continue
        sign, is_mixed = signs[name], _is_mixed(old, new)
        if is_mixed:
            # A person's pass is 1, which is no gain on a judge's 0.9.
            old, new = old.without_numbers(), new.without_numbers()
        if (was := old.sample(sign)) and (now := new.sample(sign)):
            difference = math.fsum(now) / len(now) - math.fsum(was) / len(was)
            outcomes = old.passes, old.passes + old.failures, new.passes, new.passes + new.failures
            if before.reruns or after.reruns or old.per_trial or new.per_trial:
                outcomes = before.verdicts(name) + after.verdicts(name)
            moves[name] = Move(_change(old, new, difference * sign), difference, was, now, outcomes, is_mixed)
    return moves


def _is_mixed(old: Tally, new: Tally) -> bool:
    is_partly = 0 < old.by_people + new.by_people < old.results + new.results
    return is_partly and (old.by_machine or new.by_machine) and None not in (old.passed, new.passed)


def _change(old: Tally, new: Tally, gain: float) -> Change:
    was, now = old.passed, new.passed
    if was is not None and now is not None and was != now:
        return "better" if now else "worse"
    if abs(gain) >= MIN_MOVE - EPSILON:
        return "better" if gain > 0 else "worse"
    return "same"


def _confirm(groups: Collection[Alike], undirected: Collection[str], candidates: int) -> Confirmation:
    """Marks the moves that it confirms. With its reruns a case can show what its other trials did not."""
    seen = Counter(
        [move.outcomes for group in groups for _ in group.case_ids for move in group.moves.values()]
    )
    confirmation = Confirmation.of(seen, candidates)
    for group in groups if confirmation.changes else ():
        for name, move in group.moves.items():
            if (change := confirmation.changes.get(move.outcomes)) and name not in undirected:
                move.change, move.confirmed = change, True
    return confirmation


def _kind(moves: Mapping[str, Move], signs: Mapping[str, int]) -> tuple[Kind, float | None, bool]:
    """With the gain of the evaluator that moved most, and whether one is confirmed."""
    for change, kind in _KINDS.items():
        if gains := [move.difference * signs[name] for name, move in moves.items() if move.change == change]:
            confirmed = any(move.confirmed for move in moves.values() if move.change == change)
            return kind, min(gains) if change == "worse" else max(gains), confirmed
    gains = sorted([move.difference * signs[name] for name, move in moves.items()])
    return "unchanged", max(gains, key=abs) + 0.0 if gains else None, False
