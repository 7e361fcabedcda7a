"""Which version of each judge two runs are compared by. A changed judge is never the agent's doing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from evalshelf.contracts.compare import Problem, Unjudged
from evalshelf.contracts.runs import RunTotals
from evalshelf.rules.common.wording import listing, plural
from evalshelf.rules.compare import commands
from evalshelf.rules.runs import scorers
from evalshelf.rules.runs.scorers import NO_JUDGE, Scorers


class Scored(NamedTuple):
    run_id: str
    scorers: Scorers
    is_baseline: bool
    # A pass takes only a completed run with answers.
    is_judgeable: bool


@dataclass
class Match:
    # For each evaluator with a judge in either run, the newest version that both have.
    versions: dict[str, int] = field(default_factory=dict)
    # Those with none in common, which the verdict leaves out.
    changed: dict[str, Problem] = field(default_factory=dict)
    # Of a version that has verdicts on fewer trials than the run's own.
    gaps: list[Problem] = field(default_factory=list)
    unjudged: list[Unjudged] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def instead_of_standing(self, run: Scorers) -> dict[str, int]:
        return {name: one for name, one in self.versions.items() if one != scorers.standing(run, name)}

    def check_coverage(self, run: Scored, own: RunTotals, read: RunTotals) -> None:
        """`read` are the run's figures by the versions that are compared."""
        had, has = ({e.name: e.results - e.errors for e in totals.evaluators} for totals in (own, read))
        for name, version in self.instead_of_standing(run.scorers).items():
            if (lacking := had.get(name, 0) - has.get(name, 0)) > 0:
                message = (
                    f"{name} is compared by {_by(version)}, which gave no verdict on {lacking:,} of"
                    f" {plural(had[name], 'trial')} in the run {run.run_id}."
                )
                self.gaps.append(Problem(kind="missing_cases", count=lacking, message=message))
                self.offer(run, name, version)

    def offer(self, run: Scored, name: str, version: int) -> None:
        if run.is_judgeable and version != NO_JUDGE:
            command = commands.line("judge", run.run_id, name=name, judge_version=version)
            self.unjudged.append(
                Unjudged(name=name, run_id=run.run_id, judge_version=version, command=command)
            )


def match(baseline: Scored, candidate: Scored) -> Match:
    found, runs = Match(), (baseline, candidate)
    for name in sorted({scorer.name for run in runs for scorer in run.scorers}):
        old, new = (scorers.versions(run.scorers, name) for run in runs)
        newest, common = max(old | new), max(old & new, default=None)
        if common == NO_JUDGE:
            found.notes += _named_differently(name, baseline.scorers, candidate.scorers)
        if newest == NO_JUDGE:
            continue
        if common is not None:
            found.versions[name] = common
            if any(scorers.standing(run.scorers, name) != common for run in runs):
                found.notes.append(
                    f"{name} is compared by {_by(common)}, which both runs have. The runs' own pages use"
                    f" {' and '.join(dict.fromkeys(_by(scorers.standing(r.scorers, name)) for r in runs))}."
                )
            continue
        lacking, has = (candidate, new) if newest in old else (baseline, old)
        # An approved baseline takes no judge under a name that something else has scored.
        if can_be_judged := not (lacking.is_baseline and has == {NO_JUDGE}):
            found.offer(lacking, name, newest)
        if old and new:
            side = "baseline" if lacking is baseline else "candidate"
            way = (
                f"Judge the {side} with version {newest}"
                if can_be_judged
                else "Judge both under another name"
            )
            message = (
                f"{name} is left out of the verdict: the baseline was scored by {_by(max(old))}, and the"
                f" candidate by {_by(max(new))}. {way}."
            )
            found.changed[name] = Problem(
                kind="evaluator_errors", reason="evaluator_changed", count=1, message=message
            )
        elif new:
            found.notes.append(f"Only the candidate was judged on {name}.")
    return found


def _by(version: int) -> str:
    return "something other than a judge" if version == NO_JUDGE else f"version {version} of the judge"


def _named_differently(name: str, *runs: Scorers) -> Iterator[str]:
    old, new = (
        sorted({s.evaluator for s in run if (s.name, s.judge_version) == (name, NO_JUDGE) and s.evaluator})
        for run in runs
    )
    if old and new and old != new:
        yield (
            f"The evaluator of {name} differs: {listing(old)} in the baseline, and {listing(new)} in the"
            " candidate. It stays in the verdict, so a change may be the evaluator's and not the agent's."
        )
