"""Says whether the candidate is worse, or whether the cases that moved could be noise."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from evalshelf.contracts.compare import EvaluatorComparison, Problem, Verdict
from evalshelf.contracts.scores import Unset
from evalshelf.rules.compare import direction, problems
from evalshelf.rules.compare.confirmation import Confirmation
from evalshelf.rules.compare.evaluator import Paired, Tested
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
    return Weighing(baseline, candidate, scales, judges or Match()).decided(within)


class Weighing:
    """The evidence of two runs, before it is corrected for how much was tested."""

    def __init__(
        self,
        baseline: Side,
        candidate: Side,
        scales: Mapping[str, Scale],
        judges: Match,
        among: Collection[str] | None = None,
        candidates: int = 1,
    ) -> None:
        """Only the cases `among` are paired. `candidates` is how many are compared with this baseline."""
        stored = baseline.tally, candidate.tally
        scales = direction.from_labels(stored, scales)
        before, after = (run.without(judges.changed) for run in as_read(stored, scales))
        self.baseline, self.candidate = replace(baseline, tally=before), replace(candidate, tally=after)
        seen = {
            name: [*before.numbers[name], *after.numbers[name]]
            for name in sorted(before.numbers.keys() & after.numbers.keys())
        }
        # A share of passes is better when higher, whichever way the evaluator's numbers run.
        signs = {
            name: -1 if numbers and not scales[name].higher_is_better else 1 for name, numbers in seen.items()
        }
        self._judges, self._unrated = judges, unrated_in(stored, scales)
        self._undirected = {name for name in seen if unset.doubts_direction(name, scales[name])}
        self.pairing = pair_cases(self.baseline, self.candidate, signs, self._undirected, among, candidates)
        self._each = [Paired(name, signs[name], scales[name], seen[name], self.pairing) for name in seen]
        self.p_values = {one.name: one.evidence.p_value for one in self._each if one.evidence}

    def decided(self, within: float | None, rivals: Sequence[float] = ()) -> Decision:
        """`rivals` are the p-values of the other candidates."""
        baseline, candidate, judges, pairing = self.baseline, self.candidate, self._judges, self.pairing
        tested = Tested(self.p_values, rivals)
        evaluators = [one.decided(baseline, candidate, tested, within) for one in self._each]
        for evaluator in evaluators:
            evaluator.judge_version = judges.versions.get(evaluator.name) or None
        order: tuple[Verdict, ...] = ("worse", "better", "unclear", "same")
        verdict: Verdict = next((v for v in order if any(e.verdict == v for e in evaluators)), "unclear")
        lacking = [
            one
            for e in evaluators
            for one in unset.describe(
                e.name, e.name in self._unrated, e.name in self._undirected, e.baseline.mean
            )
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
