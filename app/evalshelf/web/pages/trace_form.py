"""The fields that describe which traces become cases. Three dialogs share them."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from litestar.response import Template

from evalshelf.contracts.cases import Cases
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.traces import AddedFromTraces, FromTraces
from evalshelf.contracts.validation import parse_body
from evalshelf.rules.traces.filters import OPERATORS
from evalshelf.services.runs import evaluators
from evalshelf.services.traces import traces
from evalshelf.web.call import Call
from evalshelf.web.form import Form
from evalshelf.web.pages.responses import fragment


class _Previewed(AddedFromTraces):
    preview: Cases


async def seen(call: Call) -> dict[str, Any]:
    """What the fields offer to choose from."""
    return {
        "agents": await traces.agents(call.db, call.caller) if call.caller.may("traces:read") else [],
        "evaluators": list(await evaluators.configs_by_name(call.db, call.caller)),
        "operators": OPERATORS,
    }


def wanted(form: Form, **fixed: Any) -> FromTraces:
    """As a dry run: what is stored is a preview, through `ticked`."""
    window = {"from": f"now-{form.text('window')}"} if form.text("window") else None
    return form.into(
        FromTraces, range=window, filters=filters(form), tags=form.names("tags"), dry_run=True, **fixed
    )


def filters(form: Form) -> list[dict[str, Any]]:
    rows = form.rows("filter_field", "filter_op", "filter_value")
    return [_predicate(field.strip(), op, value.strip()) for field, op, value in rows if field.strip()]


def shown(call: Call, form: Form, report: AddedFromTraces | None, may_be_empty: bool = False) -> Template:
    """The preview carries its cases, so that just these are stored."""
    context = {"unticked": _unticked(form), "may_be_empty": may_be_empty, "named": "trace_id" in form.values}
    return fragment(call, "sets/traces_preview.html", report=report, **context)


async def ticked(form: Form, preview: Callable[[Form], Awaitable[AddedFromTraces]]) -> AddedFromTraces:
    """The preview that the form carries, or else a new one, without the cases that were unticked."""
    carried = form.text("previewed").encode(errors="replace")
    report = await asyncio.to_thread(parse_body, _Previewed, carried) if carried else await preview(form)
    left_out = _unticked(form)
    kept = [case for case in report.preview or [] if case.source.trace_id not in left_out]
    if report.preview and not kept:
        raise Invalid("Tick at least one case.")
    return report.model_copy(update={"preview": kept})


def _unticked(form: Form) -> set[str]:
    return {trace_id for listed in form.all("shown") for trace_id in listed.split()} - set(form.all("keep"))


def _predicate(field: str, op: str, value: str) -> dict[str, Any]:
    listed = [part.strip() for part in value.split(",")]
    return {"field": field, "op": op, "value": listed if op in ("in", "between") else value}
