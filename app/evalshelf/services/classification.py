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
    DefinitionQuery,
    DefinitionRun,
    DefinitionRunQuery,
    NewDefinition,
    RunDefinition,
)
from evalshelf.contracts.errors import Conflict, Invalid, NotFound
from evalshelf.contracts.runs import ResultRow, RunScope, Trial
from evalshelf.formats.messages import find_messages
from evalshelf.rules import classification
from evalshelf.rules.access import Caller
from evalshelf.rules.span_tree import SpanTree
from evalshelf.services import authorship, links, results, run_lookup, span_trees, tallies
from evalshelf.services.trials import with_keys
from evalshelf.store import accounts, definitions, trials
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import DefinitionRow
from evalshelf.store.trials import FullTrial


async def listed(db: Database, caller: Caller, wanted: DefinitionQuery) -> Page[Definition]:
    caller.require("evals:read")
    async with db.read() as tx:
        rows = await definitions.by_id(tx, caller.dataset_id)
    found = [_definition(row) for row in rows.values() if wanted.agent in (None, row.agent)]
    return Page(count=len(found), results=wanted.cut(found))


async def define(db: Database, caller: Caller, new: NewDefinition) -> Definition:
    caller.require("evals:write")
    async with db.write() as tx:
        for row in (await definitions.by_id(tx, caller.dataset_id)).values():
            if (row.agent, row.name) == (new.agent, new.name):
                raise Conflict(
                    f"{new.agent} has a definition named {new.name!r} already, with the id {row.id}."
                )
        values = {"dataset_id": caller.dataset_id, **new.model_dump(), **authorship.stamp(caller, db.now())}
        return _definition(await definitions.add(tx, values))


async def run(db: Database, caller: Caller, eval_id: int, wanted: RunDefinition) -> DefinitionRun:
    caller.require("evals:read", "evals:write")
    async with db.write() as tx:
        await accounts.lock_dataset(tx, caller.dataset_id)
        if (row := (await definitions.by_id(tx, caller.dataset_id)).get(eval_id)) is None:
            raise NotFound(f"There is no definition with the id {eval_id}.")
        definition, scope = _definition(row), RunScope(agent=row.agent)
        snapshot = (await run_lookup.find(tx, caller, db.now(), wanted.snapshot, scope)).row
        if tallies.pin(snapshot) is None:
            raise Invalid.at(
                "snapshot", "did not replay a stored set, so its cases have no tags to be the truth"
            )
        found = await trials.of_cases(tx, snapshot, None)
        cases = await tallies.replayed(tx, snapshot, {trial.case_id for trial in found})
        traced = {t.trace_id for t in found if t.trace_id and t.traced and caller.may("traces:read")}
        trees = await span_trees.load(tx, caller.dataset_id, traced)
        members: dict[Cell, list[tuple[str, int]]] = defaultdict(list)
        rows = []
        for trial in found:
            case = cases[trial.case_id].case() if trial.case_id in cases else None
            said = _agent_messages(trial, trees.get(trial.trace_id or ""))
            cell, finding = classification.classify(definition.config, case, said)
            members[cell].append((trial.case_id, trial.number))
            place = {"case_id": trial.case_id, "trial": trial.number, "trace_id": trial.trace_id}
            named = {"name": row.name, "evaluator": "classification"}
            rows.append(ResultRow.model_validate(place | named | finding._asdict()))
        await results.record(tx, caller, db.now(), snapshot, rows, source="judge")
        await tallies.rebuild(tx, snapshot)
        counts = {cell: len(keys) for cell, keys in members.items()}
        values = {"definition_id": eval_id, "run_pk": snapshot.id, "counts": counts, "members": members}
        return await _result(
            tx, caller, await definitions.add_result(tx, values | authorship.stamp(caller, db.now()))
        )


async def history(db: Database, caller: Caller, wanted: DefinitionRunQuery) -> Page[DefinitionRun]:
    """Newest first."""
    caller.require("evals:read")
    async with db.read() as tx:
        run_id = await run_lookup.id_of(tx, caller, db.now(), wanted.snapshot, RunScope(agent=wanted.agent))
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
        stored = await run_lookup.find(tx, caller, db.now(), (await _result(tx, caller, result_id)).run_id)
        keys = await definitions.members(tx, result_id, wanted.cell)
        return Page(count=len(keys), results=await with_keys(tx, caller, stored.row, wanted.cut(keys)))


def _agent_messages(trial: FullTrial, tree: SpanTree | None) -> list[Any]:
    """Newest first: the output, which may be a whole chat, then what the trace shows."""
    if trial.agent_error:
        return []
    chat = [] if isinstance(trial.output, str) else find_messages(trial.output)
    own = [message.text for message in reversed(chat) if message.role == "assistant"]
    return [*(own or [trial.output]), *(tree.answers() if tree else [])]


async def _result(tx: Tx, caller: Caller, result_id: int) -> DefinitionRun:
    _, rows = await definitions.result_page(tx, caller.dataset_id, DefinitionRunQuery(), result_id)
    if not rows:
        raise NotFound(f"There is no definition run with the id {result_id}.")
    return (await _results(tx, caller, rows))[0]


async def _results(tx: Tx, caller: Caller, rows: Sequence[Any]) -> list[DefinitionRun]:
    defined = await definitions.by_id(tx, caller.dataset_id) if rows else {}
    return [
        DefinitionRun(
            id=row.id,
            eval_id=row.definition_id,
            definition=_definition(defined[row.definition_id]),
            run_id=row.run_id,
            version=row.version,
            confusion_matrix=(matrix := ConfusionMatrix.model_validate(row.counts)),
            metrics=classification.metrics(matrix),
            session_count=sum(row.counts.values()),
            error_count=row.counts.get("error", 0),
            links={"page": Link(href=links.page(caller, "/evals/classification", str(row.id)))},
            **authorship.shown(row),
        )
        for row in rows
    ]


def _definition(row: DefinitionRow) -> Definition:
    own = {"id": row.id, "agent": row.agent, "name": row.name, "config": row.config}
    return Definition.model_validate(own | authorship.shown(row))
