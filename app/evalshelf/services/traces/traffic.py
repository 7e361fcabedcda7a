"""Keeps the daily totals of production traces."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from evalshelf.formats.conventions.reading import name_in
from evalshelf.rules.common.windows import DAY
from evalshelf.rules.common.wording import shorten
from evalshelf.rules.costs.usage import unpacked
from evalshelf.rules.traces.traffic import Slot, Visit, visit_in
from evalshelf.store import spans, trace_days, unsettled
from evalshelf.store.database import Tx
from evalshelf.store.unsettled import Outline

# PostgreSQL limits the size of a key.
_NAME_LENGTH = 100


async def visits(tx: Tx, dataset_id: int, rows: Sequence[Outline]) -> dict[str, Visit]:
    """Of those that have an agent span, or one that stands in for it."""
    heads = await unsettled.heads(tx, dataset_id, [row.trace_id for row in rows if row.agent])
    stated = {
        one.digest: name_in(one.resource | one.scope, "gen_ai.agent.version", "service.version")
        for one in await spans.origins_of(tx, dataset_id, {digest for _, digest in heads.values()})
    }
    found = {}
    for row in rows:
        if head := heads.get(row.trace_id):
            names = (shorten(name or "", _NAME_LENGTH) for name in (head[0] or stated[head[1]], row.model))
            slot = Slot(row.agent or "", row.start_at // DAY, *names)
            crashed, took = bool(row.crashed), row.end_at - row.start_at
            found[row.trace_id] = Visit.of(slot, crashed, took, unpacked(row.usage))
    return found


async def change(tx: Tx, dataset_id: int, added: Iterable[Visit], removed: Iterable[Visit]) -> None:
    """Under the dataset's lock."""
    by_slot: dict[Slot, tuple[list[Visit], list[Visit]]] = defaultdict(lambda: ([], []))
    for side, listed in enumerate((added, removed)):
        for visit in listed:
            by_slot[visit.slot][side].append(visit)
    totals = await trace_days.of_slots(tx, dataset_id, by_slot)
    for slot, total in totals.items():
        total.change(*by_slot[slot])
    await trace_days.put(tx, dataset_id, totals)


async def take_out(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> None:
    await change(tx, dataset_id, (), map(visit_in, await unsettled.visits(tx, dataset_id, trace_ids)))
