"""Runs, and comparing them. Where a run is asked for, an alias needs `agent` and `set` to be unambiguous."""

import os
from collections.abc import Iterable, Mapping, Sequence
from types import NoneType
from typing import Any, TypedDict, Unpack

from evalshelf.client.request import FileSource, Request, as_json, given, path, read_file
from evalshelf.client.transport import every_page, operation
from evalshelf.contracts.base import Items, Page
from evalshelf.contracts.compare import CaseDetail, Comparison, Kind, Problem
from evalshelf.contracts.gate import RunCheck
from evalshelf.contracts.jobs import Job, RunDetail
from evalshelf.contracts.runs import ResultRow, Run, Trial, new_run_id
from evalshelf.contracts.sets import EvalSet
from evalshelf.contracts.until_clear import NextTrials


class ScalingOptions(TypedDict, total=False):
    """They hold for one request. A threshold is `NAME=4`."""

    threshold: Sequence[str]
    lower_is_better: Sequence[str]
    higher_is_better: Sequence[str]


class UntilClearOptions(ScalingOptions, total=False):
    margin: float | None
    max_rounds: int | None
    allow_problems: bool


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
    def check_eval_run(
        self, /, run_id: str, *, must_pass: Sequence[str] = (), **scaling: Unpack[ScalingOptions]
    ) -> Request[RunCheck]:
        """Each of `must_pass` is `TAG`, or `TAG=0.8`."""
        query = given(must_pass=must_pass, **scaling)
        return Request("GET", path("evals", "runs", run_id, "check"), RunCheck, query)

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
        /,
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
        margin: float | None = None,
        confirmed: bool | None = None,
        **scaling: Unpack[ScalingOptions],
    ) -> Request[Comparison]:
        """The verdict covers every case. The filters and paging choose which are listed."""
        query = given(baseline=baseline, candidate=candidate, kind=kind, evaluator=evaluator, tag=tag)
        query |= given(agent=agent, set=set, page=page, limit=limit, margin=margin, confirmed=confirmed)
        return Request("GET", "evals/compare", Comparison, query | given(**scaling))

    @operation
    def compare_eval_case(
        self, /, baseline: str, candidate: str, case_id: str, **scaling: Unpack[ScalingOptions]
    ) -> Request[CaseDetail]:
        query = given(baseline=baseline, candidate=candidate, case_id=case_id, **scaling)
        return Request("GET", "evals/compare/case", CaseDetail, query)

    @operation
    def get_next_trials(
        self, /, baseline: str, candidate: str, **options: Unpack[UntilClearOptions]
    ) -> Request[NextTrials]:
        """To run until the verdict is clear: record these trials with their `rerun`, and ask again."""
        query = given(baseline=baseline, candidate=candidate, **options)
        return Request("GET", "evals/compare/next-trials", NextTrials, query)

    @operation
    def settle_comparison(
        self, /, baseline: str, candidate: str, **options: Unpack[UntilClearOptions]
    ) -> Request[Job]:
        """Has the server run the candidate's endpoint anew, until the verdict is clear."""
        body = given(baseline=baseline, candidate=candidate, **options)
        return Request("POST", "evals/compare/settle", Job, body=body)

    @operation
    def save_regressed_cases(
        self,
        /,
        baseline: str,
        candidate: str,
        *,
        name: str | None = None,
        case_ids: Sequence[str] | None = None,
        confirmed: bool | None = None,
        **scaling: Unpack[ScalingOptions],
    ) -> Request[EvalSet]:
        body = given(baseline=baseline, candidate=candidate, name=name, case_ids=case_ids)
        body |= given(confirmed=confirmed, **scaling)
        return Request("POST", "evals/compare/save-regressions", EvalSet, body=body)
