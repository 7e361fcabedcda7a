"""Classification evals."""

from collections.abc import Mapping
from types import NoneType
from typing import Any

from evalshelf.client.request import Request, given, path
from evalshelf.client.transport import every_page, operation
from evalshelf.contracts.base import Page
from evalshelf.contracts.classification import Cell, Config, Definition, DefinitionRun
from evalshelf.contracts.runs import Trial


class ClassificationOperations:
    @operation
    def list_definitions(
        self, *, agent: str | None = None, page: int = 1, limit: int = 50
    ) -> Request[Page[Definition]]:
        return Request(
            "GET", "evals/definitions", Page[Definition], given(agent=agent, page=page, limit=limit)
        )

    iter_definitions = every_page(list_definitions)

    @operation
    def create_definition(
        self, agent: str, name: str, config: Config | Mapping[str, Any]
    ) -> Request[Definition]:
        return Request(
            "POST", "evals/definitions", Definition, body=given(agent=agent, name=name, config=config)
        )

    @operation
    def change_definition(
        self,
        eval_id: int,
        *,
        agent: str | None = None,
        name: str | None = None,
        config: Config | Mapping[str, Any] | None = None,
    ) -> Request[Definition]:
        body = given(agent=agent, name=name, config=config)
        return Request("PATCH", path("evals", "definitions", eval_id), Definition, body=body)

    @operation
    def delete_definition(self, eval_id: int) -> Request[None]:
        return Request("DELETE", path("evals", "definitions", eval_id), NoneType)

    @operation
    def run_definition(self, eval_id: int, snapshot: str) -> Request[DefinitionRun]:
        """`snapshot` is a run."""
        where = path("evals", "definitions", eval_id, "run")
        return Request("POST", where, DefinitionRun, body={"snapshot": snapshot})

    @operation
    def list_definition_runs(
        self,
        *,
        agent: str | None = None,
        snapshot: str | None = None,
        eval_id: int | None = None,
        page: int = 1,
        limit: int = 50,
    ) -> Request[Page[DefinitionRun]]:
        query = given(agent=agent, snapshot=snapshot, eval_id=eval_id, page=page, limit=limit)
        return Request("GET", "evals/definition-runs", Page[DefinitionRun], query)

    iter_definition_runs = every_page(list_definition_runs)

    @operation
    def get_definition_run(self, result_id: int) -> Request[DefinitionRun]:
        return Request("GET", path("evals", "definition-runs", result_id), DefinitionRun)

    @operation
    def list_cell_trials(
        self, result_id: int, cell: Cell, *, page: int = 1, limit: int = 50
    ) -> Request[Page[Trial]]:
        where = path("evals", "definition-runs", result_id, "trials")
        return Request("GET", where, Page[Trial], given(cell=cell, page=page, limit=limit))

    iter_cell_trials = every_page(list_cell_trials)
