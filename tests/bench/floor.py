"""The least that the work could cost: sqlite3 in this process, with no HTTP, validation or rules."""

import json
import sqlite3
import time
from contextlib import closing, contextmanager

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.bench import workload
from tests.bench.ours import result_rows


def measure(home, scale, samples):
    @contextmanager
    def timed(name):
        start = time.process_time()
        yield
        db.commit()
        samples.setdefault(name, []).append(time.process_time() - start)

    def add_cases(name, cases):
        body = json.dumps(cases)
        with timed(name):
            db.executemany(
                "INSERT INTO cases VALUES (?, ?)", [(c["id"], json.dumps(c)) for c in json.loads(body)]
            )

    n = int(2_000 * scale)
    with closing(sqlite3.connect(home / "floor.db")) as db:
        db.executescript("""
            PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;
            CREATE TABLE cases (id PRIMARY KEY, document);
            CREATE TABLE spans (trace, span, data, PRIMARY KEY (trace, span));
            CREATE TABLE scores (run, id, name, score, output, PRIMARY KEY (run, id, name));
        """)
        add_cases("create", workload.cases(5 * n))
        with timed("pull"):
            ",".join(row[0] for row in db.execute("SELECT document FROM cases ORDER BY rowid"))
        add_cases("append", workload.cases(100, start=5 * n))
        batches = workload.otlp_batches(n)
        with timed("ingest"):
            for batch in batches:
                spans = ExportTraceServiceRequest.FromString(batch).resource_spans[0].scope_spans[0].spans
                rows = [(span.trace_id, span.span_id, span.SerializeToString()) for span in spans]
                db.executemany("INSERT INTO spans VALUES (?, ?, ?)", rows)
                db.commit()
        for run in range(2):
            body = json.dumps(result_rows(workload.results(n, run)))
            with timed("record"):
                rows = [(run, r["case_id"], r["name"], r["score"], r.get("output")) for r in json.loads(body)]
                db.executemany("INSERT INTO scores VALUES (?, ?, ?, ?, ?)", rows)
        with timed("compare"):
            db.execute("SELECT run, id, name, score FROM scores").fetchall()
