"""Times large requests and those past a limit, each with what it makes others wait."""

import json
import statistics
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tests.bench import workload
from tests.bench.harness import seconds
from tests.bench.ours import Evalshelf, result_rows
from tests.support import chats, otlp
from tests.support.api import EVALS, SETS, jsonl
from tests.support.memory import peak_mib
from tests.support.oversized import OVERSIZED, wide_results


@contextmanager
def fresh(venv, port):
    with tempfile.TemporaryDirectory() as home, Evalshelf(venv, Path(home), port) as server:
        server.create("core", [])
        server.http.get("/evals/sets")
        yield server


def time_beside(server, action):
    """How long `action` takes, and the longest wait for the health check and the set list meanwhile."""
    done, waits = threading.Event(), []

    def ask():
        while not done.wait(0.02):
            for path in ("/healthz", "/evals/sets"):
                waits.append(seconds(lambda path: server.http.get(path).raise_for_status(), path))

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask)
        try:
            taken = seconds(action)
        finally:
            done.set()
        asking.result()
    return taken, max(waits, default=0)


def _as_json(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})


def _send(server, body):
    server.http.post(
        "/v1/traces", content=body, headers={"Content-Type": "application/json"}
    ).raise_for_status()


def _download(server, path):
    with server.http.stream("GET", path) as answer:
        assert sum(map(len, answer.raise_for_status().iter_raw()))


def sets(server):
    long = [case | {"reference": case["reference"] * 14} for case in workload.cases(10_000)]
    body = json.dumps({"name": "json", "agent": "a", "cases": long})
    yield "Create a set, of 30 MiB", lambda: server.http.post(SETS, content=body).raise_for_status()
    table = "id,input,reference\n" + "".join(f"{c['id']},{c['input']},{c['reference']}\n" for c in long)
    upload = {"url": f"{SETS}/core/cases/upload", "files": {"file": table}}
    yield "Upload the same as CSV", lambda: server.http.post(**upload).raise_for_status()


def runs(server):
    body = jsonl(row | {"trial": n} for n in range(3) for row in result_rows(workload.results(10_000, 0)))
    yield "Record 90,000 rows", lambda: server.record("core", "long", body)
    target = {"agent": "a", "version": "1", "set": "unstored", "run_id": "wide"}
    wide = {"params": target, "content": wide_results(10_000, 50), "headers": {"Content-Type": "text/csv"}}
    yield "Record 500,000 scores", lambda: server.http.post(f"{EVALS}/results", **wide).raise_for_status()
    yield "Export them", lambda: _download(server, f"{EVALS}/runs/wide/export")


def compares(server):
    for run, start in ((run, start) for run in range(2) for start in range(0, 3_000, 250)):
        said = {"name": "ok", "output": f"Run {run}. " * 14_000}
        rows = [said | {"case_id": f"c{n}", "score": int(n % 10 >= run)} for n in range(start, start + 250)]
        server.record("unstored", f"r{run}", jsonl(rows))

    def compare(_=None):
        server.get(f"{EVALS}/compare", baseline="r0", candidate="r1")

    yield "Compare 3,000 cases with outputs of 100 KB, with causes", compare
    with ThreadPoolExecutor(12) as pool:
        yield "12 of those at once", lambda: list(pool.map(compare, range(12)))


def traces(server):
    spans = b"".join(workload.otlp_batches(7_500))
    yield "Ingest 37,500 spans, of 21 MiB", lambda: server.export(spans).raise_for_status()
    messages = chats.said(200, words=160)
    chat = _as_json(*(chats.call(1, turn, messages) for turn in range(200)), otlp.agent(1, None, None))
    yield f"Ingest a chat of 200 turns, of {len(chat) / 2**20:.0f} MiB", lambda: _send(server, chat)
    yield "Its page", lambda: _download(server, f"/traces/{otlp.trace_id(1)}")
    yield "All of it from the API", lambda: _download(server, f"/api/v1/traces/{otlp.trace_id(1)}")


def time_large(venv, port):
    print("\n| Request | Seconds | More memory, MiB | Longest wait of others, ms |\n" + "| --- " * 4 + "|")
    for requests in (sets, runs, compares, traces):
        with fresh(venv, port) as server:
            for title, send in requests(server):
                # So that memory which an earlier request has freed does not hide this one's.
                server.stop()
                server.start()
                server.http.get("/evals/sets")
                before = peak_mib(server.process, reset=True)
                taken, waited = time_beside(server, send)
                more = peak_mib(server.process) - before
                print(f"| {title} | {taken:.2f} | {more:.0f} | {waited * 1000:.0f} |")
    with fresh(venv, port) as server:
        print("\n| One late span for a trace of | Median of 15, ms |\n| --- | --- |")
        for size in (5, 5_000):
            _send(
                server, _as_json(otlp.agent(size), *(otlp.tool(size, n, "look") for n in range(2, size + 1)))
            )
            late = (_as_json(otlp.tool(size, size + n, "late")) for n in range(1, 16))
            taken = statistics.median(seconds(_send, server, one) for one in late)
            print(f"| {size:,} spans | {taken * 1000:.1f} |")


def time_refusals(venv, port):
    print("\n| Past the limit on | Refused in, s | Longest wait of others, ms |\n| --- | --- | --- |")
    with fresh(venv, port) as server:
        for title, (_, request) in OVERSIZED.items():
            sent = request()
            taken, waited = time_beside(server, lambda sent=sent: server.http.post(**sent))
            print(f"| {title} | {taken:.2f} | {waited * 1000:.0f} |")
