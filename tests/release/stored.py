"""Reads everything that `showcase.fill` stored."""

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
    *(f"/api/v1/traces/{otlp.trace_id(n)}" for n in (1, 2)),
]


def answers(api, paths=_PATHS):
    return {path: ok(api.get(path)) for path in paths}
