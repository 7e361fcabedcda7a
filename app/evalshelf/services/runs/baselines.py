"""What an approved baseline still takes. None of its trials or machine scores is replaced or removed."""

from collections.abc import Sequence

from evalshelf.contracts.errors import Conflict
from evalshelf.rules.runs import scorers
from evalshelf.rules.runs.incoming import IncomingScore, Results
from evalshelf.rules.scoring.findings import Finding
from evalshelf.services.runs.tallies import scorers_of, stored_totals
from evalshelf.store import scores
from evalshelf.store.database import Tx
from evalshelf.store.tables import RunRow, ScoreRow


def check_takes_trials(run: RunRow) -> None:
    if run.is_baseline:
        raise Conflict(f"The run {run.run_id!r} is an approved baseline, and takes no more results.")


def check_takes_evaluator(run: RunRow, name: str) -> None:
    evaluators = stored_totals(run).evaluators if run.is_baseline else []
    if any(evaluator.name == name for evaluator in evaluators):
        raise Conflict(f"{_fixed(name)} Use another name.")


async def check_takes_judge(tx: Tx, run: RunRow, name: str, version: int) -> None:
    """It takes a new judge, and other versions of one beside that which it was approved with."""
    known = await scorers_of(tx, run) if run.is_baseline else ()
    has = scorers.versions(known, name)
    if version == scorers.standing(known, name):
        raise scored_already(name, version)
    if has == {scorers.NO_JUDGE}:
        raise Conflict(f"{_fixed(name)} Use another name.")


async def check_takes(tx: Tx, run: RunRow, results: Results) -> None:
    if results.trials or any(score.source == "harness" for score in results.scores):
        check_takes_trials(run)
    if run.is_baseline:
        for score, stored in zip(results.scores, await _stored(tx, run, results.scores), strict=True):
            if stored is not None:
                raise Conflict(_fixed(score.name))


def check_may_delete(run: RunRow, score: ScoreRow) -> None:
    if run.is_baseline and score.source != "human":
        raise Conflict(_fixed(score.name))


async def holds(tx: Tx, run: RunRow, incoming: Sequence[IncomingScore]) -> bool:
    """Whether it is a baseline that has exactly these findings already."""
    return run.is_baseline and await _stored(tx, run, incoming) == [score.finding for score in incoming]


async def _stored(tx: Tx, run: RunRow, incoming: Sequence[IncomingScore]) -> list[Finding | None]:
    """For each score, what a machine said under its name on its trial."""
    rows = await scores.of_cases(tx, run.id, {score.trial.case_id for score in incoming if score.trial})
    findings: dict[object, Finding] = {
        ((row.case_id, row.trial), row.name): Finding(row.value, row.label, row.explanation, row.error)
        for row in rows
        if row.source != "human"
    }
    return [findings.get((score.trial, score.name)) for score in incoming]


def scored_already(name: str, version: int) -> Conflict:
    return Conflict(f"{_fixed(name)} Version {version} of the judge has scored it already.")


def _fixed(name: str) -> str:
    return f"The approved baseline has {name} scores, which must not change."
