"""Runs. Where a run is asked for, an alias needs `agent` and `set` to be unambiguous."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from types import NoneType
from typing import Any, TypedDict, Unpack

from evalshelf.client.request import Request, as_json, given, path
from evalshelf.client.sources import FileSource, read_file
from evalshelf.client.transport import every_page, operation
from evalshelf.contracts.base import Items, Page
from evalshelf.contracts.compare import Problem
from evalshelf.contracts.gate import RunCheck
from evalshelf.contracts.jobs import RunDetail
from evalshelf.contracts.results import UploadedRun
from evalshelf.contracts.runs import ResultRow, Run, Trial, new_run_id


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
        create_set: bool = False,
        created_at: date | str | None = None,
        variant: str | None = None,
        mapping: Mapping[str, str | None] | None = None,
        sheet: str | None = None,
        header_row: int | None = None,
        encoding: str | None = None,
        dry_run: bool = False,
    ) -> Request[UploadedRun]:
        """Takes rows, any table of results, or another tool's file. With `partial`, the run stays open."""
        source: Any = results
        is_named = isinstance(source, tuple) and len(source) == 2 and isinstance(source[1], bytes)
        if not is_named and not isinstance(source, str | os.PathLike):
            source = "results.jsonl", b"\n".join(map(as_json, source))
        # The id is chosen here, because the same file under the same id is safe to send again.
        query = given(agent=agent, version=version, set=set, run_id=run_id or new_run_id())
        query |= given(set_revision=set_revision, partial=partial)
        query |= given(create_set=create_set or None, dry_run=dry_run or None, variant=variant, sheet=sheet)
        query |= given(header_row=header_row, encoding=encoding)
        query |= given(
            mapping=as_json(mapping).decode() if mapping else None,
            created_at=created_at.isoformat() if isinstance(created_at, date) else created_at,
        )
        return Request("POST", "evals/results", UploadedRun, query, file=read_file(source), repeatable=True)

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
        self,
        /,
        run_id: str,
        *,
        must_pass: Sequence[str] = (),
        cases: bool | None = None,
        **scaling: Unpack[ScalingOptions],
    ) -> Request[RunCheck]:
        """Each of `must_pass` is `TAG`, or `TAG=0.8`."""
        query = given(must_pass=must_pass, cases=cases, **scaling)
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
        q: str | None = None,
    ) -> Request[Page[Trial]]:
        """`show` is `failed`, `agent_errors` or `evaluator_errors`, and `q` any part of the case id."""
        query = given(case_id=case_id, q=q, show=show, page=page, limit=limit)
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
