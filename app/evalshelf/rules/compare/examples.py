"""A regressed case in brief: what was asked, and what each run answered."""

from collections.abc import Collection

from evalshelf.contracts.causes import EXAMPLE_CHARACTERS, Example, Said
from evalshelf.contracts.compare import CaseComparison
from evalshelf.contracts.runs import Outcome, Trial
from evalshelf.rules.common.chats import last_said
from evalshelf.rules.common.wording import as_text, number, shorten
from evalshelf.rules.compare.text_diff import around_difference

_STEPS_SHOWN = 12


def example(case: CaseComparison, before: Trial | None, after: Trial | None) -> Example:
    old, new = (as_text(one.output) if one and one.output is not None else None for one in (before, after))
    baseline, candidate = (
        Said(output=output, agent_error=_cut(trial.agent_error) if trial else None)
        for trial, output in zip(
            (before, after), around_difference(old, new, EXAMPLE_CHARACTERS), strict=True
        )
    )
    worse = [one.name for one in case.evaluators if one.change == "worse"]
    differing = [step for step in case.tools or () if step.differs]
    steps = case.tools if len(case.tools or ()) <= _STEPS_SHOWN else differing[:_STEPS_SHOWN]
    return Example(
        case_id=case.case_id,
        input=None if case.input is None else _cut(last_said(case.input)),
        baseline=baseline,
        candidate=candidate,
        moved=moves(case),
        reason=_cut(_reason(after, worse)) if after else None,
        tools=steps if differing and not candidate.agent_error else None,
    )


def moves(case: CaseComparison) -> str:
    said = [
        f"{evaluator.name}: {_outcome(evaluator.baseline)} to {_outcome(evaluator.candidate)}"
        + (
            f" (reruns: {again.passes} of {again.passes + again.failures})"
            if (again := evaluator.reruns)
            else ""
        )
        for evaluator in case.evaluators
        if evaluator.change == "worse"
    ]
    marks = {
        "confirmed": case.confirmed,
        "new, and fails": case.no_baseline,
        "agent error": case.agent_errors,
        "flaky": case.flaky,
    }
    return "; ".join([*said, *(mark for mark, applies in marks.items() if applies)])


def _outcome(outcome: Outcome | None) -> str:
    verdicts = outcome.passes + outcome.failures if outcome else 0
    if not outcome or not verdicts or outcome.value != outcome.passes / verdicts:
        return number(outcome.value if outcome else None)
    return f"{outcome.passes} of {verdicts}" if verdicts > 1 else "pass" if outcome.passed else "fail"


def _reason(trial: Trial, worse: Collection[str]) -> str | None:
    """Best that of an evaluator on which the case got worse."""
    failing = {score.name for score in trial.scores if score.passed is False and not score.outranked}
    # A person who agrees with a judge seldom gives the reason again.
    failed = [s for s in trial.scores if s.passed is False and s.explanation and s.name in failing]
    return min(failed, key=lambda s: (s.name not in worse, s.outranked)).explanation if failed else None


def _cut(text: str | None) -> str | None:
    return text and shorten(text, EXAMPLE_CHARACTERS)
