"""Pairs the cases of two runs, and gives each its kind."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

import msgspec

from evalshelf.contracts.compare import CaseComparison, CaseEvaluator, Change, Kind
from evalshelf.rules.common.statistics import EPSILON
from evalshelf.rules.runs.tally import CaseTally, RunTally, Tally

MIN_MOVE = 0.05
_ORDER = {kind: rank for rank, kind in enumerate(get_args(Kind))}


@dataclass(frozen=True)
class Side:
    tally: RunTally
    # The content hash of each case in the pinned revision; None when the set is not stored.
    pinned: Mapping[str, str] | None = None
    completed: bool = True


class Move(msgspec.Struct, frozen=True, gc=False):
    change: Change
    difference: float


class _Measure(msgspec.Struct, frozen=True):
    kind: Kind
    moves: dict[str, Move]
    delta: float | None


@dataclass(slots=True)
class Pair:
    case_id: str
    kind: Kind
    before: CaseTally | None
    after: CaseTally | None
    # For each evaluator with a value on both sides.
    moves: dict[str, Move]
    delta: float | None

    @property
    def moved_on(self) -> set[str]:
        """The evaluators that give the case its kind."""
        if self.before is None and self.after:
            return {name for name, tally in self.after.by_evaluator.items() if tally.passed is False}
        return {name for name, move in self.moves.items() if move.change != "same"}

    def contract(self) -> CaseComparison:
        before, after = (side.by_evaluator if side else {} for side in (self.before, self.after))
        return CaseComparison(
            case_id=self.case_id,
            kind=self.kind,
            no_baseline=self.before is None,
            flaky=any(side.flaky for side in (self.before, self.after) if side),
            delta=self.delta,
            agent_errors=self.after.crashes if self.after else 0,
            evaluators=[
                CaseEvaluator(
                    name=name,
                    baseline=before[name].outcome() if name in before else None,
                    candidate=after[name].outcome() if name in after else None,
                    change=self.moves[name].change if name in self.moves else None,
                    delta=self.moves[name].difference if name in self.moves else None,
                )
                for name in sorted(before | after)
            ],
        )


def pair_cases(baseline: Side, candidate: Side, signs: Mapping[str, int]) -> list[Pair]:
    """Regressions first, largest drop first. `signs` is 1 where higher is better, else -1."""
    scored_before, scored_after = (
        {case_id: case for case_id, case in side.tally.cases.items() if case.scored}
        for side in (baseline, candidate)
    )
    pairs = []
    measured: dict[tuple[int, int], _Measure] = {}
    for case_id in scored_before | scored_after:
        before, after = scored_before.get(case_id), scored_after.get(case_id)
        was, now = (baseline.pinned or {}).get(case_id), (candidate.pinned or {}).get(case_id)
        removed = candidate.pinned is not None and now is None and (was is not None or not after)
        if after is None:
            measure = _Measure("edited" if removed else "missing", {}, None)
        elif removed or (was and now and was != now):
            measure = _Measure("edited", {}, None)
        elif before is None:
            measure = _Measure("regression" if after.fails else "unchanged", {}, None)
        else:
            alike = id(before), id(after)
            measure = measured.get(alike) or measured.setdefault(alike, _measure(before, after, signs))
        pairs.append(Pair(case_id, measure.kind, before, after, measure.moves, measure.delta))
    return sorted(pairs, key=lambda p: (_ORDER[p.kind], -abs(p.delta or 0), p.case_id))


def _measure(before: CaseTally, after: CaseTally, signs: Mapping[str, int]) -> _Measure:
    gains: dict[Change, list[float]] = {"worse": [], "better": [], "same": []}
    moves = {}
    for name, old in before.by_evaluator.items():
        new = after.by_evaluator.get(name)
        if new is None or (old_value := old.value) is None or (new_value := new.value) is None:
            continue
        difference = new_value - old_value
        change = _change(old, new, difference * signs[name])
        moves[name] = Move(change, difference)
        gains[change].append(difference * signs[name])
    if gains["worse"]:
        return _Measure("regression", moves, min(gains["worse"]))
    if gains["better"]:
        return _Measure("improvement", moves, max(gains["better"]))
    return _Measure("unchanged", moves, max(sorted(gains["same"]), key=abs) + 0.0 if moves else None)


def _change(old: Tally, new: Tally, gain: float) -> Change:
    was, now = old.passed, new.passed
    if was is not None and now is not None and was != now:
        return "better" if now else "worse"
    if abs(gain) >= MIN_MOVE - EPSILON:
        return "better" if gain > 0 else "worse"
    return "same"
