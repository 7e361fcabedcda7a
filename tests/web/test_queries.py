"""A page asks the database a bounded number of times, however much it lists."""

import httpx2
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
    "/traces": 12,
    f"/traces/{otlp.trace_id(1)}": 12,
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
    api.record("b", scores(**dict.fromkeys(ids, 0)))


def count_queries(server, headers):
    async def count(db):
        asked, counts = [], {}
        for engine in (db.reader, db.writer):
            event.listen(engine.sync_engine, "before_cursor_execute", lambda *call: asked.append(call[2]))
        transport = httpx2.ASGITransport(create_app(db))
        async with httpx2.AsyncClient(transport=transport, base_url="http://test", headers=headers) as client:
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
