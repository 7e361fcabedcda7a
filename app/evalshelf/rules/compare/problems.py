"""Reasons not to trust a candidate, whatever the verdict."""

from collections.abc import Sequence

from evalshelf.contracts.compare import Problem, ProblemKind
from evalshelf.rules.common.wording import plural
from evalshelf.rules.compare.pairing import Pair, Side

ENOUGH_CASES = 20


def find(candidate: Side, baseline: Side | None = None, pairs: Sequence[Pair] = ()) -> list[Problem]:
    """Without a baseline, the problems that need none."""
    run = candidate.tally
    tallies = [tally for case in run.cases.values() for tally in case.by_evaluator.values()]
    errors, results = sum(t.errors for t in tallies), sum(t.results for t in tallies)
    missing = len(_missing(candidate, pairs, baseline.tally.by_hand if baseline else frozenset()))
    edited = sum(1 for pair in pairs if pair.kind == "edited" and pair.after and pair.after.fails)
    paired = sum(1 for pair in pairs if pair.moves)
    regressed = any(pair.kind == "regression" for pair in pairs)
    crashes = f"The agent crashed or timed out in {run.crashes:,} of {plural(run.trials, 'trial')}"
    crashed_more = run.crashes > 0
    if baseline and baseline.tally.trials:
        crashes += f" (baseline: {baseline.tally.crashes:,} of {baseline.tally.trials:,})"
        crashed_more = run.crashes * baseline.tally.trials > baseline.tally.crashes * run.trials
    checks: list[tuple[ProblemKind, bool, int, str]] = [
        ("unfinished", not candidate.completed, 1, "The candidate run has not completed."),
        ("agent_errors", crashed_more, run.crashes, f"{crashes}. Each counts as a failure."),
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
            " a regression cannot be told from noise.",
        ),
        ("nothing_paired", baseline is not None and not paired, 0, "The runs have no scored case in common."),
    ]
    return [Problem(kind=kind, count=count, message=text) for kind, found, count, text in checks if found]


def _missing(candidate: Side, pairs: Sequence[Pair], by_hand: frozenset[str]) -> set[str]:
    scored = {case_id for case_id, case in candidate.tally.cases.items() if case.scored}
    missing = (candidate.pinned or {}).keys() - scored
    for pair in pairs:
        before, after = pair.before, pair.after
        if pair.kind == "missing":
            missing.add(pair.case_id)
        elif before and after and len(pair.moves) < len(before.by_evaluator):
            for name in before.by_evaluator.keys() - by_hand:
                now = after.by_evaluator.get(name)
                # A skip or an unknown label drops a case from the statistics, just as no score does.
                is_undecided = now and now.value is None and not now.errors and pair.kind != "edited"
                if now is None or (is_undecided and before.by_evaluator[name].value is not None):
                    missing.add(pair.case_id)
    return missing


def _lost_evaluators(candidate: Side, baseline: Side | None) -> str:
    expected = baseline.tally.numbers.keys() - baseline.tally.by_hand if baseline else set()
    lost = sorted(expected - candidate.tally.numbers.keys())
    return f", and has none from {', '.join(lost)}" if lost else ""
