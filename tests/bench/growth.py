"""Fills a server through its API, and times its pages: 1,000 sets, 1 million spans, 10 million scores."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.bench import inputs, workload
from tests.bench.harness import seconds
from tests.bench.ours import Evalshelf, result_rows
from tests.support import otlp
from tests.support.api import EVALS, SETS, jsonl
from tests.support.waiting import until

_SCORES, _PAIR = f"{EVALS}/scores", "baseline=big-0&candidate=big-1"
_TRACE_FILTERS = (
    *(
        "agent=support-triage",
        "origin=replay",
        "origin=any",
        "errors=true",
        "from=2026-01-02",
        "session_id=s",
    ),
    *("tool=issue_refund", "failed_tool=issue_refund", "model=gpt-4o-mini", "min_duration_ms=500"),
    *(
        "sort=duration",
        "sort=tokens",
        "failing_evaluator=Tone",
        "failing_evaluator=Tone&agent=support-triage",
    ),
    "page=2000",
)
_SCORE_FILTERS = (
    *("", "name=Tone", "name=Safety", "source=human", "user_email=a@example.com", "case_id=case-00007"),
    *("run_id=big-1", f"trace_id={workload.trace_id(7).hex()}", "page=100"),
)
# Each row of the table has its target in milliseconds, and gives the slowest of its paths.
PAGES = {
    "The set list, and its filters": (
        100,
        ["/evals/sets", "/evals/sets?name=9", "/evals/sets?agent=support-triage"],
    ),
    "A set's page, of 10,000 cases": (100, ["/evals/sets/big", "/evals/sets/big?page=200"]),
    "Its filters": (
        100,
        [f"/evals/sets/big?{one}" for one in ("tag=refunds", "source=upload", "result=fail")],
    ),
    "Its search": (300, ["/evals/sets/big?q=nowhere", "/evals/sets/big?q=refund"]),
    "Runs, and their filters": (
        100,
        [f"/evals/runs?{one}" for one in ("", "set=big", "version=x", "name=7-7")],
    ),
    "A run's page, of 10,000 cases, and its filters": (
        100,
        [
            f"/evals/runs/big-1?{one}"
            for one in ("", "show=failed", "show=agent_errors", "show=evaluator_errors", "q=777")
        ],
    ),
    "The traces list": (100, ["/traces"]),
    "Its filters and orders": (100, [f"/traces?{one}" for one in _TRACE_FILTERS]),
    "Its search for text": (300, ["/traces?q=nowhere", "/traces?q=refund", "/traces?q=late+late+late+late"]),
    "A trace": (100, [f"/traces/{workload.trace_id(7).hex()}"]),
    "Scores from the API, and their filters": (100, [f"{_SCORES}?{one}" for one in _SCORE_FILTERS]),
    "Evaluators": (100, ["/evals/evaluators", "/evals/evaluators?agent=support-triage"]),
    "Agents, monitors, alerts, jobs and classification": (
        100,
        [f"/evals/{page}" for page in ("agents", "monitors", "alerts", "jobs", "classification")],
    ),
    "An agent's page, over a year": (100, [f"/evals/agents/{workload.AGENT}?days=366"]),
    "Compare of two 10,000-case runs, the page": (1000, [f"/evals/compare?{_PAIR}"]),
    "The same from the API, without causes": (1000, [f"{EVALS}/compare?{_PAIR}&causes=false"]),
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


def time_pages(server):
    print("| Page | Median of 9, ms | Target |\n| --- | --- | --- |")
    for title, (target, paths) in PAGES.items():
        medians = []
        for path in paths:
            taken = [seconds(lambda path: server.http.get(path).raise_for_status(), path) for _ in range(9)]
            medians.append(statistics.median(taken) * 1000)
            print(f"{medians[-1]:7.0f} {path}", file=sys.stderr)
        verdict = "met" if max(medians) <= target else "**missed**"
        print(f"| {title} | {max(medians):.0f} | {target}, {verdict} |")


def grow(venv, home, args):
    began = time.perf_counter()
    # Making its key opens the database, and so upgrades one that an earlier release has filled.
    with Evalshelf(venv, home, args.port, args.database) as server:
        print(f"Ready after {time.perf_counter() - began:.0f} s", flush=True)
        if not server.get(SETS)["items"]:
            fill(server, args.scale)
        until(lambda: has_settled(server), seconds=3600, every=5)
        print(f"Counted after {time.perf_counter() - began:.0f} s")
        if not args.database:
            print(f"{sum(file.stat().st_size for file in home.glob('*.db*')) / 2**30:.1f} GiB on disk\n")
        time_pages(server)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evalshelf", type=Path, default=Path(sys.prefix), help="its virtual environment")
    parser.add_argument("--keep", type=Path, help="a folder for the database, which later runs reuse")
    parser.add_argument(
        "--database", help="the URL of a PostgreSQL database, empty or filled by an earlier run"
    )
    parser.add_argument("--only", choices=["pages", "inputs"])
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--port", type=int, default=16000)
    args = parser.parse_args()
    venv = args.evalshelf.absolute()
    if args.only != "inputs":
        with tempfile.TemporaryDirectory() as temporary:
            (home := (args.keep or Path(temporary)).absolute()).mkdir(exist_ok=True)
            grow(venv, home, args)
    if args.only != "pages":
        inputs.time_large(venv, args.port)
        inputs.time_refusals(venv, args.port)


main()
