"""A page asks the database a bounded number of times, however much it lists, on one connection at a time."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from sqlalchemy import event

from evalshelf.web.app import create_app
from tests.support import otlp
from tests.support.api import cases, scores

MOST = {
    "/evals/sets": 10,
    "/evals/sets/core": 25,
    "/evals/sets/core?tab=history": 25,
    "/evals/runs": 10,
    "/evals/runs/b": 30,
    "/evals/compare?baseline=a&candidate=b": 35,
    "/traces": 14,
    "/evals/evaluators": 20,
    "/evals/agents": 14,
    "/evals/agents/agent-1": 20,
    "/evals/alerts": 10,
    "/evals/monitors": 10,
    f"/traces/{otlp.trace_id(1)}": 14,
}


def fill(api, size):
    ids = [f"c{n}" for n in range(size)]
    for name in ("core", *ids):
        api.create(cases(*ids, tags=[name]), name=name)
        api.record(f"of-{name}", scores(c0=1), set=name)
    for n in range(1, size + 1):
        api.spans(otlp.agent(n, name=f"agent-{n}"), otlp.tool(1, n + 1, "look"))
        api.logs(otlp.score(n, 1.0, name=f"e{n}"))
    api.record("a", scores(**dict.fromkeys(ids, 1)))
    api.record("b", scores(**dict.fromkeys(ids, 1) | {ids[0]: 0}))


def in_process(db, headers):
    transport = httpx2.ASGITransport(create_app(db))
    return httpx2.AsyncClient(transport=transport, base_url="http://test", headers=headers)


def count_queries(server, headers):
    async def count(db):
        asked, counts = [], {}
        for engine in (db.reader, db.writer):
            event.listen(engine.sync_engine, "before_cursor_execute", lambda *call: asked.append(call[2]))
        async with in_process(db, headers) as client:
            for path in MOST:
                asked.clear()
                (await client.get(path)).raise_for_status()
                counts[path] = sum(not statement.startswith("BEGIN") for statement in asked)
        return counts

    return server.on_database(count)


def test_more_rows_take_no_more_queries(server, tenant):
    counts = []
    for size in (2, 20):
        api = tenant.api()
        api.headers["X-Dataset-ID"] = tenant.dataset(f"of-{size}")
        fill(api, size)
        counts.append(count_queries(server, api.headers))
    assert counts[0] == counts[1]
    assert {path: count for path, count in counts[1].items() if not 0 < count <= MOST[path]} == {}


@pytest.mark.both_databases
def test_64_set_pages_at_once_are_all_answered(api, tenant):
    fill(api, 2)
    together = threading.Barrier(64)

    def opened(client):
        together.wait()
        return client.get("/evals/sets/core", timeout=20).status_code

    with ThreadPoolExecutor(64) as pool:
        assert list(pool.map(opened, [tenant.client(api.key) for _ in range(64)])) == [200] * 64


def test_no_page_holds_two_connections(api, server):
    async def most_held(db):
        held = [0]
        for engine in (db.reader, db.writer):
            event.listen(engine.sync_engine, "checkout", lambda *_: held.append(held[-1] + 1))
            event.listen(engine.sync_engine, "checkin", lambda *_: held.append(held[-1] - 1))
        async with in_process(db, api.headers) as client:
            for path in MOST:
                (await client.get(path)).raise_for_status()
        return max(held)

    fill(api, 2)
    assert server.on_database(most_held) == 1
