"""The cases of a set."""

import json
from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Any

from evalshelf.client.operations.sets import Cases
from evalshelf.client.request import Request, given, path
from evalshelf.client.sources import FileSource, read_file
from evalshelf.client.transport import every_page, operation
from evalshelf.contracts.base import Items, Page
from evalshelf.contracts.cases import (
    Appended,
    BulkChanged,
    Case,
    CaseStatus,
    ColumnMapping,
    FileSourceKind,
    OnConflict,
    SourceKind,
    TracedCase,
    Uploaded,
)
from evalshelf.contracts.runs import CaseInRun
from evalshelf.contracts.traces import AddedFromTraces


class CaseOperations:
    @operation
    def list_eval_cases(
        self,
        name: str,
        *,
        q: str | None = None,
        tag: str | None = None,
        status: CaseStatus = "ACTIVE",
        source: SourceKind | None = None,
        result: str | None = None,
        include_trace: bool = False,
        page: int = 1,
        limit: int = 50,
    ) -> Request[Page[TracedCase]]:
        query = given(q=q, tag=tag, status=status, source=source, result=result)
        query |= given(include_trace=include_trace, page=page, limit=limit)
        return Request("GET", path("eval-sets", name, "cases"), Page[TracedCase], query)

    iter_eval_cases = every_page(list_eval_cases)

    @operation
    def append_eval_cases(self, name: str, cases: Cases, *, if_match: str | None = None) -> Request[Appended]:
        """Ids that the set holds are reported, and left as they are."""
        body = {"cases": list(cases)}
        return Request("POST", path("eval-sets", name, "cases"), Appended, body=body, if_match=if_match)

    @operation
    def upload_eval_cases(
        self,
        name: str,
        file: FileSource,
        *,
        mapping: ColumnMapping | None = None,
        dry_run: bool = False,
        on_conflict: OnConflict | None = None,
        sheet: str | None = None,
        header_row: int | None = None,
        encoding: str | None = None,
        source: FileSourceKind | None = None,
    ) -> Request[Uploaded]:
        """Appends the cases of a JSONL, JSON, YAML, CSV, TSV or xlsx file."""
        form = {"mapping": json.dumps(mapping or {}), "dry_run": json.dumps(dry_run)}
        chosen = given(
            on_conflict=on_conflict, sheet=sheet, header_row=header_row, encoding=encoding, source=source
        )
        form |= {option: str(value) for option, value in chosen.items()}
        where = path("eval-sets", name, "cases", "upload")
        return Request("POST", where, Uploaded, file=read_file(file), form=form, repeatable=dry_run)

    @operation
    def append_eval_cases_from_traces(
        self,
        name: str,
        *,
        range: Mapping[str, str] | None = None,
        trace_ids: Sequence[str] | None = None,
        agent: str | None = None,
        operation: str | None = None,
        filters: Sequence[Mapping[str, Any]] = (),
        failing_evaluator: str | None = None,
        sample: int | None = None,
        expected_tools: bool = False,
        reference_from_answer: bool = False,
        tags: Sequence[str] = (),
        skip_duplicate_inputs: bool = False,
        skip_replays: bool = False,
        redact: bool = False,
        dry_run: bool = False,
        history: bool = False,
        expected_arguments: bool = False,
    ) -> Request[AddedFromTraces]:
        """`range` is like {"from": "now-7d", "to": "now"}, which is its default without `trace_ids`."""
        body = given(
            range=range or ({"from": "now-7d"} if trace_ids is None else None),
            trace_ids=trace_ids,
            agent=agent,
            operation=operation,
            filters=filters,
            failing_evaluator=failing_evaluator,
            sample=sample,
            expected_tools=expected_tools,
            reference_from_answer=reference_from_answer,
            tags=tags,
            skip_duplicate_inputs=skip_duplicate_inputs,
            skip_replays=skip_replays,
            redact=redact,
            dry_run=dry_run,
            # An earlier server would refuse them.
            history=history or None,
            expected_arguments=expected_arguments or None,
        )
        where = path("eval-sets", name, "cases", "from-traces")
        return Request("POST", where, AddedFromTraces, body=body, repeatable=dry_run)

    @operation
    def get_eval_case(self, name: str, case_id: str, *, include_trace: bool = False) -> Request[TracedCase]:
        query = {"id": case_id, "include_trace": include_trace}
        return Request("GET", path("eval-sets", name, "case"), TracedCase, query)

    @operation
    def change_eval_case(
        self, /, name: str, case_id: str, *, if_match: str | None = None, **fields: Any
    ) -> Request[Case]:
        """Only the given fields of the case change. None clears `reference` and `metadata`, [] a list."""
        where = path("eval-sets", name, "case")
        return Request("PATCH", where, Case, {"id": case_id}, body=fields, if_match=if_match)

    @operation
    def change_eval_cases(
        self,
        name: str,
        ids: Sequence[str],
        *,
        add_tags: Sequence[str] = (),
        remove_tags: Sequence[str] = (),
        status: CaseStatus | None = None,
    ) -> Request[BulkChanged]:
        body = given(ids=ids, add_tags=add_tags, remove_tags=remove_tags, status=status)
        return Request("PATCH", path("eval-sets", name, "cases"), BulkChanged, body=body)

    @operation
    def delete_eval_case(self, name: str, case_id: str, *, if_match: str | None = None) -> Request[None]:
        where = path("eval-sets", name, "case")
        return Request("DELETE", where, NoneType, {"id": case_id}, if_match=if_match)

    @operation
    def list_case_results(self, name: str, case_id: str) -> Request[Items[CaseInRun]]:
        """The case's result in each of the set's newest runs."""
        return Request("GET", path("eval-sets", name, "case", "results"), Items[CaseInRun], {"id": case_id})
