"""One evaluator's verdict, over the paired cases."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from evalshelf.contracts.compare import Confirmed, EvaluatorComparison, Figures, Verdict
from evalshelf.rules.common import statistics
from evalshelf.rules.common.reshuffle import Cases
from evalshelf.rules.common.statistics import SIGNIFICANCE
from evalshelf.rules.compare import margin
from evalshelf.rules.compare.evidence import weigh
from evalshelf.rules.compare.pairing import Move, Pairing, Side
from evalshelf.rules.runs.evenness import usual_trials_of
from evalshelf.rules.runs.tally import Tally, mean_of
from evalshelf.rules.scoring.passing import Scale
from evalshelf.rules.scoring.unset import doubts_direction


class Tested(NamedTuple):
    # Of every evaluator with paired cases.
    p_values: Mapping[str, float]
    # Those of other candidates.
    rivals: Sequence[float] = ()

    def adjusted(self, name: str) -> float:
        adjusted = statistics.holm([*self.p_values.values(), *self.rivals])
        return dict(zip(self.p_values, adjusted, strict=False)).get(name, 1.0)


class Paired:
    def __init__(self, name: str, sign: int, scale: Scale, seen: Sequence[float], pairing: Pairing) -> None:
        self.name, self.sign, self.scale, self.seen, self.pairing = name, sign, scale, seen, pairing
        self.is_undirected = doubts_direction(name, scale)
        self.cases: list[Cases] = []
        # An item for each case.
        self.moves: list[Move] = []
        self.before: list[Tally] = []
        self.after: list[Tally] = []
        for group in pairing.alike:
            if move := group.moves.get(name):
                alike = len(group.case_ids)
                self.cases.append((move.was, move.now, move.difference, alike))
                self.moves += [move] * alike
                self.before += [group.before.by_evaluator[name]] * alike
                self.after += [group.after.by_evaluator[name]] * alike
        self.evidence = weigh(self.cases) if self.cases else None

    def decided(
        self, baseline: Side, candidate: Side, tested: Tested, within: float | None
    ) -> EvaluatorComparison:
        found = self._measured(tested)
        if self.is_undirected:
            if found.verdict in ("worse", "better") or self._would_confirm():
                found.verdict, found.reason = "unclear", "direction_unknown"
        elif found.verdict == "better" and not self._holds_with_missing(baseline, candidate, tested):
            found.verdict, found.reason = "unclear", "missing_results"
        return found if within is None else self._bounded(found, within)

    def _measured(self, tested: Tested) -> EvaluatorComparison:
        name, evidence = self.name, self.evidence
        changes = [move.change for move in self.moves]
        confirmed = [move.change for move in self.moves if move.confirmed]
        delta, error = (evidence.delta, evidence.standard_error) if evidence else (None, None)
        found = EvaluatorComparison(
            name=name,
            paired=evidence.cases if evidence else 0,
            higher_is_better=self.sign > 0,
            baseline=_figures(self.before),
            candidate=_figures(self.after),
            worse=changes.count("worse"),
            better=changes.count("better"),
            confirmed=Confirmed(regression=confirmed.count("worse"), improvement=confirmed.count("better")),
            delta=delta,
            interval=None if delta is None or error is None else statistics.around(delta, error),
            detectable=statistics.Z_DETECTABLE * error if error else None,
            p_value=tested.p_values.get(name, 1.0),
            adjusted_p_value=tested.adjusted(name),
            verdict="unclear",
        )
        if evidence:
            found.verdict = _verdict(found)
        return found

    def _would_confirm(self) -> bool:
        return any(move.outcomes in self.pairing.confirmation.changes for move in self.moves)

    def _holds_with_missing(self, baseline: Side, candidate: Side, tested: Tested) -> bool:
        """Whether it is still better with each result that the candidate lacks as a failure."""
        name, worst = self.name, self.scale.worst(self.seen) if self.seen else 0.0
        failed = (worst,) * usual_trials_of(candidate.tally.cases)
        missing = [
            (was, failed, worst - fmean(was), 1)
            for pair in (() if name in baseline.tally.by_hand else self.pairing.pairs)
            if name not in pair.moves and pair.before and pair.kind != "edited" and pair.lacks(name)
            if (was := pair.before.by_evaluator[name].sample(self.sign))
        ]
        if not missing:
            return True
        found = weigh(self.cases + missing)
        again = tested._replace(p_values={**tested.p_values, name: found.p_value})
        return found.delta * self.sign > 0 and again.adjusted(name) < SIGNIFICANCE

    def _bounded(self, found: EvaluatorComparison, within: float) -> EvaluatorComparison:
        found.within_margin = False
        if evidence := self.evidence:
            width = found.scale_width = margin.width(self.scale, self.seen)
            gain = -abs(evidence.delta) if self.is_undirected else evidence.delta * self.sign
            bound = margin.Bound(within, gain / width, (evidence.standard_error or 0) / width, evidence)
            found.worst_drop = bound.worst_drop
            if not found.fails_gate and found.reason != "direction_unknown":
                found.within_margin = bound.worst_drop < within
                found.more_trials = (
                    None if found.within_margin else bound.more_trials(found.verdict != "same")
                )
        return found


def _figures(tallies: list[Tally]) -> Figures:
    passes, failures = sum([t.passes for t in tallies]), sum([t.failures for t in tallies])
    return Figures(
        mean=mean_of(tallies), pass_rate=statistics.share(passes, failures), passes=passes, failures=failures
    )


def _verdict(evaluator: EvaluatorComparison) -> Verdict:
    if not evaluator.worse and not evaluator.better:
        return "same"
    is_sure, confirmed = evaluator.adjusted_p_value < SIGNIFICANCE, evaluator.confirmed
    if evaluator.gain < 0 and evaluator.worse and (is_sure or confirmed.regression > confirmed.improvement):
        return "worse"
    return "better" if evaluator.gain > 0 and evaluator.better and is_sure else "unclear"
