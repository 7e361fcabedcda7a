"""Agent runs and judges on the server."""

from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Any, Required, TypedDict, Unpack

from evalshelf.client.request import Request, given, path
from evalshelf.client.transport import every_page, operation
from evalshelf.contracts.base import Items, Page
from evalshelf.contracts.costs import ModelPrice
from evalshelf.contracts.endpoints import Endpoint
from evalshelf.contracts.jobs import AnyJobKind, Job, Tried
from evalshelf.contracts.judges import JudgeVersion, Rubric
from evalshelf.contracts.runs import RunStatus


class JudgeChoice(TypedDict, total=False):
    criteria: str | None
    llm_provider: str | None
    llm_name: str | None
    max_concurrency: int | None
    timeout: float | None
    judge_version: int | None


class JudgeOptions(JudgeChoice, total=False):
    score_name: Required[str]
    only_new: bool | None


class JobOperations:
    @operation
    def list_endpoints(self) -> Request[Items[Endpoint]]:
        return Request("GET", "evals/endpoints", Items[Endpoint])

    @operation
    def list_model_prices(self) -> Request[Items[ModelPrice]]:
        """Those that an admin has set."""
        return Request("GET", "evals/prices", Items[ModelPrice])

    @operation
    def list_models(self, endpoint: str) -> Request[Items[str]]:
        return Request("GET", path("evals", "endpoints", endpoint, "models"), Items[str])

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
        judges: Sequence[str] = (),
    ) -> Request[Job]:
        """Returns at once. `wait_for_job` waits. `until_clear` is {"baseline", "margin"?, "max_rounds"?}."""
        body = given(endpoint=endpoint, run_name=run_name, version=version, model=model, trials=trials)
        body |= given(system_prompt=system_prompt, checks=checks, max_concurrency=max_concurrency)
        body |= given(timeout=timeout, metadata=metadata, until_clear=until_clear, judges=judges or None)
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
        kind: AnyJobKind | None = None,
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
    def resume_job(self, job_id: int) -> Request[Job]:
        """Does what a failed or cancelled job has left."""
        return Request("POST", path("evals", "jobs", job_id, "resume"), Job)

    @operation
    def list_rubrics(self) -> Request[Items[Rubric]]:
        return Request("GET", "evals/rubrics", Items[Rubric])

    @operation
    def save_rubric(
        self, name: str, criteria: str, *, llm_provider: str | None = None, llm_name: str | None = None
    ) -> Request[Rubric]:
        """An endpoint or a model that is left out stays as it was saved."""
        body = given(name=name, criteria=criteria, llm_provider=llm_provider, llm_name=llm_name)
        return Request("POST", "evals/rubrics", Rubric, body=body)

    @operation
    def list_judge_versions(self, name: str) -> Request[Items[JudgeVersion]]:
        return Request("GET", "evals/rubrics/versions", Items[JudgeVersion], {"name": name})

    @operation
    def test_rubric(self, /, name: str, **options: Unpack[JudgeChoice]) -> Request[Job]:
        """Returns at once. The job's `result` then says how far the judge agrees with people."""
        return Request("POST", "evals/rubrics/test", Job, body=given(name=name, **options))

    @operation
    def delete_rubric(self, rubric_id: int) -> Request[None]:
        return Request("DELETE", path("evals", "rubrics", rubric_id), NoneType)
