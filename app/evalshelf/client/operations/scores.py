"""Scores, and the evaluators that give them."""

from collections.abc import Mapping, Sequence
from typing import Any

from evalshelf.client.request import Request, given, path
from evalshelf.client.transport import every_page, operation
from evalshelf.contracts.base import Items, Page
from evalshelf.contracts.scores import DataType, Evaluator, ScoreConfig


class ScoreOperations:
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
    def change_score_config(self, config_id: int, **fields: Any) -> Request[ScoreConfig]:
        """Only the given fields change, and the verdicts that they decide are recomputed."""
        return Request("PATCH", path("evals", "score-configs", config_id), ScoreConfig, body=fields)
