"""Fills a server through its API, and times its pages: 1,000 sets, 1 million spans, 10 million scores."""

import argparse
import json
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench import workload
from tests.bench.ours import Evalshelf, result_rows
from tests.support import otlp
from tests.support.api import EVALS, SETS, jsonl
from tests.support.memory import peak_mib
from tests.support.oversized import OVERSIZED
from tests.support.waiting import until

PAGES = {
    "The set list": "/evals/sets",
    "A set's page, of 10,000 cases": "/evals/sets/big",
    "Runs": "/evals/runs",
    "The traces list": "/traces",
    "Evaluators": "/evals/evaluators",
    "An agent's page, over a year": f"/evals/agents/{workload.AGENT}?days=366",
    "Compare of two 10,000-case runs, the page": "/evals/compare?baseline=big-0&candidate=big-1",
    "The same from the API, without causes": f"{EVALS}/compare?baseline=big-0&candidate=big-1&causes=false",
    "A run's page, of 10,000 cases": "/evals/runs/big-1",
    "Traces that called a tool": "/traces?tool=issue_refund",
    "Traces, the slowest first": "/traces?sort=duration",
    "Traces that fail an evaluator": "/traces?failing_evaluator=Tone",
    "Traces that hold a rare text": "/traces?q=nowhere",
}


def results(n, run):
    return jsonl(result_rows(workload.results(n, run)))


def fill(server, scale):
    """Each set has 300 cases and 10 runs of 900 scores. Each trace has 5 spans and 5 scores."""
    cases, bodies = workload.cases(300), [results(300, run) for run in range(10)]
    for number in range(int(1_000 * scale)):
        server.create(f"set-{number}", cases)
        for run, body in enumerate(bodies):
            server.record(f"set-{number}", f"run-{number}-{run}", body)
        print(f"\rset {number}", end="", file=sys.stderr)
    names = [*workload.EVALUATORS, "Safety", "Length"]
    for start in range(0, int(200_000 * scale), 1_000):
        for batch in workload.otlp_batches(1_000, start):
            server.export(batch).raise_for_status()
        records = [
            otlp.score(0, float((i + n) % 7 > 0), name=name, age=i) | {"traceId": workload.trace_id(i).hex()}
            for i in range(start, start + 1_000)
            for n, name in enumerate(names)
        ]
        server.post("/v1/logs", {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]})
        print(f"\rtrace {start}", end="", file=sys.stderr)
    server.create("big", workload.cases(10_000))
    for run in range(2):
        server.record("big", f"big-{run}", results(10_000, run))


def has_settled(server):
    """Whether the worker has counted every trace, and stopped finding scores."""
    path, query = f"{EVALS}/agents/{workload.AGENT}", {"days": 366, "verdicts": False}
    before = server.get(path, **query)
    time.sleep(5)
    return not before["uncounted"] and before == server.get(path, **query)


def seconds(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def time_pages(server):
    print("| Page | Median of 9, ms |\n| --- | --- |")
    for title, path in PAGES.items():
        taken = [seconds(lambda path: server.http.get(path).raise_for_status(), path) for _ in range(9)]
        print(f"| {title} | {statistics.median(taken) * 1000:.0f} |")


def time_beside(server, action):
    """How long `action` takes, and the waits of the set list, asked for again and again meanwhile."""
    done, waits = threading.Event(), []

    def ask():
        while not done.wait(0.02):
            waits.append(seconds(lambda: server.http.get("/evals/sets").raise_for_status()))

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask)
        try:
            taken = seconds(action)
        finally:
            done.set()
        asking.result()
    return taken, max(waits, default=0)


def large_inputs(server, share):
    """A request of each kind, at this share of what the limits allow."""
    n = int(10_000 * share)
    long = [case | {"reference": case["reference"] * 14} for case in workload.cases(n)]
    table = "id,input,reference\n" + "".join(f"{c['id']},{c['input']},{c['reference']}\n" for c in long)
    rows = [row | {"trial": trial} for trial in range(3) for row in result_rows(workload.results(n, 0))]
    spans = b"".join(workload.otlp_batches(int(7_500 * share)))
    as_json, scores = json.dumps({"name": "json", "agent": "a", "cases": long}), jsonl(rows)
    return {
        "Create a set": (as_json, lambda: server.http.post(SETS, content=as_json)),
        "Upload a CSV": (table, lambda: server.http.post(f"{SETS}/s/cases/upload", files={"file": table})),
        "Record a run": (scores, lambda: server.record("s", "r", scores)),
        "Ingest spans": (spans, lambda: server.export(spans)),
    }


def time_large_inputs(venv, port):
    print("\n| Request | MiB | Seconds | Peak MiB | Longest wait of others, ms |\n" + "| --- " * 5 + "|")
    for title in large_inputs(None, 0):
        for share in (0.1, 1):
            with tempfile.TemporaryDirectory() as home, Evalshelf(venv, Path(home), port) as server:
                server.create("s", [])
                server.http.get("/evals/sets")
                body, send = large_inputs(server, share)[title]
                taken, waited = time_beside(server, lambda send=send: send().raise_for_status())
                figures = f"{len(body) / 2**20:.1f} | {taken:.2f} | {peak_mib(server.process):.0f}"
                print(f"| {title} | {figures} | {waited * 1000:.0f} |")


def time_refusals(venv, port):
    print("\n| Past the limit on | Refused in, s |\n| --- | --- |")
    with tempfile.TemporaryDirectory() as home, Evalshelf(venv, Path(home), port) as server:
        server.create("core", [])
        for title, (_, request) in OVERSIZED.items():
            print(f"| {title} | {seconds(lambda sent: server.http.post(**sent), request()):.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evalshelf", type=Path, default=Path(sys.prefix), help="its virtual environment")
    parser.add_argument("--keep", type=Path, help="a folder for the database, which later runs reuse")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--port", type=int, default=16000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        home = (args.keep or Path(temporary)).absolute()
        home.mkdir(exist_ok=True)
        with Evalshelf(args.evalshelf.absolute(), home, args.port) as server:
            if not server.get(SETS)["items"]:
                fill(server, args.scale)
            until(lambda: has_settled(server), seconds=1800, every=5)
            print(f"\n{sum(file.stat().st_size for file in home.glob('*.db*')) / 2**30:.1f} GiB on disk\n")
            time_pages(server)
    time_large_inputs(args.evalshelf.absolute(), args.port)
    time_refusals(args.evalshelf.absolute(), args.port)


main()
