"""Fills the demo dataset through the ordinary services."""

import random
from contextlib import suppress
from dataclasses import replace

from evalshelf.contracts.accounts import Named
from evalshelf.contracts.cases import AppendCases, BulkChange, Case, CasePatch
from evalshelf.contracts.errors import Conflict
from evalshelf.contracts.roles import DEFAULT, DEMO
from evalshelf.contracts.scores import NewScoreConfig
from evalshelf.contracts.sets import NewSet
from evalshelf.contracts.traces import FromTraces, Range
from evalshelf.demo import agent, conversations, watching
from evalshelf.demo.agent import IN_PRODUCTION, NAME, REQUESTS, TOPICS, VERSIONS, Request
from evalshelf.demo.telemetry import Exporter
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.windows import DAY, SECOND
from evalshelf.services.accounts import datasets, operator
from evalshelf.services.runs import evaluators, runs
from evalshelf.services.sets import cases, sets
from evalshelf.services.traces import from_traces, ingest
from evalshelf.store.database import Database

DATASET, SET, TRIALS = DEMO, "support-core", 5


async def fill_once(db: Database) -> str:
    """Returns the dataset's name. One that exists is left as it is."""
    admin = await operator.as_admin(db, DEFAULT)
    with suppress(Conflict):
        await datasets.create(db, admin, Named(name=DATASET))
        try:
            await _fill(db, await operator.as_admin(db, DEFAULT, DATASET, name="demo"))
        except BaseException:
            await datasets.delete(db, admin, DATASET)
            raise
    return DATASET


def _earlier(db: Database, days: float) -> Database:
    return replace(db, now=lambda: db.now() - int(days * DAY))


async def _fill(db: Database, caller: Caller) -> None:
    chance = random.Random(7)
    scale = NewScoreConfig(
        name="Tool coverage",
        description="The share of the expected tools that were called.",
        min_value=0,
        max_value=1,
        pass_threshold=0.9,
    )
    await evaluators.create_config(db, caller, scale)
    await _write_set(db, caller)
    for version, days in zip(VERSIONS, (12, 8, 4, 2, 0.1), strict=True):
        await _run(_earlier(db, days), caller, chance, version)
    await runs.approve(db, caller, f"nightly-{IN_PRODUCTION}")
    await _production(db, caller, chance)
    failures = NewSet(
        name="production-failures", agent=NAME, description="Live requests that failed Correctness"
    )
    wanted = FromTraces(
        range=Range(start="now-7d"),
        failing_evaluator="Correctness",
        sample=8,
        tags=["to-review"],
        skip_replays=True,
    )
    await sets.create(db, caller, failures)
    await from_traces.add(db, caller, failures.name, wanted)
    await conversations.fill(db, caller, chance)
    await watching.fill(db, caller, random.Random(3))


async def _write_set(db: Database, caller: Caller) -> None:
    written = [
        Case(
            id=request.case_id,
            input=request.question,
            expected_tools=list(request.topic.tools),
            reference=request.fill(request.topic.answer),
            tags=[request.topic.tag],
        )
        for request in REQUESTS
    ]
    first = NewSet(
        name=SET, agent=NAME, description="The requests that every release must handle", cases=written[:40]
    )
    await sets.create(_earlier(db, 16), caller, first)
    await cases.append(_earlier(db, 15), caller, SET, AppendCases(cases=written[40:]))
    money = BulkChange(ids=[case.id for case in written[:20:4]], add_tags=["duplicate-charge"])
    await cases.change_many(_earlier(db, 14), caller, SET, money)
    await cases.change(_earlier(db, 13), caller, SET, written[0].id, CasePatch(metadata={"priority": "high"}))


async def _run(db: Database, caller: Caller, chance: random.Random, version: str) -> None:
    exporter, run_id = Exporter(chance, version, "ci"), f"nightly-{version}"
    for index, request in enumerate(REQUESTS):
        for trial in range(TRIALS):
            placement = {"run_id": run_id, "set": SET, "case_id": request.case_id, "trial": trial}
            start = db.now() - (600 - index * TRIALS - trial) * SECOND
            exporter.attempt(request, agent.in_a_run(request, version, trial), start, placement)
    await ingest.receive_spans(db, caller, exporter.body(), "application/json")
    await runs.finish(db, caller, run_id)


async def _production(db: Database, caller: Caller, chance: random.Random) -> None:
    exporter = Exporter(chance, IN_PRODUCTION, "production")
    for number in range(180):
        request = Request(chance.choice(TOPICS), 50 + number)
        start = db.now() - 60 * SECOND - int((number / 180) ** 1.5 * 10 * DAY)
        exporter.attempt(request, agent.in_production(request, chance), start, {})
    await ingest.receive_spans(db, caller, exporter.body(), "application/json")
