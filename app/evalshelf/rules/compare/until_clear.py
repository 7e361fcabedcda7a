"""What a run that goes on until its verdict is clear does next. It keeps no state, so it can be resumed."""

from collections.abc import Sequence
from typing import NamedTuple

from evalshelf.contracts.compare import Problem
from evalshelf.contracts.runs import RunTotals
from evalshelf.contracts.until_clear import Outcome
from evalshelf.rules.common.statistics import fisher_p
from evalshelf.rules.common.wording import plural, points
from evalshelf.rules.compare import confirmation
from evalshelf.rules.compare.pairing import Pair
from evalshelf.rules.compare.problems import ENOUGH_CASES
from evalshelf.rules.compare.verdict import Decision
from evalshelf.rules.runs.evenness import usual_trials_of

# Stricter than the verdict's level, since every round has a look.
EARLY_SIGNIFICANCE = 0.01
# A case is not rerun beyond this many trials.
MOST_TRIALS = 12
ENOUGH_BASELINE_TRIALS = 5
GOOD_BASELINE_TRIALS = 10


class Step(NamedTuple):
    """Either one more trial of each of some cases, or the end."""

    message: str
    case_ids: Sequence[str] = ()
    rerun: bool = False
    outcome: Outcome | None = None


def baseline_warning(baseline: RunTotals) -> str | None:
    said = []
    if (each := round(baseline.trials / max(1, baseline.cases))) < ENOUGH_BASELINE_TRIALS:
        said.append(
            f"The baseline has {plural(each, 'trial')} a case, fewer than {ENOUGH_BASELINE_TRIALS}, so even"
            f" an unchanged agent may end undecided. Record one with {GOOD_BASELINE_TRIALS}."
        )
    if baseline.cases < ENOUGH_CASES:
        said.append(f"With under {ENOUGH_CASES} cases, any that regresses is a problem, which ends the run.")
    return " ".join(said) or None


def could_settle(decision: Decision) -> bool:
    """Whether a new run until clear might decide what this comparison leaves open."""
    evaluators = decision.evaluators
    if (
        decision.has_changed_judge
        or _obstacle(decision)
        or any(evaluator.fails_gate for evaluator in evaluators)
    ):
        return False
    return any(evaluator.more_trials for evaluator in evaluators)


def next_step(decision: Decision, max_rounds: int, allow_problems: bool = False) -> Step:
    """The decision must have a margin, and a candidate with a pinned revision."""
    cases = decision.candidate.tally.cases
    done = {i: cases[i].trials if i in cases else 0 for i in decision.candidate.pinned or ()}
    rounds = max([1, *done.values()])
    if behind := [case_id for case_id, trials in done.items() if trials < min(rounds, max_rounds)]:
        return Step(f"Round {rounds}", behind)
    problems = [] if allow_problems else [p for p in decision.problems if p.kind != "unfinished"]
    if not any(_is_lasting(problem, decision) for problem in problems):
        if doubtful := [pair.case_id for pair in decision.pairs if _is_doubtful(pair, decision)]:
            return Step(f"Rerunning {plural(len(doubtful), 'doubtful case')}", doubtful, rerun=True)
        if rounds < max_rounds and _goes_on(decision, problems):
            return Step(f"Round {rounds + 1}", list(done))
    return _end(decision, problems, f"after {plural(rounds, 'round')}")


def _is_lasting(problem: Problem, decision: Decision) -> bool:
    """More trials can thin out crashes that the baseline has too. Among few cases, they can confirm one."""
    if problem.kind == "agent_errors":
        return not decision.baseline.tally.crashes
    return problem.kind != "too_few_cases"


def _obstacle(decision: Decision) -> str | None:
    """What keeps an evaluator from the margin, however many trials there are."""
    for e in decision.evaluators:
        if not e.paired:
            return f"{e.name} scored no case in both runs."
        if e.reason == "direction_unknown":
            return f"It is not known which way {e.name} is better."
        if not (e.within_margin or e.fails_gate or e.more_trials) and e.adjusted_p_value < EARLY_SIGNIFICANCE:
            return f"{e.name} has dropped by more than the margin."
    return None if decision.evaluators else "The runs have no evaluator in common."


def _is_doubtful(pair: Pair, decision: Decision) -> bool:
    """It mostly fails, and would be confirmed if it went on failing."""
    after, found = pair.after, decision.confirmation
    if not after or after.trials + (after.reruns.trials if after.reruns else 0) >= MOST_TRIALS:
        return False
    for name, move in pair.moves.items():
        passed_before, before, passes, verdicts = move.outcomes
        # Until its direction is known, passing may be the bad outcome.
        if 2 * passes > verdicts and any(unset.direction and unset.name == name for unset in decision.unset):
            passed_before, passes = before - passed_before, verdicts - passes
        if 4 * passes < verdicts < MOST_TRIALS and move.outcomes not in found.changes:
            confirmed = sum(evaluator.confirmed.regression for evaluator in decision.evaluators)
            reachable = confirmation.LEVEL * (confirmed + 2) / max(found.tested, 1)
            if fisher_p(passed_before, before, passes, MOST_TRIALS) <= reachable:
                return True
    return False


def _goes_on(decision: Decision, problems: Sequence[Problem]) -> bool:
    evaluators, margin = decision.evaluators, decision.margin or 0
    is_certain = any(
        e.fails_gate and (e.confirmed.regression or e.adjusted_p_value < EARLY_SIGNIFICANCE)
        for e in evaluators
    )
    if is_certain or _obstacle(decision) or any(problem.kind == "too_few_cases" for problem in problems):
        return False
    is_bounded = all((evaluator.worst_drop or 0) < margin for evaluator in evaluators)
    return not is_bounded or (bool(problems) and decision.verdict != "worse")


def _end(decision: Decision, problems: Sequence[Problem], after: str) -> Step:
    evaluators = decision.evaluators
    if any(evaluator.fails_gate for evaluator in evaluators):
        return Step(f"The gate fails, {after}.", outcome="worse")
    if obstacle := problems[0].message if problems else _obstacle(decision):
        return Step(f"Stopped by a problem, {after}. {obstacle}", outcome="problem")
    if all(evaluator.within_margin for evaluator in evaluators):
        return Step(
            f"No worse by more than {points(decision.margin or 0)}, {after}.", outcome="within_margin"
        )
    trials = usual_trials_of(decision.baseline.tally.cases)
    too_few = trials < ENOUGH_BASELINE_TRIALS or any(
        e.more_trials and e.more_trials.baseline_too for e in evaluators
    )
    baseline = "too few trials" if too_few else "enough trials: resume with a higher --max-rounds"
    return Step(
        f"Undecided {after}. With {trials:,} a case, the baseline has {baseline}.", outcome="undecided"
    )
