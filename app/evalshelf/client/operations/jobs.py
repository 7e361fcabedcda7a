"""Agent runs and judges on the server."""

from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Any, Required, TypedDict, Unpack

from evalshelf.client.request import Request, given, path
from evalshelf.client.transport import every_page, operation
from evalshelf.contracts.base import Items, Page
from evalshelf.contracts.endpoints import Endpoint
from evalshelf.contracts.jobs import Job, JobKind, Rubric, Tried
from evalshelf.contracts.runs import RunStatus


class JudgeOptions(TypedDict, total=False):
    score_name: Required[str]
    criteria: str | None
    llm_provider: str | None
    llm_name: str | None
    max_concurrency: int | None
    timeout: float | None


class JobOperations:
    @operation
    def list_endpoints(self) -> Request[Items[Endpoint]]:
        return Request("GET", "evals/endpoints", Items[Endpoint])

    @operation
    def start_eval_run(
        self,
        name: str,
        endpoint: str,
        *,
        run_name: str | None = None,
        version: str | None = None,
        model: str | None = None,
        system_prompt: str | None = None,
        trials: int = 1,
        checks: Sequence[str] = (),
        max_concurrency: int | None = None,
        timeout: float | None = None,
        metadata: Mapping[str, Any] | None = None,
        until_clear: Mapping[str, Any] | None = None,
    ) -> Request[Job]:
        """Returns at once. `wait_for_job` waits. `until_clear` is {"baseline", "margin"?, "max_rounds"?}."""
        body = given(endpoint=endpoint, run_name=run_name, version=version, model=model, trials=trials)
        body |= given(system_prompt=system_prompt, checks=checks, max_concurrency=max_concurrency)
        body |= given(timeout=timeout, metadata=metadata, until_clear=until_clear)
        return Request("POST", path("eval-sets", name, "runs"), Job, body=body)

    @operation
    def start_judge(self, /, run_id: str, **options: Unpack[JudgeOptions]) -> Request[Job]:
        """Without `criteria`, it uses the rubric that is saved under `score_name`."""
        return Request("POST", path("evals", "runs", run_id, "evaluate"), Job, body=given(**options))

    @operation
    def try_judge(self, /, run_id: str, **options: Unpack[JudgeOptions]) -> Request[Tried]:
        """Judges five cases, and stores nothing."""
        return Request("POST", path("evals", "runs", run_id, "evaluate", "try"), Tried, body=given(**options))

    @operation
    def list_jobs(
        self,
        *,
        kind: JobKind | None = None,
        status: RunStatus | None = None,
        set: str | None = None,
        run_id: str | None = None,
        user_email: str | None = None,
        page: int = 1,
        limit: int = 50,
    ) -> Request[Page[Job]]:
        query = given(kind=kind, status=status, set=set, run_id=run_id, user_email=user_email)
        return Request("GET", "evals/jobs", Page[Job], query | given(page=page, limit=limit))

    iter_jobs = every_page(list_jobs)

    @operation
    def get_job(self, job_id: int) -> Request[Job]:
        return Request("GET", path("evals", "jobs", job_id), Job)

    @operation
    def cancel_job(self, job_id: int) -> Request[Job]:
        return Request("POST", path("evals", "jobs", job_id, "cancel"), Job)

    @operation
    def list_rubrics(self) -> Request[Items[Rubric]]:
        return Request("GET", "evals/rubrics", Items[Rubric])

    @operation
    def save_rubric(self, name: str, criteria: str) -> Request[Rubric]:
        return Request("POST", "evals/rubrics", Rubric, body=given(name=name, criteria=criteria))

    @operation
    def delete_rubric(self, rubric_id: int) -> Request[None]:
        return Request("DELETE", path("evals", "rubrics", rubric_id), NoneType)
