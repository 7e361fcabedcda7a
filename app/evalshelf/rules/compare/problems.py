"""Reasons not to trust a candidate, whatever the verdict."""

from collections import Counter
from collections.abc import Sequence

from evalshelf.contracts.compare import EvaluatorComparison, Problem, ProblemKind
from evalshelf.rules.common.statistics import SIGNIFICANCE, fisher_p
from evalshelf.rules.common.wording import plural
from evalshelf.rules.compare.pairing import Pair, Side

ENOUGH_CASES = 20


def find(
    candidate: Side,
    baseline: Side | None = None,
    pairs: Sequence[Pair] = (),
    evaluators: Sequence[EvaluatorComparison] = (),
    changed: Sequence[Problem] = (),
) -> list[Problem]:
    """Without a baseline, the problems that need none. `changed` are those with the versions of judges."""
    run = candidate.tally
    tallies = [tally for case in run.cases.values() for tally in case.by_evaluator.values()]
    errors, results = sum(t.errors for t in tallies), sum(t.results for t in tallies)
    missing = len(_missing(candidate, pairs, baseline.tally.by_hand if baseline else frozenset()))
    edited = sum(1 for pair in pairs if pair.kind == "edited" and pair.after and pair.after.fails)
    paired = sum(1 for pair in pairs if pair.moves)
    regressed = any(pair.kind == "regression" for pair in pairs)
    checks: list[tuple[ProblemKind, bool, int, str]] = [
        ("unfinished", not candidate.completed, 1, "The candidate run has not completed."),
        (
            "agent_errors",
            _crashed_more(candidate, baseline),
            run.crashes,
            f"{_crashes(candidate, baseline)}. Each counts as a failure.",
        ),
        (
            "evaluator_errors",
            errors > 0,
            errors,
            f"{plural(errors, 'evaluator error')}: {results - errors:,} of {results:,} scored.",
        ),
        (
            "missing_cases",
            missing > 0,
            missing,
            f"The candidate lacks scores or verdicts for {plural(missing, 'case')}"
            f"{_lost_evaluators(candidate, baseline)}.",
        ),
        (
            "edited_failures",
            edited > 0,
            edited,
            f"The candidate fails {plural(edited, 'edited case')}, which the statistics leave out.",
        ),
        (
            "too_few_cases",
            regressed and paired < ENOUGH_CASES,
            paired,
            f"With {plural(paired, 'paired case')}, fewer than {ENOUGH_CASES},"
            " the verdict says little about other inputs.",
        ),
        (
            "nothing_paired",
            baseline is not None and not (paired or changed),
            0,
            "The runs have no scored case in common.",
        ),
    ]
    undirected = [
        Problem(
            kind="evaluator_errors",
            reason="direction_unknown",
            count=e.worse + e.better,
            message=f"It is not known which way {e.name} is better. Its name suggests less, but its cases are"
            " listed as if more were. Set its direction.",
        )
        for e in evaluators
        if e.reason == "direction_unknown"
    ]
    found = [Problem(kind=kind, count=n, message=text) for kind, is_so, n, text in checks if is_so]
    return [*changed, *found, *undirected]


def notes(candidate: Side, baseline: Side) -> list[str]:
    if not candidate.tally.crashes or _crashed_more(candidate, baseline):
        return []
    return [f"{_crashes(candidate, baseline)}, no more than chance explains. Each counts as a failure."]


def of_people(pairs: Sequence[Pair]) -> list[str]:
    mixed = Counter(name for pair in pairs for name, move in pair.moves.items() if move.is_mixed)
    return [
        f"On {name}, a person's score stands against an automatic one in {plural(count, 'case')}. There,"
        " pass or fail counts in place of the number, and a mistake that was put right in just one run"
        " looks like a change."
        for name, count in sorted(mixed.items())
    ]


def _crashed_more(candidate: Side, baseline: Side | None) -> bool:
    """An agent that now and then times out must be able to pass."""
    new = candidate.tally
    if not (new.crashes and baseline and baseline.tally.crashes):
        return new.crashes > 0
    old = baseline.tally
    return fisher_p(old.trials - old.crashes, old.trials, new.trials - new.crashes, new.trials) < SIGNIFICANCE


def _crashes(candidate: Side, baseline: Side | None) -> str:
    run = candidate.tally
    said = f"The agent crashed or timed out in {run.crashes:,} of {plural(run.trials, 'trial')}"
    if baseline and baseline.tally.trials:
        said += f" (baseline: {baseline.tally.crashes:,} of {baseline.tally.trials:,})"
    return said


def _missing(candidate: Side, pairs: Sequence[Pair], by_hand: frozenset[str]) -> set[str]:
    scored = {case_id for case_id, case in candidate.tally.cases.items() if case.scored}
    missing = (candidate.pinned or {}).keys() - scored
    for pair in pairs:
        expected = pair.before.by_evaluator if pair.before else {}
        if pair.kind == "missing" or (
            len(pair.moves) < len(expected) and any(map(pair.lacks, expected.keys() - by_hand))
        ):
            missing.add(pair.case_id)
    return missing


def _lost_evaluators(candidate: Side, baseline: Side | None) -> str:
    expected = baseline.tally.numbers.keys() - baseline.tally.by_hand if baseline else set()
    lost = sorted(expected - candidate.tally.numbers.keys())
    return f", and has none from {', '.join(lost)}" if lost else ""
