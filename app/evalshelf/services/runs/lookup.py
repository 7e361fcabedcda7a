"""Finds a run by its id or by an alias."""

from collections.abc import Sequence

from evalshelf.contracts.base import moment
from evalshelf.contracts.compare import RunPair
from evalshelf.contracts.errors import Conflict, Invalid, NotFound
from evalshelf.contracts.runs import LATEST, Run, RunScope, RunStatus, is_alias
from evalshelf.rules.common.access import Caller
from evalshelf.rules.costs.prices import Prices
from evalshelf.rules.costs.usage import unpacked
from evalshelf.services.common import authorship, links
from evalshelf.services.common.prices import prices_for
from evalshelf.services.runs.tallies import stored_totals
from evalshelf.services.sets.lookup import find_set_id
from evalshelf.store import runs
from evalshelf.store.database import Tx
from evalshelf.store.runs import StoredRun
from evalshelf.store.tables import RunRow

ANY = RunScope()


def run_status(run: RunRow, now: int) -> RunStatus:
    return "completed" if run.quiet_at is not None and run.quiet_at <= now else run.status


def check_completed(run: RunRow, now: int, to_be: str) -> None:
    if (status := run_status(run, now)) != "completed":
        raise Conflict(f"Only a completed run can be {to_be}, and this one is {status.replace('_', ' ')}.")


async def run_contracts(tx: Tx, caller: Caller, now: int, found: Sequence[StoredRun]) -> list[Run]:
    prices = await prices_for(tx, caller, (unpacked(stored.row.usage) for stored in found))
    return [_contract(caller, now, stored, prices) for stored in found]


async def run_contract(tx: Tx, caller: Caller, now: int, stored: StoredRun) -> Run:
    return (await run_contracts(tx, caller, now, [stored]))[0]


def _contract(caller: Caller, now: int, stored: StoredRun, prices: Prices) -> Run:
    row = stored.row
    return Run(
        run_id=row.run_id,
        agent=row.agent,
        version=row.version,
        set=row.set_name,
        set_revision=row.set_revision,
        set_exists=stored.set_exists,
        status=run_status(row, now),
        is_baseline=row.is_baseline,
        metadata=row.run_metadata,
        links=links.of_run(caller, row.run_id),
        **authorship.shown(row),
        **dict(stored_totals(row)),
        **prices.metered(unpacked(row.usage), moment(row.created_at), "trial"),
    )


async def find_run(
    tx: Tx, caller: Caller, now: int, reference: str, scope: RunScope = ANY, other: RunRow | None = None
) -> StoredRun:
    """`other` is the run that this one will be compared with."""
    run_id = await _resolve(tx, caller, now, reference, scope, other) if is_alias(reference) else reference
    found = await runs.named(tx, caller.dataset_id, run_id)
    if found is None:
        raise NotFound(f"There is no run {reference!r} in the dataset {caller.dataset}.")
    return found


async def resolve_run_id(
    tx: Tx, caller: Caller, now: int, reference: str | None, scope: RunScope
) -> str | None:
    """For a filter, which takes an alias too, and to which an unknown id is no error."""
    return (
        await _resolve(tx, caller, now, reference, scope, None)
        if reference and is_alias(reference)
        else reference
    )


async def find_pair(tx: Tx, caller: Caller, now: int, pair: RunPair) -> tuple[StoredRun, StoredRun]:
    if is_alias(pair.candidate) and not is_alias(pair.baseline):
        baseline = await find_run(tx, caller, now, pair.baseline)
        return baseline, await find_run(tx, caller, now, pair.candidate, other=baseline.row)
    candidate = await find_run(tx, caller, now, pair.candidate, pair)
    return await find_run(tx, caller, now, pair.baseline, other=candidate.row), candidate


async def _resolve(
    tx: Tx, caller: Caller, now: int, alias: str, scope: RunScope, other: RunRow | None
) -> str:
    if other:
        among = await runs.completed(tx, caller.dataset_id, now, other.agent, other.set_id, other.set_name)
        among = [run for run in among if run.id != other.id]
    else:
        of_set = await find_set_id(tx, caller, scope.set)
        among = await runs.completed(tx, caller.dataset_id, now, scope.agent, of_set, scope.set)
    if alias == "baseline":
        among = [run for run in among if run.is_baseline]
    elif alias.startswith(LATEST):
        among = [run for run in among if run.version == alias.removeprefix(LATEST)]
    if len({(run.agent, run.set_name) for run in among}) > 1:
        raise Invalid(f"{alias!r} fits runs of several agents or sets. Name one with 'agent' and 'set'.")
    if alias == "previous":
        among = (
            [r for r in among if (r.created_at, r.id) < (other.created_at, other.id)] if other else among[1:]
        )
    if not among:
        where = f" of {other.agent} on {other.set_name}, other than {other.run_id!r}," if other else ""
        raise NotFound(f"No completed run{where} fits {alias!r}.")
    return among[0].run_id
