"""Classification evals: their definitions, and their results on runs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from evalshelf.contracts.base import Link, Page
from evalshelf.contracts.classification import (
    Cell,
    CellQuery,
    ConfusionMatrix,
    Definition,
    DefinitionPatch,
    DefinitionQuery,
    DefinitionRun,
    DefinitionRunQuery,
    NewDefinition,
    RunDefinition,
)
from evalshelf.contracts.errors import Conflict, Invalid, NotFound
from evalshelf.contracts.runs import RunScope, Trial
from evalshelf.formats.messages import find_messages
from evalshelf.rules.common.access import Caller
from evalshelf.rules.runs.incoming import IncomingScore, TrialKey
from evalshelf.rules.scoring import classification
from evalshelf.rules.traces.span_tree import SpanTree
from evalshelf.services.common import authorship, links
from evalshelf.services.runs import tallies
from evalshelf.services.runs.lookup import check_completed, find_run, resolve_run_id
from evalshelf.services.runs.trials import trials_with_keys
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.traces.lookup import load_trees
from evalshelf.store import definitions, trials
from evalshelf.store.database import Database, Tx
from evalshelf.store.definitions import StoredResult
from evalshelf.store.tables import DefinitionRow
from evalshelf.store.trials import FullTrial


async def listed(db: Database, caller: Caller, wanted: DefinitionQuery) -> Page[Definition]:
    caller.require("evals:read")
    async with db.read() as tx:
        rows = await definitions.by_id(tx, caller.dataset_id)
    found = [_definition(row) for row in rows.values() if wanted.agent in (None, row.agent)]
    return Page(count=len(found), results=wanted.cut(found))


async def get(db: Database, caller: Caller, eval_id: int) -> Definition:
    caller.require("evals:read")
    async with db.read() as tx:
        return _definition(await _find(tx, caller, eval_id))


async def warnings(db: Database, caller: Caller, eval_id: int, snapshot: str) -> list[str]:
    """Those that running it would give."""
    config = (await get(db, caller, eval_id)).config
    async with db.read() as tx:
        stored = (await find_run(tx, caller, db.now(), snapshot)).row
        cases = await tallies.replayed(tx, stored, await trials.facts(tx, stored))
    return classification.warnings(config, (version.case() for version in cases.values())) if cases else []


async def define(db: Database, caller: Caller, new: NewDefinition) -> Definition:
    caller.require("evals:write")
    async with db.write() as tx:
        await _check_name_is_free(tx, caller, new)
        return _definition(
            await definitions.add(tx, caller.dataset_id, new, authorship.stamp(caller, db.now()))
        )


async def change(db: Database, caller: Caller, eval_id: int, patch: DefinitionPatch) -> Definition:
    """Earlier results and scores stay as they were made."""
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        row = await _find(writer.tx, caller, eval_id)
        old = _definition(row)
        new = NewDefinition(
            agent=patch.agent or old.agent, name=patch.name or old.name, config=patch.config or old.config
        )
        await _check_name_is_free(writer.tx, caller, new, eval_id)
        before, after = ((config.prediction, config.ground_truth) for config in (old.config, new.config))
        return _definition(await definitions.change(writer.tx, eval_id, new, row.version + (before != after)))


async def delete(db: Database, caller: Caller, eval_id: int) -> None:
    """With its results. The scores that it gave stay."""
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        await definitions.delete(writer.tx, (await _find(writer.tx, caller, eval_id)).id)


async def run(db: Database, caller: Caller, eval_id: int, wanted: RunDefinition) -> DefinitionRun:
    caller.require("evals:read", "evals:write")
    async with RunWriter.open(db, caller) as writer:
        tx = writer.tx
        row = await _find(tx, caller, eval_id)
        definition, scope = _definition(row), RunScope(agent=row.agent)
        snapshot = (await find_run(tx, caller, db.now(), wanted.snapshot, scope)).row
        check_completed(snapshot, db.now(), "classified")
        if tallies.pin(snapshot) is None:
            raise Invalid.at(
                "snapshot", "did not replay a stored set, so its cases have no tags to be the truth"
            )
        found = await trials.of_cases(tx, snapshot, None)
        cases = await tallies.replayed(tx, snapshot, {trial.case_id for trial in found})
        traced = {t.trace_id for t in found if t.trace_id and t.traced and caller.may("traces:read")}
        trees = await load_trees(tx, caller.dataset_id, traced)
        members: dict[Cell, list[TrialKey]] = defaultdict(list)
        # Compare notes it when two runs were classified by different versions.
        scores, evaluator = [], "classification" + (f" v{row.version}" if row.version > 1 else "")
        for trial in found:
            case = cases[trial.case_id].case() if trial.case_id in cases else None
            said = _agent_messages(trial, trees.get(trial.trace_id or ""))
            cell, finding = classification.classify(definition.config, case, said)
            if not trial.rerun:
                members[cell].append(trial.key)
            # Released clients know three sources, and this is the one of the scores that the server gives.
            scores.append(IncomingScore(row.name, finding, trial.key, "judge", evaluator, trial.trace_id))
        await writer.record_evaluator(snapshot, row.name, scores)
        said = classification.warnings(definition.config, (version.case() for version in cases.values()))
        stamp = authorship.stamp(caller, db.now())
        return await _result(
            tx, caller, await definitions.add_result(tx, row, snapshot.id, members, said, stamp)
        )


async def history(db: Database, caller: Caller, wanted: DefinitionRunQuery) -> Page[DefinitionRun]:
    """Newest first."""
    caller.require("evals:read")
    async with db.read() as tx:
        run_id = await resolve_run_id(tx, caller, db.now(), wanted.snapshot, RunScope(agent=wanted.agent))
        wanted = wanted.model_copy(update={"snapshot": run_id})
        count, rows = await definitions.result_page(tx, caller.dataset_id, wanted)
        return Page(count=count, results=await _results(tx, caller, rows))


async def result(db: Database, caller: Caller, result_id: int) -> DefinitionRun:
    caller.require("evals:read")
    async with db.read() as tx:
        return await _result(tx, caller, result_id)


async def cell(db: Database, caller: Caller, result_id: int, wanted: CellQuery) -> Page[Trial]:
    caller.require("evals:read")
    async with db.read() as tx:
        stored = await find_run(tx, caller, db.now(), (await _result(tx, caller, result_id)).run_id)
        keys = await definitions.members(tx, result_id, wanted.cell)
        return Page(count=len(keys), results=await trials_with_keys(tx, caller, stored.row, wanted.cut(keys)))


async def _find(tx: Tx, caller: Caller, eval_id: int) -> DefinitionRow:
    if (row := (await definitions.by_id(tx, caller.dataset_id)).get(eval_id)) is None:
        raise NotFound(f"There is no definition with the id {eval_id}.")
    return row


async def _check_name_is_free(tx: Tx, caller: Caller, new: NewDefinition, own_id: int | None = None) -> None:
    for row in (await definitions.by_id(tx, caller.dataset_id)).values():
        if (row.agent, row.name) == (new.agent, new.name) and row.id != own_id:
            raise Conflict(f"{new.agent} has a definition named {new.name!r} already, with the id {row.id}.")


def _agent_messages(trial: FullTrial, tree: SpanTree | None) -> list[Any]:
    """Newest first: the output, which may be a whole chat, then what the trace shows."""
    if trial.agent_error:
        return []
    chat = [] if isinstance(trial.output, str) else find_messages(trial.output)
    texts = [message.text for message in reversed(chat) if message.role == "assistant"]
    return [*(texts or [trial.output]), *(tree.answers() if tree else [])]


async def _result(tx: Tx, caller: Caller, result_id: int) -> DefinitionRun:
    _, rows = await definitions.result_page(tx, caller.dataset_id, DefinitionRunQuery(), result_id)
    if not rows:
        raise NotFound(f"There is no definition run with the id {result_id}.")
    return (await _results(tx, caller, rows))[0]


async def _results(tx: Tx, caller: Caller, rows: Sequence[StoredResult]) -> list[DefinitionRun]:
    defined = await definitions.by_id(tx, caller.dataset_id) if rows else {}
    return [
        DefinitionRun(
            id=row.id,
            eval_id=row.definition_id,
            definition=_definition(defined[row.definition_id], row.config),
            run_id=run_id,
            version=version,
            confusion_matrix=(matrix := ConfusionMatrix.model_validate(row.counts)),
            metrics=classification.metrics(matrix),
            session_count=sum(row.counts.values()),
            error_count=row.counts.get("error", 0),
            warnings=row.warnings or [],
            links={"page": Link(href=links.page(caller, "/evals/classification", str(row.id)))},
            **authorship.shown(row),
        )
        for row, run_id, version in rows
    ]


def _definition(row: DefinitionRow, config: dict[str, Any] | None = None) -> Definition:
    fields = {"id": row.id, "agent": row.agent, "name": row.name, "config": config or row.config}
    return Definition.model_validate({**fields, **authorship.shown(row)})
