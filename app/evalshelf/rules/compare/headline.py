"""A decision in words: one line, and what to read beside it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from evalshelf.contracts.compare import EvaluatorComparison
from evalshelf.rules.common.statistics import SIGNIFICANCE
from evalshelf.rules.common.wording import listing, number, p_value, percent, plural, points
from evalshelf.rules.compare.verdict import Decision

_NAMED = 5
_MISLEADING_CASES = 3


def weakest(evaluators: Sequence[EvaluatorComparison]) -> EvaluatorComparison | None:
    """The one that could have lost most, of those that only the size of their bound keeps from the margin."""
    outside = (e for e in evaluators if e.worst_drop is not None and not (e.within_margin or e.fails_gate))
    return max(
        (e for e in outside if e.reason != "direction_unknown"), key=lambda e: e.worst_drop or 0, default=None
    )


def up_to(evaluator: EvaluatorComparison) -> str:
    return f"up to {points(math.ceil(round(min(1, evaluator.worst_drop or 0) * 100, 6)) / 100)} worse"


def would_tell(evaluator: EvaluatorComparison) -> str:
    more = evaluator.more_trials
    if more is None:
        return "Its mean has dropped by more than the margin, in steps too small to list."
    where = ", in the baseline too," if more.baseline_too else ""
    return f"About {plural(more.each_case, 'more trial')} of each case{where} would tell."


def summary(decision: Decision) -> str:
    verdict, evaluators, first = decision.verdict, decision.evaluators, _leading(decision)
    if first is None or not any(evaluator.paired for evaluator in evaluators):
        if decision.has_changed_judge:
            return "Unclear: the runs were not scored by the same judge"
        return "Unclear: no case was scored by the same evaluator in both runs"
    if verdict == "same":
        return f"Same: none of {plural(max(e.paired for e in evaluators), 'paired case')} moved"
    if _rests_on_single_cases(first):
        lead = "Worse:" if verdict == "worse" else f"{verdict.capitalize()} overall, but"
        return f"{lead} {_confirmed(decision, first)}"
    if not first.paired:
        return f"Unclear: {first.name} scored no case in both runs"
    if first.reason == "direction_unknown":
        moved = plural(first.worse + first.better, "case")
        return f"Unclear: {moved} moved on {first.name}, and it is not known which way is better"
    moved = f"{plural(first.worse, 'case')} regressed and {first.better:,} improved on {first.name}"
    if verdict == "better" or first.reason:
        moved = f"{plural(first.better, 'case')} improved and {first.worse:,} regressed on {first.name}"
    if not first.reason and (means := _uneven_means(decision, first)):
        moved = f"{first.name} went from {means}"
    chance = f"({p_value(first.adjusted_p_value)})"
    if verdict != "unclear":
        broken = _broken(decision, first) if verdict == "worse" else []
        named = listing(broken) if len(broken) <= _NAMED else plural(len(broken), "regression")
        return f"{verdict.capitalize()}: {moved} {chance}" + (f". Confirmed: {named}" if broken else "")
    if first.reason:
        return f"Unclear: {moved}, which the missing results could undo"
    is_noise = first.adjusted_p_value >= SIGNIFICANCE
    doubt = "which could be noise" if is_noise else "while small steps took the mean the other way"
    return f"{_unclear(decision, first)}: {moved}, {doubt} {chance}"


def details(decision: Decision) -> Iterator[str]:
    evaluators, first = decision.evaluators, _leading(decision)
    yield from _other_counts(decision, first)
    told = set(_broken(decision, first) if first and first.fails_gate else ())
    for evaluator in evaluators:
        if not told.issuperset(broken := _broken(decision, evaluator)):
            told.update(broken)
            yield f"{_confirmed(decision, evaluator)}."
    if any(evaluator.fails_gate for evaluator in evaluators):
        return
    if decision.verdict == "unclear" and not decision.within_margin:
        yield "Unclear does not mean safe."
    if decision.verdict != "unclear" and decision.problems:
        yield "That does not clear the candidate, since it has a problem."
    if decision.margin is None:
        return
    if open_one := weakest(evaluators):
        if decision.verdict != "unclear" or (first and (first.reason or not first.paired)):
            yield f"It could still be {up_to(open_one)} on {open_one.name}."
        yield would_tell(open_one)
    for evaluator in evaluators:
        if (width := evaluator.scale_width) not in (None, 1) and (open_one or decision.verdict == "unclear"):
            yield f"On {evaluator.name}, 100 points are {number(width)}."


def _leading(decision: Decision) -> EvaluatorComparison | None:
    """The evaluator that the headline speaks of."""
    evaluators, verdict = decision.evaluators, decision.verdict
    deciding = [evaluator for evaluator in evaluators if evaluator.verdict == verdict]
    if verdict != "worse" and (failing := [evaluator for evaluator in evaluators if evaluator.fails_gate]):
        return max(failing, key=lambda e: e.confirmed.regression)
    if verdict == "unclear":
        withheld = [evaluator for evaluator in deciding if evaluator.reason]
        if found := next(iter(withheld), weakest(deciding)):
            return found
        return min(deciding, key=lambda e: (-e.worse, e.adjusted_p_value), default=None)
    sign = 1 if verdict == "worse" else -1
    # Among those that are beyond doubt, the one that moved most cases.
    return min(
        deciding, key=lambda e: (max(e.p_value, 0.001), sign * (e.better - e.worse), -e.worse), default=None
    )


def _uneven_means(decision: Decision, evaluator: EvaluatorComparison) -> str | None:
    """Both means, where counts would mislead: against 9 passes of 10, a single pass has "improved"."""
    moves = [move for pair in decision.pairs if (move := pair.moves.get(evaluator.name))]
    uneven = sum(
        move.change != "same" and len(set(move.was if len(move.was) > len(move.now) else move.now)) > 1
        for move in moves
        if len(move.was) != len(move.now)
    )
    if uneven < _MISLEADING_CASES or 3 * uneven < evaluator.worse + evaluator.better:
        return None
    means = fmean(fmean(move.was) for move in moves), fmean(fmean(move.now) for move in moves)
    is_rate = evaluator.higher_is_better and all({*move.was, *move.now} <= {0, 1} for move in moves)
    return " to ".join(map(percent if is_rate else number, means))


def _rests_on_single_cases(evaluator: EvaluatorComparison) -> bool:
    """Whether it fails the gate for confirmed regressions alone."""
    is_worse_overall = evaluator.verdict == "worse" and evaluator.adjusted_p_value < SIGNIFICANCE
    return evaluator.fails_gate and not is_worse_overall


def _unclear(decision: Decision, first: EvaluatorComparison) -> str:
    if decision.margin and decision.within_margin:
        return f"No worse by more than {points(decision.margin)}"
    if (open_one := weakest(decision.evaluators)) is None:
        return "Unclear"
    return f"Could be {up_to(open_one)}" + ("" if open_one is first else f" on {open_one.name}")


def _other_counts(decision: Decision, first: EvaluatorComparison | None) -> Iterator[str]:
    """Where the lists of cases hold other numbers than the headline."""
    kinds = Counter(pair.kind for pair in decision.pairs)
    new = decision.new_failures
    worse, better = kinds["regression"] - new, kinds["improvement"]
    if first and first.reason != "direction_unknown":
        counts = f"{plural(worse, 'case')} regressed and {better:,} improved"
        told = (
            (first.confirmed.regression, 0) if _rests_on_single_cases(first) else (first.worse, first.better)
        )
        if _uneven_means(decision, first):
            yield (
                f"{counts}, which says little: with more trials in one run, a case whose results vary nearly"
                " always counts as moved."
            )
        elif (worse, better) != told:
            where = "Over all evaluators" if len(decision.evaluators) > 1 else "Confirmed or not"
            yield f"{where}, {counts}."
    if new:
        yield f"Only the candidate ran {plural(new, 'failing case')}, which the verdict leaves out."


def _confirmed(decision: Decision, evaluator: EvaluatorComparison) -> str:
    ids = _broken(decision, evaluator)
    cases = plural(len(ids), "case is", "cases are")
    return f"{cases} confirmed to have regressed on {evaluator.name}: {listing(ids[:_NAMED], len(ids))}"


def _broken(decision: Decision, evaluator: EvaluatorComparison) -> list[str]:
    moves = ((pair.case_id, pair.moves.get(evaluator.name)) for pair in decision.pairs if pair.confirmed)
    return [case_id for case_id, move in moves if move and move.confirmed and move.change == "worse"]
