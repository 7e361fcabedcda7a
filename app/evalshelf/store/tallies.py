"""The tallies of a run's cases, and the run's sums."""

from collections.abc import Collection, Mapping

import msgspec
from sqlalchemy import select

from evalshelf.rules.costs.usage import packed, unpacked
from evalshelf.rules.runs.sums import CaseUsage, RunSums
from evalshelf.rules.runs.tally import CaseTally
from evalshelf.store import bulk, sql
from evalshelf.store.database import Tx
from evalshelf.store.engines import to_json
from evalshelf.store.prepared import Query, given
from evalshelf.store.runs import runs
from evalshelf.store.tables import CaseTallyRow, CaseUsageRow, RunTallyRow, table

case_tallies, case_usages, run_tallies = table(CaseTallyRow), table(CaseUsageRow), table(RunTallyRow)
_CASES, _SUMS = msgspec.json.Decoder(list[CaseTally]), msgspec.json.Decoder(RunSums)
_PACKED = Query(
    select(case_tallies.c.case_id, case_tallies.c.packed).filter_by(run_pk=given("run_pk")),
    case_tallies.c.case_id,
)
_OF_RUN = Query(select(run_tallies.c.sums).filter_by(run_pk=given("run_pk")))


async def of_cases(tx: Tx, run_pk: int, case_ids: Collection[str] | None = None) -> dict[str, CaseTally]:
    """Cases with the same results share one tally."""
    texts = dict(await _PACKED.tuples(tx, case_ids, run_pk=run_pk))
    # In order, so that going through the cases goes through memory in order too.
    distinct = dict.fromkeys(texts.values())
    read = dict(zip(distinct, _CASES.decode(f"[{','.join(distinct)}]"), strict=True))
    return {case_id: read[text] for case_id, text in texts.items()}


async def put_cases(tx: Tx, run_pk: int, cases: Mapping[str, CaseTally]) -> None:
    texts = {key: to_json(case) for key, case in {id(case): case for case in cases.values()}.items()}
    rows = [(run_pk, case_id, texts[id(case)], case.trials) for case_id, case in cases.items()]
    await bulk.write(tx, sql.replacing(tx, case_tallies), ("run_pk", "case_id", "packed", "trials"), rows)


async def usage_of(tx: Tx, run_pk: int, case_ids: Collection[str] | None) -> dict[str, CaseUsage]:
    c = case_usages.c
    query = select(c.case_id, c.usage, c.trials).where(c.run_pk == run_pk)
    rows = await sql.tuples_in(tx, query, c.case_id, case_ids)
    return {case_id: CaseUsage(unpacked(usage), trials) for case_id, usage, trials in rows}


async def put_usage(tx: Tx, run_pk: int, cases: Mapping[str, CaseUsage], gone: Collection[str]) -> None:
    c = case_usages.c
    if gone:
        await tx.execute(case_usages.delete().where(c.run_pk == run_pk, sql.among(tx, c.case_id, gone)))
    rows = [(run_pk, case_id, packed(case.usage), case.trials) for case_id, case in cases.items()]
    await bulk.write(tx, sql.replacing(tx, case_usages), ("run_pk", "case_id", "usage", "trials"), rows)


async def uneven(tx: Tx, run_pk: int, usual: int, limit: int) -> tuple[tuple[str, int], ...]:
    """The first cases with another number of trials, and that number."""
    c = case_tallies.c
    query = select(c.case_id, c.trials).where(c.run_pk == run_pk, c.trials.not_in([0, usual]))
    return tuple(
        (row.case_id, row.trials) for row in await sql.every(tx, query.order_by(c.case_id).limit(limit))
    )


async def sums(tx: Tx, run_pk: int) -> RunSums:
    [text] = await _OF_RUN.first(tx, run_pk=run_pk)
    return _SUMS.decode(text)


async def put_sums(tx: Tx, run_pk: int, added_up: RunSums) -> None:
    await tx.execute(sql.replacing(tx, run_tallies), {"run_pk": run_pk, "sums": to_json(added_up)})


async def uncounted(tx: Tx, among: Collection[int] | None = None) -> dict[int, int]:
    """The runs that a migration has left without sums, with their datasets."""
    query = (
        select(runs.c.id, runs.c.dataset_id)
        .outerjoin(run_tallies)
        .where(run_tallies.c.sums.is_(None))
        .order_by(runs.c.id)
    )
    return dict(
        await sql.tuples(tx, query if among is None else query.where(sql.among(tx, runs.c.id, among)))
    )
