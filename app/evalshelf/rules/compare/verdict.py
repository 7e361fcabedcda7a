"""Says whether the candidate is worse, or whether the cases that moved could be noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from evalshelf.contracts.compare import EvaluatorComparison, Figures, Verdict
from evalshelf.rules.common import statistics, wording
from evalshelf.rules.compare.pairing import Pair, Side, pair_cases
from evalshelf.rules.runs.tally import Tally, mean_of, with_crashes
from evalshelf.rules.scoring.passing import DEFAULT_SCALE, Scale

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    summary: str
    # With their crashes counted in.
    baseline: Side
    candidate: Side
    pairs: list[Pair]
    evaluators: list[EvaluatorComparison]


def decide(baseline: Side, candidate: Side, scales: Mapping[str, Scale]) -> Decision:
    """Takes tallies as they are stored, without their crashes."""
    before, after = with_crashes([baseline.tally, candidate.tally], scales)
    baseline, candidate = replace(baseline, tally=before), replace(candidate, tally=after)
    # A share of passes is better when higher, whichever way the evaluator's numbers run.
    signs = {
        name: -1
        if not scales.get(name, DEFAULT_SCALE).higher_is_better
        and (before.numbers[name] or after.numbers[name])
        else 1
        for name in sorted(before.numbers.keys() & after.numbers.keys())
    }
    pairs = pair_cases(baseline, candidate, signs)
    measured = [_compare(name, sign, pairs) for name, sign in signs.items()]
    tested = {evaluator.name: evaluator.p_value for evaluator in measured if evaluator.paired}
    adjusted = dict(zip(tested, statistics.holm(list(tested.values())), strict=True))
    evaluators = [_decided(e, adjusted[e.name]) if e.paired else e for e in measured]
    order: tuple[Verdict, ...] = ("worse", "better", "unclear", "same")
    verdict: Verdict = next((v for v in order if any(e.verdict == v for e in evaluators)), "unclear")
    return Decision(verdict, _summary(verdict, evaluators), baseline, candidate, pairs, evaluators)


def _compare(name: str, sign: int, pairs: Sequence[Pair]) -> EvaluatorComparison:
    paired = [pair for pair in pairs if name in pair.moves]
    moves = [pair.moves[name] for pair in paired]
    changes, differences = [move.change for move in moves], [move.difference for move in moves]
    delta = fmean(differences) if paired else None
    error = statistics.standard_error(differences)
    margin = None if error is None else statistics.Z_95 * error
    return EvaluatorComparison(
        name=name,
        paired=len(paired),
        higher_is_better=sign > 0,
        baseline=_figures([pair.before.by_evaluator[name] for pair in paired if pair.before]),
        candidate=_figures([pair.after.by_evaluator[name] for pair in paired if pair.after]),
        worse=changes.count("worse"),
        better=changes.count("better"),
        delta=delta,
        interval=None if delta is None or margin is None else (delta - margin, delta + margin),
        detectable=statistics.Z_DETECTABLE * error if error else None,
        p_value=statistics.sign_flip_p(differences),
        adjusted_p_value=1.0,
        verdict="unclear",
    )


def _figures(tallies: list[Tally]) -> Figures:
    passes, failures = sum(t.passes for t in tallies), sum(t.failures for t in tallies)
    return Figures(
        mean=mean_of(tallies), pass_rate=statistics.share(passes, failures), passes=passes, failures=failures
    )


def _decided(evaluator: EvaluatorComparison, adjusted_p_value: float) -> EvaluatorComparison:
    verdict = _verdict(evaluator, adjusted_p_value)
    return evaluator.model_copy(update={"adjusted_p_value": adjusted_p_value, "verdict": verdict})


def _verdict(evaluator: EvaluatorComparison, adjusted_p_value: float) -> Verdict:
    if not evaluator.worse and not evaluator.better:
        return "same"
    gain = (evaluator.delta or 0) * (1 if evaluator.higher_is_better else -1)
    if adjusted_p_value < SIGNIFICANCE:
        if gain < 0 and evaluator.worse:
            return "worse"
        if gain > 0 and evaluator.better:
            return "better"
    return "unclear"


def _summary(verdict: Verdict, evaluators: Sequence[EvaluatorComparison]) -> str:
    if not any(evaluator.paired for evaluator in evaluators):
        return "Unclear: no case was scored by the same evaluator in both runs"
    deciding = [evaluator for evaluator in evaluators if evaluator.verdict == verdict]
    first = min(deciding, key=lambda e: (-e.better if verdict == "better" else -e.worse, e.adjusted_p_value))
    if verdict == "same":
        return f"Same: none of {wording.plural(max(e.paired for e in deciding), 'paired case')} moved"
    if not first.paired:
        return f"Unclear: {first.name} scored no case in both runs"
    moved = f"{wording.plural(first.worse, 'case')} regressed and {first.better:,} improved"
    if verdict == "better":
        moved = f"{wording.plural(first.better, 'case')} improved and {first.worse:,} regressed"
    noise = ", which could be noise" if verdict == "unclear" else ""
    return (
        f"{verdict.capitalize()}: {moved} on {first.name}{noise} ({wording.p_value(first.adjusted_p_value)})"
    )
