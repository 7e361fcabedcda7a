"""Reads everything that `filling.fill` stored."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support import otlp
from tests.support.api import EVALS, SETS, ok

FOLDER = Path(__file__).parent / "recorded"
KEY = "es_example"
_PATHS = [
    SETS,
    *(f"{SETS}/core{rest}" for rest in ("", "?revision=1", "/revisions", "/cases?status=ARCHIVED")),
    *(f"{EVALS}/{name}" for name in ("runs", "scores", "score-configs", "rubrics", "jobs", "endpoints")),
    *(f"{EVALS}/{name}" for name in ("definitions", "definition-runs", "runs/r/agreement")),
    *(f"{EVALS}/runs/{run}/trials" for run in ("a", "b", "r", "of-deleted")),
    f"{EVALS}/compare?baseline=a&candidate=b",
    *(f"/api/v1/traces/{otlp.trace_id(n)}" for n in (1, 2, 900, 901)),
    *(f"{EVALS}/{name}" for name in ("alerts", "prices", "rubrics/versions?name=ok", "runs/priced/trials")),
]


def answers(api, paths=_PATHS):
    return {path: ok(api.get(path)) for path in paths}


def row_counts(file):
    with closing(sqlite3.connect(file)) as db:
        names = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        names.remove("sqlite_sequence")
        return {name: db.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for name in names}
