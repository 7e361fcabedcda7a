"""Lists scores, and takes the ones that people give."""

from evalshelf.contracts.base import Page
from evalshelf.contracts.errors import Forbidden, Invalid, NotFound
from evalshelf.contracts.review import NewScore, ScoreQuery
from evalshelf.contracts.scores import Score
from evalshelf.formats.otlp.evaluations import Judged
from evalshelf.rules import access, human_scores
from evalshelf.rules.access import Caller
from evalshelf.rules.attribution import claim
from evalshelf.services import recording, run_lookup, tallies
from evalshelf.services.evaluators import configured
from evalshelf.services.trials import score_contracts
from evalshelf.store import accounts, evaluators, runs, scores, traces, trials
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import RunRow, TrialRow


async def page(db: Database, caller: Caller, wanted: ScoreQuery) -> Page[Score]:
    """Newest first."""
    caller.require("evals:read")
    async with db.read() as tx:
        reference = wanted.run_id or wanted.dataset_run_id
        run = (await run_lookup.find(tx, caller, db.now(), reference)).row if reference else None
        count, rows = await scores.page(tx, caller.dataset_id, run.id if run else None, wanted)
        return Page(count=count, results=await score_contracts(tx, rows))


async def create(db: Database, caller: Caller, new: NewScore) -> Score:
    """In place of a person's earlier score of the same name on the same trial, or trace and span."""
    caller.require("review")
    async with db.write() as tx:
        await accounts.lock_dataset(tx, caller.dataset_id)
        configs = await configured(tx, caller)
        config = next(
            (c for c in configs if (c.id == new.config_id if new.config_id else c.name == new.name)), None
        )
        if new.config_id and config is None:
            raise Invalid.at("config_id", "names no score config of this dataset")
        data_type, label = human_scores.checked(new, config)
        run, trial = await _subject(tx, caller, db.now(), new)
        trace_id = trial.trace_id if trial else new.trace_id
        judged = Judged(new.name, new.value, label, None, new.comment or None, None)
        row = recording.score_defaults(caller, db.now()) | recording.score_columns(
            judged, trace_id, new.observation_id, await evaluators.scales(tx, caller.dataset_id)
        )
        row |= {"source": "human", "data_type": data_type, "config_id": config.id if config else None}
        if run and trial:
            row |= {"run_pk": run.id, "case_id": trial.case_id, "trial": trial.number}
            claims = recording.claims_of(run)
        else:
            trace = (await traces.with_ids(tx, caller.dataset_id, [trace_id or ""])).get(trace_id or "")
            claims = claim(trace.agent if trace else None), claim(None)
        await evaluators.register(tx, caller.dataset_id, [new.name])
        stored = await scores.replace(tx, row | recording.claim_columns(*claims))
        if run:
            await tallies.rebuild(tx, run)
        return (await score_contracts(tx, [stored]))[0]


async def delete(db: Database, caller: Caller, score_id: int) -> None:
    caller.require("review")
    async with db.write() as tx:
        await accounts.lock_dataset(tx, caller.dataset_id)
        if (row := await scores.take(tx, caller.dataset_id, score_id)) is None:
            raise NotFound(f"There is no score with the id {score_id}.")
        if not access.may_delete_score(caller, row.source, row.user_email):
            raise Forbidden("A member can delete only the scores that they gave.")
        for run in await runs.with_ids(tx, [row.run_pk] if row.run_pk else []):
            await tallies.rebuild(tx, run)


async def _subject(tx: Tx, caller: Caller, now: int, new: NewScore) -> tuple[RunRow | None, TrialRow | None]:
    """A trace that is one trial's stands for that trial."""
    run = (await run_lookup.find(tx, caller, now, new.run_id)).row if new.run_id else None
    if run and new.case_id:
        found = [own for own in await trials.stored(tx, run.id, [new.case_id]) if own.number == new.trial]
        if not found:
            raise NotFound(f"The run {run.run_id!r} has no trial {new.trial} of the case {new.case_id!r}.")
        return run, found[0]
    traced = await trials.with_trace(tx, caller.dataset_id, new.trace_id or "")
    found = [own for own in traced if run is None or own.run_pk == run.id]
    if len(found) > 1:
        raise Invalid.at("trace_id", "belongs to several trials. Name one with run_id and case_id")
    if run and not found:
        raise Invalid.at("trace_id", f"is not the trace of a trial of the run {run.run_id!r}")
    return ((await runs.with_ids(tx, [found[0].run_pk]))[0], found[0]) if found else (None, None)
