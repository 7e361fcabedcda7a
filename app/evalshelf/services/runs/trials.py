"""A run's trials, with their cases, outputs and scores."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from evalshelf.contracts.base import Page, moment
from evalshelf.contracts.calls import ToolCall
from evalshelf.contracts.runs import Trial, TrialQuery
from evalshelf.contracts.scores import Score
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.calls import from_stored, fullest, names_of
from evalshelf.rules.runs.counting import SOURCE_RANK
from evalshelf.rules.runs.incoming import TrialKey
from evalshelf.services.common import authorship
from evalshelf.services.common.prices import prices_for
from evalshelf.services.runs import tallies
from evalshelf.services.runs.lookup import find_run
from evalshelf.store import runs, scores, trials
from evalshelf.store.database import Database, Tx
from evalshelf.store.scores import Versions
from evalshelf.store.tables import RunRow, ScoreRow
from evalshelf.store.trials import FullTrial

_COPIED = Score.model_fields.keys() & ScoreRow.model_fields.keys()


async def page(db: Database, caller: Caller, reference: str, wanted: TrialQuery) -> Page[Trial]:
    caller.require("evals:read")
    async with db.read() as tx:
        run = (await find_run(tx, caller, db.now(), reference, wanted)).row
        count, found = await trials.page(tx, run, wanted, tallies.stored_totals(run).unrated)
        return Page(count=count, results=await trial_contracts(tx, caller, run, found))


async def trial_contracts(
    tx: Tx, caller: Caller, run: RunRow, found: Sequence[FullTrial], versions: Versions = None
) -> list[Trial]:
    ids = {trial.case_id for trial in found}
    cases = {case_id: version.case() for case_id, version in (await tallies.replayed(tx, run, ids)).items()}
    given = defaultdict(list)
    for score in scores_in(run, await scores.of_cases(tx, run.id, ids, versions)):
        given[score.case_id, score.trial].append(score)
    usages = [trial.usage for trial in found]
    prices, at = await prices_for(tx, caller, usages), moment(run.created_at)
    return [
        Trial(
            case_id=trial.case_id,
            trial=trial.number,
            input=cases[trial.case_id].input if trial.case_id in cases else None,
            reference=cases[trial.case_id].reference if trial.case_id in cases else None,
            output=output_of(caller, trial),
            tools_called=None if calls is None else names_of(calls),
            tool_calls=calls,
            chat=trial.chat,
            trace_id=trial.trace_id,
            traced=trial.traced,
            agent_error=trial.agent_error,
            latency_ms=trial.latency_ms,
            scores=ranked(given[trial.case_id, trial.number]),
            rerun=trial.rerun,
            reasoning=trial.reasoning,
            cut_off=bool(trial.cut_off),
            **prices.metered(usage, at),
        )
        for trial, calls, usage in zip(
            found, (calls_of(caller, trial) for trial in found), usages, strict=True
        )
    ]


def output_of(caller: Caller, trial: FullTrial) -> Any:
    return trial.traced_answer if trial.output is None and caller.may("traces:read") else trial.output


def calls_of(caller: Caller, trial: FullTrial) -> list[ToolCall] | None:
    """Only those who may read traces get what the trace shows."""
    traced = None
    if trial.traced_calls is not None and caller.may("traces:read"):
        traced = from_stored(trial.traced_calls + (trial.later_calls or [] if trial.chat else []))
    return fullest(None if trial.tools_called is None else from_stored(trial.tools_called), traced)


async def trials_with_keys(tx: Tx, caller: Caller, run: RunRow, keys: Sequence[TrialKey]) -> list[Trial]:
    wanted = set(keys)
    found = await trials.of_cases(tx, run, {key.case_id for key in keys})
    return await trial_contracts(tx, caller, run, [trial for trial in found if trial.key in wanted])


async def score_contracts(tx: Tx, rows: Sequence[ScoreRow]) -> list[Score]:
    in_runs = {
        run.id: (run.run_id, tallies.stored_totals(run).unrated)
        for run in await runs.with_ids(tx, {row.run_pk for row in rows if row.run_pk})
    }
    return [_score_contract(row, *in_runs.get(row.run_pk or 0, (None, ()))) for row in rows]


def scores_in(run: RunRow, rows: Sequence[ScoreRow]) -> list[Score]:
    unrated = tallies.stored_totals(run).unrated
    return [_score_contract(row, run.run_id, unrated) for row in rows]


def _score_contract(row: ScoreRow, run_id: str | None, unrated: Collection[str]) -> Score:
    copied = {name: getattr(row, name) for name in _COPIED}
    if row.number_decides and row.name in unrated:
        copied["passed"] = None
    span = dict.fromkeys(["span_id", "observation_id"], row.span_id or None)
    named = {"run_id": run_id, "dataset_run_id": run_id, "comment": row.explanation}
    copied["judge_version"] = row.judge_version or None
    return Score.model_validate({**copied, **authorship.shown(row), **span, **named})


def ranked(given: list[Score]) -> list[Score]:
    """With the scores of one trial or trace marked that give way to another source's."""
    best: dict[str, int] = {}
    for score in given:
        best[score.name] = max(best.get(score.name, 0), SOURCE_RANK[score.source])
    return [
        score.model_copy(update={"outranked": True})
        if SOURCE_RANK[score.source] < best[score.name]
        else score
        for score in given
    ]
