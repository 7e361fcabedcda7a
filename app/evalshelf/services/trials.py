"""A run's trials, with their cases, outputs and scores."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from evalshelf.contracts.base import Page
from evalshelf.contracts.runs import RunScope, RunTotals, Trial, TrialQuery
from evalshelf.contracts.scores import Score
from evalshelf.formats.files import exports
from evalshelf.rules.access import Caller
from evalshelf.rules.tally import SOURCE_RANK
from evalshelf.services import authorship, run_lookup, tallies
from evalshelf.services.case_files import File
from evalshelf.store import runs, scores, trials
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import RunRow, ScoreRow
from evalshelf.store.trials import FullTrial

_COPIED = Score.model_fields.keys() & ScoreRow.model_fields.keys()


async def page(db: Database, caller: Caller, reference: str, wanted: TrialQuery) -> Page[Trial]:
    caller.require("evals:read")
    async with db.read() as tx:
        run = (await run_lookup.find(tx, caller, db.now(), reference, wanted)).row
        count, found = await trials.page(tx, run, wanted)
        return Page(count=count, results=await contracts(tx, caller, run, found))


async def export(db: Database, caller: Caller, reference: str, scope: RunScope) -> File:
    caller.require("evals:read")
    async with db.read() as tx:
        run = (await run_lookup.find(tx, caller, db.now(), reference, scope)).row
        found = await contracts(tx, caller, run, await trials.of_cases(tx, run, None))
    names = [evaluator.name for evaluator in RunTotals.model_validate_json(run.totals).evaluators]
    return File(f"{run.run_id}.csv", await asyncio.to_thread(exports.run_as_csv, found, names))


async def contracts(tx: Tx, caller: Caller, run: RunRow, found: Sequence[FullTrial]) -> list[Trial]:
    ids = {trial.case_id for trial in found}
    cases = {case_id: version.case() for case_id, version in (await tallies.replayed(tx, run, ids)).items()}
    given = defaultdict(list)
    for row in await scores.of_cases(tx, run.id, ids):
        given[row.case_id, row.trial].append(score_contract(row, run.run_id))
    return [
        Trial(
            case_id=trial.case_id,
            trial=trial.number,
            input=cases[trial.case_id].input if trial.case_id in cases else None,
            reference=cases[trial.case_id].reference if trial.case_id in cases else None,
            output=trial.traced_answer
            if trial.output is None and caller.may("traces:read")
            else trial.output,
            tools_called=tools_of(caller, trial),
            trace_id=trial.trace_id,
            traced=trial.traced,
            agent_error=trial.agent_error,
            latency_ms=trial.latency_ms,
            scores=_ranked(given[trial.case_id, trial.number]),
        )
        for trial in found
    ]


def tools_of(caller: Caller, trial: FullTrial) -> list[str] | None:
    """What the harness reported, else what the trace shows to those who may read it."""
    return (
        trial.traced_tools if trial.tools_called is None and caller.may("traces:read") else trial.tools_called
    )


async def with_keys(tx: Tx, caller: Caller, run: RunRow, keys: Sequence[tuple[str, int]]) -> list[Trial]:
    """Each key is a case id and a trial number."""
    wanted = set(keys)
    found = await trials.of_cases(tx, run, {case_id for case_id, _ in keys})
    return await contracts(tx, caller, run, [trial for trial in found if trial[:2] in wanted])


async def score_contracts(tx: Tx, rows: Sequence[ScoreRow]) -> list[Score]:
    names = await runs.names(tx, {row.run_pk for row in rows if row.run_pk})
    return [score_contract(row, names.get(row.run_pk or 0)) for row in rows]


def score_contract(row: ScoreRow, run_id: str | None) -> Score:
    own = {name: getattr(row, name) for name in _COPIED}
    span = dict.fromkeys(["span_id", "observation_id"], row.span_id or None)
    named = {"run_id": run_id, "dataset_run_id": run_id, "comment": row.explanation}
    return Score.model_validate(own | authorship.shown(row) | span | named)


def _ranked(given: list[Score]) -> list[Score]:
    """Marks the scores of one trial that give way to another source's."""
    for score in given if len({score.source for score in given}) > 1 else []:
        score.outranked = any(
            other.name == score.name and SOURCE_RANK[other.source] > SOURCE_RANK[score.source]
            for other in given
        )
    return given
