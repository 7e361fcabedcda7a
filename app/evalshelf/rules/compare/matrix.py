"""Several candidates against one baseline, over the cases that all have."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from evalshelf.contracts.compare import EvaluatorComparison, Kind
from evalshelf.contracts.matrix import MatrixEvaluator, MatrixRun
from evalshelf.rules.common import statistics
from evalshelf.rules.common.ordering import natural
from evalshelf.rules.common.wording import dollars, listing, points
from evalshelf.rules.compare import headline
from evalshelf.rules.compare.judges import Match
from evalshelf.rules.compare.pairing import Side
from evalshelf.rules.compare.verdict import Decision, Weighing
from evalshelf.rules.runs.tally import CaseTally
from evalshelf.rules.scoring.passing import Scale


class Entry(NamedTuple):
    """One candidate. The baseline is read by the versions of judges that the two have in common."""

    baseline: Side
    candidate: Side
    judges: Match


class Row(NamedTuple):
    """One case, with an item for each run."""

    case_id: str
    tallies: list[CaseTally | None]
    kinds: list[Kind | None]

    @property
    def differs(self) -> bool:
        verdicts = {tally.passed for tally in self.tallies if tally} - {None}
        return len(verdicts) > 1 or "regression" in self.kinds[1:] or "improvement" in self.kinds[1:]

    @property
    def all_fail(self) -> bool:
        return all(tally and tally.fails for tally in self.tallies)


@dataclass(frozen=True)
class Lineup:
    shared: frozenset[str]
    # For each run, the baseline first, which is compared with itself.
    decisions: list[Decision]
    # How many of each run's regressions are among the cases that others lack.
    left_out: list[int]
    # Each run's decision on all of its own cases.
    alone: list[Decision]
    # How many cases of the baseline each run does not pair.
    unpaired: list[int]
    # Those that most runs regress on first.
    rows: list[Row]


def line_up(entries: Sequence[Entry], scales: Mapping[str, Scale], margin: float) -> Lineup:
    entries = [Entry(entries[0].baseline, entries[0].baseline, Match()), *entries]
    # What one run shows of an evaluator's scale holds for all.
    grounds: dict[str, int] = defaultdict(int)
    for name, bits in (item for entry in entries for item in entry.candidate.tally.grounds.items()):
        grounds[name] |= bits

    def weighed(entry: Entry, among: Collection[str] | None = None) -> Weighing:
        old, new = (
            replace(side, tally=replace(side.tally, grounds=grounds))
            for side in (entry.baseline, entry.candidate)
        )
        return Weighing(old, new, scales, entry.judges, among, len(entries) - 1)

    whole = [weighed(entry) for entry in entries]
    paired = [frozenset(pair.case_id for pair in one.pairing.pairs if pair.moves) for one in whole]
    shared = frozenset.intersection(*paired)
    narrowed = [
        one if ids == shared else weighed(entry, shared)
        for entry, one, ids in zip(entries, whole, paired, strict=True)
    ]
    decisions, alone = [], []
    for n, (of_all, one) in enumerate(zip(whole, narrowed, strict=True)):
        rivals = [p for other in narrowed[1:] if n and other is not one for p in other.p_values.values()]
        decision = one.decided(margin, rivals)
        # What a run lacks or gets wrong outside the shared cases is still its problem.
        alone.append(decision if one is of_all else of_all.decided(margin, rivals))
        problems = alone[-1].problems
        kinds = {problem.kind for problem in problems}
        decisions.append(
            replace(
                decision, problems=problems + [p for p in decision.problems if shared and p.kind not in kinds]
            )
        )
    left_out = [
        sum(pair.kind == "regression" and pair.case_id not in shared for pair in one.pairing.pairs)
        for one in whole
    ]
    return Lineup(shared, decisions, left_out, alone, [len(paired[0] - ids) for ids in paired], _rows(whole))


def _rows(runs: Sequence[Weighing]) -> list[Row]:
    kinds = [
        {pair.case_id: pair.kind for pair in run.pairing.pairs} if n else {} for n, run in enumerate(runs)
    ]
    cases = [run.candidate.tally.cases for run in runs]
    rows = [
        Row(case_id, [of_run.get(case_id) for of_run in cases], [of_run.get(case_id) for of_run in kinds])
        for case_id in {case_id for of_run in cases for case_id in of_run}
    ]
    return sorted(
        rows, key=lambda row: (-row.kinds.count("regression"), not row.differs, natural(row.case_id))
    )


def summary_of(lineup: Lineup, n: int) -> str:
    """Of one candidate. The shared cases must not hide what its others show."""
    shared, alone = headline.summary(lineup.decisions[n]), headline.summary(lineup.alone[n])
    if not lineup.shared:
        return f"No case is in every run. Alone against the baseline: {alone}"
    return f"{shared}. With the cases that other runs lack: {alone}" if lineup.left_out[n] else shared


def with_quality(evaluator: EvaluatorComparison, decision: Decision) -> MatrixEvaluator:
    """Trials of one case are alike, so the interval counts cases."""
    name, figures, interval = evaluator.name, evaluator.candidate, None
    if figures.pass_rate is not None:
        interval = statistics.wilson(figures.pass_rate, evaluator.paired)
    elif figures.mean is not None:
        values = [
            pair.after.by_evaluator[name].value or 0
            for pair in decision.pairs
            if pair.after and name in pair.moves
        ]
        error = statistics.standard_error(values)
        interval = None if error is None else statistics.around(figures.mean, error)
    return MatrixEvaluator(
        **dict(evaluator), pass_rate=figures.pass_rate, mean=figures.mean, quality_interval=interval
    )


def summary(runs: Sequence[MatrixRun], margin: float) -> str:
    """Which to ship, as far as the figures say."""
    baseline, *candidates = runs
    if not any(evaluator.paired for run in runs for evaluator in run.evaluators):
        return "These runs have no scored case in common."
    cleared = [run for run in candidates if run.is_cleared]
    groups = {
        "better": [run for run in cleared if run.verdict == "better"],
        f"no worse by more than {points(margin)}": [run for run in cleared if run.verdict != "better"],
        "worse": [run for run in candidates if run.fails_gate],
        "not shown to be safe": [run for run in candidates if not (run.is_cleared or run.fails_gate)],
    }
    said = [
        f"{listing([label(run, runs) for run in group])} {'is' if len(group) == 1 else 'are'} {standing}."
        for standing, group in groups.items()
        if group
    ]
    return " ".join([*said, *_savings(baseline, cleared, runs)])


def label(run: MatrixRun, runs: Sequence[MatrixRun]) -> str:
    """Its version, unless another run has that too."""
    is_alone = sum(other.run.version == run.run.version for other in runs) == 1
    return run.run.version if is_alone else run.run_id


def _savings(baseline: MatrixRun, cleared: Sequence[MatrixRun], runs: Sequence[MatrixRun]) -> Iterator[str]:
    costs = [run.mean_cost_usd for run in (baseline, *cleared) if "mean_cost_usd" not in run.partial]
    if cleared and len(costs) > len(cleared) and None not in costs:
        cheapest = min(cleared, key=lambda run: run.mean_cost_usd or 0)
        which = (
            f"Of those cleared, {label(cheapest, runs)} costs least:"
            if len(cleared) > 1
            else f"{label(cheapest, runs)} costs"
        )
        yield f"{which} {dollars(cheapest.mean_cost_usd)} a trial, against {dollars(baseline.mean_cost_usd)}."
