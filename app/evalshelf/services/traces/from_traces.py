"""Adds cases from traces to a set."""

from evalshelf.contracts.sets import NewSet
from evalshelf.contracts.traces import AddedFromTraces, FromTraces
from evalshelf.rules.common.access import Caller
from evalshelf.services.sets.lookup import find_set
from evalshelf.services.sets.writer import SetWriter, add_set, check_room
from evalshelf.services.traces import large
from evalshelf.services.traces.picking import pick
from evalshelf.store.database import Database

_ADDED = "Added cases from traces"


async def add(
    db: Database, caller: Caller, name: str, wanted: FromTraces, if_match: str | None = None
) -> AddedFromTraces:
    _authorise(caller, wanted)
    await large.catch_up(db, caller)
    if wanted.dry_run:
        async with db.read_much() as tx:
            stored = await find_set(tx, caller, name)
            picked, report = await pick(
                tx, caller.dataset_id, db.now(), stored.revision.agent, stored, wanted
            )
        check_room(stored.case_count + len(picked))
        return report
    async with db.write() as tx:
        writer = await SetWriter.open(tx, caller, db.now(), name, if_match)
        stored = writer.stored
        picked, report = await pick(tx, caller.dataset_id, db.now(), stored.revision.agent, stored, wanted)
        await writer.append(picked, _ADDED)
    return report


async def preview_new_set(db: Database, caller: Caller, agent: str, wanted: FromTraces) -> AddedFromTraces:
    _authorise(caller, wanted)
    await large.catch_up(db, caller)
    async with db.read_much() as tx:
        dry = wanted.model_copy(update={"dry_run": True})
        return (await pick(tx, caller.dataset_id, db.now(), agent, None, dry))[1]


async def add_previewed(
    db: Database, caller: Caller, to: str | NewSet, previewed: AddedFromTraces
) -> AddedFromTraces:
    """Its cases as they were shown, whatever has arrived since."""
    caller.require("evals:write", "traces:read")
    cases = previewed.preview or []
    ids = [case.id for case in cases]
    async with db.write() as tx:
        if isinstance(to, NewSet):
            await add_set(tx, caller, db.now(), to.model_copy(update={"cases": cases}), "Created from traces")
        else:
            ids = (await (await SetWriter.open(tx, caller, db.now(), to)).append(cases, _ADDED)).added_ids
    present = previewed.already_present + len(cases) - len(ids)
    return previewed.model_copy(
        update={"added": len(ids), "added_ids": ids, "already_present": present, "preview": None}
    )


def _authorise(caller: Caller, wanted: FromTraces) -> None:
    caller.require("evals:write", "traces:read")
    if wanted.failing_evaluator:
        caller.require("logs:read")
