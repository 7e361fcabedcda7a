"""Whole sets, and their history."""

from collections.abc import Iterable, Mapping
from types import NoneType
from typing import Any, Literal

from evalshelf.client.request import Request, given, path
from evalshelf.client.transport import every_page, operation
from evalshelf.contracts.base import Page
from evalshelf.contracts.cases import Case
from evalshelf.contracts.sets import Diff, EvalSet, Revision, SetList

Cases = Iterable[Case | Mapping[str, Any]]


class SetOperations:
    @operation
    def list_eval_sets(
        self, *, name: str | None = None, agent: str | None = None, user_email: str | None = None
    ) -> Request[SetList]:
        """Without their cases. `name` is any part of the name."""
        return Request("GET", "eval-sets", SetList, given(name=name, agent=agent, user_email=user_email))

    @operation
    def create_eval_set(
        self,
        name: str,
        agent: str,
        cases: Cases = (),
        *,
        description: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        eval_id: int | None = None,
    ) -> Request[EvalSet]:
        body = given(
            name=name,
            agent=agent,
            cases=list(cases),
            description=description,
            metadata=metadata,
            eval_id=eval_id,
        )
        return Request("POST", "eval-sets", EvalSet, body=body)

    @operation
    def get_eval_set(
        self, name: str, *, revision: int | None = None, tag: str | None = None
    ) -> Request[EvalSet]:
        """With its active cases in order. Pass its `etag` as `if_match` to make a write conditional."""
        return Request("GET", path("eval-sets", name), EvalSet, given(revision=revision, tag=tag))

    @operation
    def replace_eval_set(
        self,
        name: str,
        agent: str,
        cases: Cases,
        *,
        description: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        eval_id: int | None = None,
        if_match: str | None = None,
    ) -> Request[EvalSet]:
        body = given(
            agent=agent, cases=list(cases), description=description, metadata=metadata, eval_id=eval_id
        )
        return Request("PUT", path("eval-sets", name), EvalSet, body=body, if_match=if_match)

    @operation
    def delete_eval_set(self, name: str, *, if_match: str | None = None) -> Request[None]:
        return Request("DELETE", path("eval-sets", name), NoneType, if_match=if_match)

    @operation
    def export_eval_set(
        self,
        name: str,
        *,
        format: Literal["jsonl", "csv"] = "jsonl",
        revision: int | None = None,
        tag: str | None = None,
    ) -> Request[bytes]:
        query = given(format=format, revision=revision, tag=tag)
        return Request("GET", path("eval-sets", name, "export"), bytes, query)

    @operation
    def list_revisions(self, name: str, *, page: int = 1, limit: int = 50) -> Request[Page[Revision]]:
        query = given(page=page, limit=limit)
        return Request("GET", path("eval-sets", name, "revisions"), Page[Revision], query)

    iter_revisions = every_page(list_revisions)

    @operation
    def diff_revisions(self, name: str, start: int | None = None, end: int | None = None) -> Request[Diff]:
        """By default, the newest change."""
        return Request("GET", path("eval-sets", name, "diff"), Diff, {"from": start, "to": end})

    @operation
    def restore_revision(self, name: str, revision: int, *, if_match: str | None = None) -> Request[EvalSet]:
        body = {"revision": revision}
        return Request("POST", path("eval-sets", name, "restore"), EvalSet, body=body, if_match=if_match)
