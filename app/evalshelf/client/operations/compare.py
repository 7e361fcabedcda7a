"""Comparing runs. An alias needs `agent` and `set`, or another run, to be unambiguous."""

from collections.abc import Sequence
from typing import Literal, Unpack

from evalshelf.client.operations.runs import ScalingOptions, UntilClearOptions
from evalshelf.client.request import Request, given
from evalshelf.client.transport import operation
from evalshelf.contracts.compare import CaseDetail, Comparison, Kind
from evalshelf.contracts.jobs import Job
from evalshelf.contracts.matrix import Matrix, MatrixCaseDetail
from evalshelf.contracts.sets import EvalSet
from evalshelf.contracts.until_clear import NextTrials


class CompareOperations:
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
        causes: bool | None = None,
        cause: str | None = None,
        examples: int | None = None,
        **scaling: Unpack[ScalingOptions],
    ) -> Request[Comparison]:
        """The verdict covers every case. The filters and paging choose which are listed."""
        query = given(baseline=baseline, candidate=candidate, kind=kind, evaluator=evaluator, tag=tag)
        query |= given(agent=agent, set=set, page=page, limit=limit, margin=margin, confirmed=confirmed)
        return Request(
            "GET",
            "evals/compare",
            Comparison,
            query | given(causes=causes, cause=cause, examples=examples, **scaling),
        )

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
        cause: str | None = None,
        **scaling: Unpack[ScalingOptions],
    ) -> Request[EvalSet]:
        body = given(baseline=baseline, candidate=candidate, name=name, case_ids=case_ids)
        body |= given(confirmed=confirmed, cause=cause, **scaling)
        return Request("POST", "evals/compare/save-regressions", EvalSet, body=body)

    @operation
    def get_eval_matrix(
        self,
        /,
        runs: Sequence[str],
        *,
        show: Literal["differ", "all_fail"] | None = None,
        agent: str | None = None,
        set: str | None = None,
        page: int = 1,
        limit: int = 50,
        margin: float | None = None,
        **scaling: Unpack[ScalingOptions],
    ) -> Request[Matrix]:
        """Of 2 to 8 runs, of which the first is the baseline."""
        query = given(runs=runs, show=show, agent=agent, set=set, page=page, limit=limit, margin=margin)
        return Request("GET", "evals/matrix", Matrix, query | given(**scaling))

    @operation
    def get_eval_matrix_case(
        self, /, runs: Sequence[str], case_id: str, **scaling: Unpack[ScalingOptions]
    ) -> Request[MatrixCaseDetail]:
        return Request(
            "GET", "evals/matrix/case", MatrixCaseDetail, given(runs=runs, case_id=case_id, **scaling)
        )
