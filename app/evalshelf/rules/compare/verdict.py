"""Says whether the candidate is worse, or whether the cases that moved could be noise."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from evalshelf.contracts.compare import EvaluatorComparison, Problem, Verdict
from evalshelf.contracts.scores import Unset
from evalshelf.rules.compare import direction, problems
from evalshelf.rules.compare.confirmation import Confirmation
from evalshelf.rules.compare.evaluator import Paired
from evalshelf.rules.compare.judges import Match
from evalshelf.rules.compare.pairing import Pair, Side, pair_cases
from evalshelf.rules.runs.tally import as_read, unrated_in
from evalshelf.rules.scoring import unset
from evalshelf.rules.scoring.passing import Scale


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    # With their crashes counted in.
    baseline: Side
    candidate: Side
    pairs: list[Pair]
    confirmation: Confirmation
    evaluators: list[EvaluatorComparison]
    problems: list[Problem]
    unset: list[Unset]
    margin: float | None

    @property
    def new_failures(self) -> int:
        return sum(1 for pair in self.pairs if pair.before is None and pair.kind == "regression")

    @property
    def has_changed_judge(self) -> bool:
        return any(problem.reason == "evaluator_changed" for problem in self.problems)

    @property
    def within_margin(self) -> bool | None:
        if self.margin is None:
            return None
        return not self.problems and all(evaluator.within_margin for evaluator in self.evaluators)


def decide(
    baseline: Side,
    candidate: Side,
    scales: Mapping[str, Scale],
    within: float | None = None,
    judges: Match | None = None,
) -> Decision:
    """Takes tallies as they are stored, or by the versions that `judges` chose, and a margin."""
    judges = judges or Match()
    stored = baseline.tally, candidate.tally
    scales = direction.from_labels(stored, scales)
    before, after = (run.without(judges.changed) for run in as_read(stored, scales))
    baseline, candidate = replace(baseline, tally=before), replace(candidate, tally=after)
    seen = {
        name: [*before.numbers[name], *after.numbers[name]]
        for name in sorted(before.numbers.keys() & after.numbers.keys())
    }
    # A share of passes is better when higher, whichever way the evaluator's numbers run.
    signs = {
        name: -1 if numbers and not scales[name].higher_is_better else 1 for name, numbers in seen.items()
    }
    undirected = {name for name in seen if unset.doubts_direction(name, scales[name])}
    pairing = pair_cases(baseline, candidate, signs, undirected)
    each = [Paired(name, signs[name], scales[name], seen[name], pairing) for name in seen]
    p_values = {one.name: one.evidence.p_value for one in each if one.evidence}
    evaluators = [one.decided(baseline, candidate, p_values, within) for one in each]
    for evaluator in evaluators:
        evaluator.judge_version = judges.versions.get(evaluator.name) or None
    order: tuple[Verdict, ...] = ("worse", "better", "unclear", "same")
    verdict: Verdict = next((v for v in order if any(e.verdict == v for e in evaluators)), "unclear")
    unrated = unrated_in(stored, scales)
    lacking = [
        one
        for e in evaluators
        for one in unset.describe(e.name, e.name in unrated, e.name in undirected, e.baseline.mean)
    ]
    trouble = problems.find(
        candidate, baseline, pairing.pairs, evaluators, [*judges.changed.values(), *judges.gaps]
    )
    return Decision(
        verdict,
        baseline,
        candidate,
        pairing.pairs,
        pairing.confirmation,
        evaluators,
        trouble,
        lacking,
        within,
    )
