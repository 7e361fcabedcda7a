"""The list of monitors, and the form that previews one."""

from typing import Any

from litestar import Response, delete, get, post
from litestar.response import Template
from pydantic import Field

from evalshelf.contracts import limits
from evalshelf.contracts.base import Input
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.monitors import (
    DEFAULT_DAILY_LIMIT,
    Monitor,
    MonitorPatch,
    MonitorQuery,
    NewMonitor,
)
from evalshelf.services.common import links
from evalshelf.services.grading import rubrics
from evalshelf.services.watching import monitors, preview
from evalshelf.web.call import Call
from evalshelf.web.form import Form
from evalshelf.web.pages import case_form, trace_form
from evalshelf.web.pages.responses import READ, TRACES, WRITE, done, fragment, page

_SETS_UP = READ + WRITE + TRACES


class _Sample(Input):
    percent: float = Field(ge=0, le=100)


@get("/evals/monitors", needs=READ)
async def monitor_list(request: Call) -> Template:
    found = await monitors.page(
        request.db, request.caller, request.query(MonitorQuery, limit=limits.MONITORS)
    )
    if request.is_htmx:
        return fragment(request, "monitors/table.html", monitors=found.results)
    return await page(request, "monitors/list.html", monitors=found.results)


@get("/evals/monitor-form", needs=_SETS_UP)
async def monitor_dialog(request: Call) -> Template:
    return fragment(
        request,
        "monitors/form.html",
        monitor=await _edited(request),
        seen=await trace_form.seen(request),
        judges=[rubric.name for rubric in await rubrics.listed(request.db, request.caller)],
        default_limit=DEFAULT_DAILY_LIMIT,
    )


@post("/evals/monitor-form/preview", needs=_SETS_UP, status_code=200)
async def preview_monitor(request: Call) -> Template:
    form = await request.fields()
    name = form.text("name").strip() or "Preview"
    new = form.into(NewMonitor, name=name, **_fields(form, await _edited(request)))
    return fragment(
        request, "monitors/preview.html", tried=await preview.preview(request.db, request.caller, new)
    )


@post("/evals/monitor-form", needs=_SETS_UP)
async def save_monitor(request: Call) -> Response[str]:
    db, caller, form, old = request.db, request.caller, await request.fields(), await _edited(request)
    if old:
        saved = await monitors.change(db, caller, old.id, form.into(MonitorPatch, **_fields(form, old)))
    else:
        saved = await monitors.create(db, caller, form.into(NewMonitor, **_fields(form, None)))
    return done(f"Saved the monitor {saved.name}.", links.page(caller, "/evals/monitors"))


@post("/evals/monitors/{monitor_id:str}", needs=WRITE + TRACES)
async def switch_monitor(request: Call) -> Response[str]:
    patch = request.query(MonitorPatch)
    changed = await monitors.change(request.db, request.caller, request.number("monitor_id"), patch)
    return done(f"{'Resumed' if changed.enabled else 'Paused'} the monitor {changed.name}.")


@delete("/evals/monitors/{monitor_id:str}", needs=WRITE, status_code=200)
async def delete_monitor(request: Call) -> Response[str]:
    await monitors.delete(request.db, request.caller, request.number("monitor_id"))
    return done("Deleted the monitor.")


class _Which(Input):
    id: int | None = None


async def _edited(call: Call) -> Monitor | None:
    monitor_id = call.query(_Which).id
    return None if monitor_id is None else await monitors.get(call.db, call.caller, monitor_id)


def _fields(form: Form, old: Monitor | None) -> dict[str, Any]:
    """Those that the form spells in its own way."""
    kept = [Form({"filter": [text]}).json("filter") for text in form.all("filter_kept")]
    fields = {
        "sample": round(form.into(_Sample).percent / 100, 12),
        "filters": kept + trace_form.filters(form),
    }
    if form.text("by") == "judge":
        if not form.text("judge"):
            raise Invalid.at("judge", "is required: save a rubric on the Evaluators page first")
        return fields
    if form.text("by") == "json":
        return fields | {"check": "json"}
    if not (checks := case_form.checks(form, old.checks if old else [])):
        raise Invalid("Add at least one check.")
    is_single = len(checks) == 1 and not (old and isinstance(old.check, list))
    return fields | {"check": checks[0] if is_single else checks}
