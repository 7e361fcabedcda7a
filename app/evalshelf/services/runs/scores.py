"""Lists scores, and takes the ones that people give."""

from evalshelf.contracts.base import Page
from evalshelf.contracts.errors import Forbidden, Invalid, NotFound
from evalshelf.contracts.review import NewScore, ScoreQuery
from evalshelf.contracts.scores import Score
from evalshelf.rules.common import access
from evalshelf.rules.common.access import Caller
from evalshelf.rules.runs.attribution import Attribution, claim
from evalshelf.rules.runs.incoming import IncomingScore, TrialKey
from evalshelf.rules.scoring import human_scores
from evalshelf.rules.scoring.findings import Finding
from evalshelf.services.runs.evaluators import configured
from evalshelf.services.runs.lookup import find_run
from evalshelf.services.runs.trials import score_contracts
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import evaluators, runs, score_lists, scores, traces, trials
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import RunRow, TrialRow


async def page(db: Database, caller: Caller, wanted: ScoreQuery) -> Page[Score]:
    """Newest first."""
    caller.require("evals:read")
    async with db.read() as tx:
        reference = wanted.run_id or wanted.dataset_run_id
        run = (await find_run(tx, caller, db.now(), reference)).row if reference else None
        if wanted.name:
            name = await evaluators.spelling(tx, caller.dataset_id, wanted.name)
            wanted = wanted.model_copy(update={"name": name})
        count, rows = await score_lists.page(tx, caller.dataset_id, run.id if run else None, wanted)
        return Page(count=count, results=await score_contracts(tx, rows))


async def create(db: Database, caller: Caller, new: NewScore) -> Score:
    caller.require("review")
    async with RunWriter.open(db, caller) as writer:
        tx = writer.tx
        configs, name = (
            await configured(tx, caller),
            await evaluators.spelling(tx, caller.dataset_id, new.name),
        )
        config = next(
            (c for c in configs if (c.id == new.config_id if new.config_id else c.name == name)), None
        )
        if new.config_id and config is None:
            raise Invalid.at("config_id", "names no score config of this dataset")
        data_type, label = human_scores.checked(new, config)
        run, trial = await _subject(tx, caller, db.now(), new)
        score = IncomingScore(
            name,
            Finding(new.value, label, new.comment or None),
            trial=TrialKey(trial.case_id, trial.number) if trial else None,
            trace_id=trial.trace_id if trial else new.trace_id,
            span_id=new.observation_id,
            attribution=None if run else await _attribution(tx, caller, new.trace_id or ""),
            data_type=data_type,
            config_id=config.id if config else None,
        )
        return (await score_contracts(tx, [await writer.record_review(run, score)]))[0]


async def delete(db: Database, caller: Caller, score_id: int) -> None:
    caller.require("review")
    async with RunWriter.open(db, caller) as writer:
        if (row := await scores.with_id(writer.tx, caller.dataset_id, score_id)) is None:
            raise NotFound(f"There is no score with the id {score_id}.")
        if not access.may_delete_score(caller, row.source, row.user_email):
            raise Forbidden("A member can delete only the scores that they gave.")
        await writer.delete_score(row)


async def _attribution(tx: Tx, caller: Caller, trace_id: str) -> Attribution:
    trace = (await traces.with_ids(tx, caller.dataset_id, [trace_id])).get(trace_id)
    return Attribution(claim(trace.agent if trace else None), claim(None))


async def _subject(tx: Tx, caller: Caller, now: int, new: NewScore) -> tuple[RunRow | None, TrialRow | None]:
    """A trace that is one trial's stands for that trial."""
    run = (await find_run(tx, caller, now, new.run_id)).row if new.run_id else None
    if run and new.case_id:
        found = [
            trial for trial in await trials.stored(tx, run.id, [new.case_id]) if trial.number == new.trial
        ]
        if not found:
            raise NotFound(f"The run {run.run_id!r} has no trial {new.trial} of the case {new.case_id!r}.")
        return run, found[0]
    traced = await trials.with_trace(tx, caller.dataset_id, new.trace_id or "")
    found = [trial for trial in traced if run is None or trial.run_pk == run.id]
    if len(found) > 1:
        raise Invalid.at("trace_id", "belongs to several trials. Name one with run_id and case_id")
    if run and not found:
        raise Invalid.at("trace_id", f"is not the trace of a trial of the run {run.run_id!r}")
    return ((await runs.with_ids(tx, [found[0].run_pk]))[0], found[0]) if found else (None, None)
