"""Scores, and the evaluators that give them."""

from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Any

from evalshelf.client.request import Request, given, path
from evalshelf.client.transport import every_page, operation
from evalshelf.contracts.base import Items, Page
from evalshelf.contracts.review import Agreement
from evalshelf.contracts.scores import DataType, Evaluator, Score, ScoreConfig, ScoreSource


class ScoreOperations:
    @operation
    def list_scores(
        self,
        *,
        run_id: str | None = None,
        case_id: str | None = None,
        trace_id: str | None = None,
        name: str | None = None,
        source: ScoreSource | None = None,
        user_email: str | None = None,
        page: int = 1,
        limit: int = 50,
        judge_version: int | None = None,
    ) -> Request[Page[Score]]:
        query = given(run_id=run_id, case_id=case_id, trace_id=trace_id, name=name, source=source)
        query |= given(user_email=user_email, judge_version=judge_version, page=page, limit=limit)
        return Request("GET", "evals/scores", Page[Score], query)

    iter_scores = every_page(list_scores)

    @operation
    def create_score(
        self,
        name: str,
        value: float,
        *,
        run_id: str | None = None,
        case_id: str | None = None,
        trial: int = 0,
        trace_id: str | None = None,
        observation_id: str | None = None,
        comment: str | None = None,
        data_type: DataType | None = None,
        config_id: int | None = None,
    ) -> Request[Score]:
        """A person's score, on a trace or on a run's case."""
        body = given(name=name, value=value, run_id=run_id, case_id=case_id, trial=trial, trace_id=trace_id)
        body |= given(
            observation_id=observation_id, comment=comment, data_type=data_type, config_id=config_id
        )
        return Request("POST", "evals/scores", Score, body=body)

    @operation
    def delete_score(self, score_id: int) -> Request[None]:
        return Request("DELETE", path("evals", "scores", score_id), NoneType)

    @operation
    def list_agreement(self, run_id: str) -> Request[Items[Agreement]]:
        """How far people and judges agree on a run."""
        return Request("GET", path("evals", "runs", run_id, "agreement"), Items[Agreement])

    @operation
    def list_evaluators(
        self, *, agent: str | None = None, set: str | None = None
    ) -> Request[Items[Evaluator]]:
        return Request("GET", "evals/evaluators", Items[Evaluator], given(agent=agent, set=set))

    @operation
    def list_score_configs(self, *, page: int = 1, limit: int = 50) -> Request[Page[ScoreConfig]]:
        return Request("GET", "evals/score-configs", Page[ScoreConfig], given(page=page, limit=limit))

    iter_score_configs = every_page(list_score_configs)

    @operation
    def create_score_config(
        self,
        name: str,
        data_type: DataType = "NUMERIC",
        *,
        description: str | None = None,
        categories: Sequence[Mapping[str, Any]] | None = None,
        min_value: float | None = None,
        max_value: float | None = None,
        pass_threshold: float | None = None,
        higher_is_better: bool = True,
    ) -> Request[ScoreConfig]:
        """Each category is {"value", "label"}."""
        body = given(name=name, data_type=data_type, description=description, categories=categories)
        body |= given(min_value=min_value, max_value=max_value, pass_threshold=pass_threshold)
        body |= given(higher_is_better=higher_is_better)
        return Request("POST", "evals/score-configs", ScoreConfig, body=body)

    @operation
    def change_score_config(self, /, config_id: int, **fields: Any) -> Request[ScoreConfig]:
        """Only the given fields change, and the verdicts that they decide are recomputed."""
        return Request("PATCH", path("evals", "score-configs", config_id), ScoreConfig, body=fields)
