"""Runs, and comparing them. Where a run is asked for, an alias needs `agent` and `set` to be unambiguous."""

import os
from collections.abc import Iterable, Mapping, Sequence
from types import NoneType
from typing import Any

from evalshelf.client.request import FileSource, Request, as_json, given, path, read_file
from evalshelf.client.transport import every_page, operation
from evalshelf.contracts.base import Items, Page
from evalshelf.contracts.compare import CaseDetail, Comparison, Kind, Problem
from evalshelf.contracts.jobs import RunDetail
from evalshelf.contracts.runs import ResultRow, Run, Trial, new_run_id
from evalshelf.contracts.sets import EvalSet


class RunOperations:
    @operation
    def upload_eval_results(
        self,
        results: FileSource | Iterable[ResultRow | Mapping[str, Any]],
        *,
        agent: str,
        version: str,
        set: str,
        run_id: str | None = None,
        set_revision: int | None = None,
        partial: bool = False,
    ) -> Request[Run]:
        """Takes a file or rows. With `partial`, the run stays open for more."""
        source: Any = results
        is_named = isinstance(source, tuple) and len(source) == 2 and isinstance(source[1], bytes)
        if not is_named and not isinstance(source, str | os.PathLike):
            source = "results.jsonl", b"\n".join(map(as_json, source))
        # The id is chosen here, because the same file under the same id is safe to send again.
        query = given(agent=agent, version=version, set=set, run_id=run_id or new_run_id())
        query |= given(set_revision=set_revision, partial=partial)
        return Request("POST", "evals/results", Run, query, file=read_file(source), repeatable=True)

    @operation
    def list_eval_runs(
        self,
        *,
        agent: str | None = None,
        set: str | None = None,
        version: str | None = None,
        name: str | None = None,
        user_email: str | None = None,
        page: int = 1,
        limit: int = 50,
    ) -> Request[Page[Run]]:
        """Newest first. `name` is any part of the run id."""
        query = given(agent=agent, set=set, version=version, name=name, user_email=user_email)
        return Request("GET", "evals/runs", Page[Run], query | given(page=page, limit=limit))

    iter_eval_runs = every_page(list_eval_runs)

    @operation
    def get_eval_run(
        self, run_id: str, *, agent: str | None = None, set: str | None = None
    ) -> Request[RunDetail]:
        return Request("GET", path("evals", "runs", run_id), RunDetail, given(agent=agent, set=set))

    @operation
    def list_run_problems(self, run_id: str) -> Request[Items[Problem]]:
        """Those that need no baseline."""
        return Request("GET", path("evals", "runs", run_id, "problems"), Items[Problem])

    @operation
    def list_trials(
        self,
        run_id: str,
        *,
        case_id: str | None = None,
        show: str | None = None,
        page: int = 1,
        limit: int = 50,
    ) -> Request[Page[Trial]]:
        """`show` is `failed`, `agent_errors` or `evaluator_errors`."""
        query = given(case_id=case_id, show=show, page=page, limit=limit)
        return Request("GET", path("evals", "runs", run_id, "trials"), Page[Trial], query)

    iter_trials = every_page(list_trials)

    @operation
    def export_eval_run(
        self, run_id: str, *, agent: str | None = None, set: str | None = None
    ) -> Request[bytes]:
        """As CSV."""
        return Request("GET", path("evals", "runs", run_id, "export"), bytes, given(agent=agent, set=set))

    @operation
    def finish_eval_run(self, run_id: str) -> Request[Run]:
        return Request("POST", path("evals", "runs", run_id, "finish"), Run, repeatable=True)

    @operation
    def approve_baseline(
        self, run_id: str, *, agent: str | None = None, set: str | None = None
    ) -> Request[Run]:
        return Request("POST", path("evals", "runs", run_id, "baseline"), Run, given(agent=agent, set=set))

    @operation
    def delete_eval_run(self, run_id: str) -> Request[None]:
        return Request("DELETE", path("evals", "runs", run_id), NoneType)

    @operation
    def compare_eval_runs(
        self,
        baseline: str,
        candidate: str,
        *,
        kind: Kind | None = None,
        evaluator: str | None = None,
        tag: str | None = None,
        agent: str | None = None,
        set: str | None = None,
        page: int = 1,
        limit: int = 50,
    ) -> Request[Comparison]:
        """The verdict covers every case. The filters and paging choose which are listed."""
        query = given(baseline=baseline, candidate=candidate, kind=kind, evaluator=evaluator, tag=tag)
        query |= given(agent=agent, set=set, page=page, limit=limit)
        return Request("GET", "evals/compare", Comparison, query)

    @operation
    def compare_eval_case(self, baseline: str, candidate: str, case_id: str) -> Request[CaseDetail]:
        query = given(baseline=baseline, candidate=candidate, case_id=case_id)
        return Request("GET", "evals/compare/case", CaseDetail, query)

    @operation
    def save_regressed_cases(
        self, baseline: str, candidate: str, *, name: str | None = None, case_ids: Sequence[str] | None = None
    ) -> Request[EvalSet]:
        body = given(baseline=baseline, candidate=candidate, name=name, case_ids=case_ids)
        return Request("POST", "evals/compare/save-regressions", EvalSet, body=body)
