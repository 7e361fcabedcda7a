"""Pairs the cases of two runs, and gives each its kind."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import get_args

from evalshelf.contracts.compare import CaseComparison, CaseEvaluator, Change, Kind
from evalshelf.rules.statistics import EPSILON
from evalshelf.rules.tally import CaseTally, RunTally, Tally

MIN_MOVE = 0.05
_ORDER = {kind: rank for rank, kind in enumerate(get_args(Kind))}


@dataclass(frozen=True)
class Side:
    tally: RunTally
    # The content hash of each case in the pinned revision; None when the set is not stored.
    pinned: Mapping[str, str] | None = None
    completed: bool = True


@dataclass(slots=True)
class Pair:
    case_id: str
    kind: Kind
    before: CaseTally | None
    after: CaseTally | None
    # For each evaluator with a value on both sides: how it moved, and by how much.
    moves: dict[str, tuple[Change, float]] = field(default_factory=dict)
    delta: float | None = None

    @property
    def moved_on(self) -> set[str]:
        """The evaluators that give the case its kind."""
        if self.before is None and self.after:
            return {name for name, tally in self.after.by_evaluator.items() if tally.passed is False}
        return {name for name, (change, _) in self.moves.items() if change != "same"}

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
                    change=self.moves[name][0] if name in self.moves else None,
                    delta=self.moves[name][1] if name in self.moves else None,
                )
                for name in sorted(before | after)
            ],
        )


def pair_cases(baseline: Side, candidate: Side, signs: Mapping[str, int]) -> list[Pair]:
    """Regressions first, largest drop first. `signs` is 1 where higher is better, else -1."""
    before, after = ({i: c for i, c in s.tally.cases.items() if c.scored} for s in (baseline, candidate))
    pairs = []
    measured: dict[tuple[int, int], Pair] = {}
    for case_id in before | after:
        pair = Pair(case_id, "unchanged", before.get(case_id), after.get(case_id))
        was, now = (baseline.pinned or {}).get(case_id), (candidate.pinned or {}).get(case_id)
        removed = candidate.pinned is not None and now is None and (was is not None or not pair.after)
        if pair.after is None:
            pair.kind = "edited" if removed else "missing"
        elif removed or (was and now and was != now):
            pair.kind = "edited"
        elif pair.before is None:
            pair.kind = "regression" if pair.after.fails else "unchanged"
        elif alike := measured.get(shapes := (id(pair.before), id(pair.after))):
            pair.kind, pair.moves, pair.delta = alike.kind, alike.moves, alike.delta
        else:
            _measure(pair, pair.before, pair.after, signs)
            measured[shapes] = pair
        pairs.append(pair)
    return sorted(pairs, key=lambda p: (_ORDER[p.kind], -abs(p.delta or 0), p.case_id))


def _measure(pair: Pair, before: CaseTally, after: CaseTally, signs: Mapping[str, int]) -> None:
    gains: dict[Change, list[float]] = {"worse": [], "better": [], "same": []}
    for name, old in before.by_evaluator.items():
        new = after.by_evaluator.get(name)
        if new is None or (old_value := old.value) is None or (new_value := new.value) is None:
            continue
        difference = new_value - old_value
        change = _change(old, new, difference * signs[name])
        pair.moves[name] = (change, difference)
        gains[change].append(difference * signs[name])
    if gains["worse"]:
        pair.kind, pair.delta = "regression", min(gains["worse"])
    elif gains["better"]:
        pair.kind, pair.delta = "improvement", max(gains["better"])
    elif gains["same"]:
        pair.delta = max(sorted(gains["same"]), key=abs) + 0.0


def _change(old: Tally, new: Tally, gain: float) -> Change:
    was, now = old.passed, new.passed
    if was is not None and now is not None and was != now:
        return "better" if now else "worse"
    if abs(gain) >= MIN_MOVE - EPSILON:
        return "better" if gain > 0 else "worse"
    return "same"
