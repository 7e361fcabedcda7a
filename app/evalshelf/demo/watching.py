"""The demo's second agent: its monitor, a release that cuts answers off, the alert, and a set from that."""

import json
import random
from dataclasses import replace

from evalshelf.contracts.alerts import AlertQuery
from evalshelf.contracts.calls import ToolCall
from evalshelf.contracts.case_checks import CaseCheck
from evalshelf.contracts.monitors import NewMonitor
from evalshelf.contracts.sets import NewSet
from evalshelf.contracts.traces import FromTraces
from evalshelf.demo.telemetry import Exporter, Turn
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.windows import DAY, HOUR, SECOND
from evalshelf.services.traces import from_traces, ingest
from evalshelf.services.watching import alerts, monitors, scoring, settling
from evalshelf.store.database import Database

NAME, SET = "returns-desk", "returns-cut-off"
# Each version, from and until so many days ago, with its traces and the share of answers that are cut off.
_RELEASES = (("v3.0", 14, 2, 240, 0.03), ("v3.1-small", 2, 0.1, 60, 0.4))
_ITEMS = ("boots", "jacket", "tent", "rucksack", "stove", "gloves")
_REASONS = ("too small", "the wrong colour", "torn at a seam", "not as pictured")


async def fill(db: Database, caller: Caller, chance: random.Random) -> None:
    """It does the worker's part too, so that all is there on the first page."""
    now = db.now()

    def at(time: int) -> Database:
        return replace(db, now=lambda: time)

    wanted = NewMonitor(name="Valid JSON", agent=NAME, check="json", sample=1)
    monitor = await monitors.create(at(now - 15 * DAY), caller, wanted)
    for version, first, last, count, cut_off in _RELEASES:
        exporter = Exporter(chance, version, "production", NAME)
        for number in range(count):
            start = now - int((first + (last - first) * number / count) * DAY)
            exporter.trace(_turn(chance, cut_off), start, {})
        await ingest.receive_spans(at(now - 2 * HOUR), caller, exporter.body(), "application/json")
    await settling.settle(db, caller, quiet=0)
    await scoring.work(db, monitor.id, lease=60 * SECOND)
    await settling.settle(db, caller, quiet=0)
    for alert in (await alerts.page(db, caller, AlertQuery(agent=NAME, evaluator=monitor.name))).results:
        await _make_set(db, caller, (await alerts.get(db, caller, alert.id)).trace_ids[-8:])


def _turn(chance: random.Random, cut_off: float) -> Turn:
    item, reason, order = chance.choice(_ITEMS), chance.choice(_REASONS), str(chance.randrange(7000, 9000))
    question = f"I want to return the {item} in order {order}: {reason}."
    calls = [ToolCall("lookup_order", {"order_id": order}), ToolCall("create_label", {"order_id": order})]
    if chance.random() < 0.01:
        return Turn(question, calls[:1], None)
    answer = json.dumps(
        {"order_id": order, "item": item, "accepted": True, "note": f"Label sent. Reason: {reason}."}
    )
    return Turn(question, calls, answer[: chance.randrange(40, 80)] if chance.random() < cut_off else answer)


async def _make_set(db: Database, caller: Caller, trace_ids: list[str]) -> None:
    found = await from_traces.preview_new_set(db, caller, NAME, FromTraces(trace_ids=trace_ids))
    is_whole = CaseCheck(type="json_schema", value={"type": "object", "required": ["accepted"]})
    found.preview = [case.model_copy(update={"checks": [is_whole]}) for case in found.preview or []]
    new = NewSet(name=SET, agent=NAME, description="The first traces that failed in the alert on Valid JSON")
    await from_traces.add_previewed(db, caller, new, found)
