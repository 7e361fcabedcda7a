"""The fields that describe which traces become cases. Three dialogs share them."""

from collections.abc import Awaitable, Callable
from typing import Any

from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.traces import AddedFromTraces, FromTraces
from evalshelf.rules.traces.filters import OPERATORS
from evalshelf.services.runs import evaluators
from evalshelf.services.traces import traces
from evalshelf.web.call import Call
from evalshelf.web.form import Form


async def seen(call: Call) -> dict[str, Any]:
    """What the fields offer to choose from."""
    return {
        "agents": await traces.agents(call.db, call.caller) if call.caller.may("traces:read") else [],
        "evaluators": list(await evaluators.configs_by_name(call.db, call.caller)),
        "operators": OPERATORS,
    }


def wanted(form: Form, **fixed: Any) -> FromTraces:
    rows = zip(form.all("filter_field"), form.all("filter_op"), form.all("filter_value"), strict=False)
    filters = [_predicate(field.strip(), op, value.strip()) for field, op, value in rows if field.strip()]
    window = {"from": f"now-{form.text('window')}"} if form.text("window") else None
    return form.into(FromTraces, range=window, filters=filters, tags=form.names("tags"), **fixed)


def unticked(form: Form) -> set[str]:
    return set(form.all("shown")) - set(form.all("keep"))


async def add_ticked(form: Form, add: Callable[[FromTraces], Awaitable[AddedFromTraces]]) -> AddedFromTraces:
    """Goes by what was unticked, so that a preview which lags behind the fields does no harm."""
    if not (left_out := unticked(form)):
        return await add(wanted(form))
    whole = await add(wanted(form, dry_run=True))
    kept = [case.source.trace_id for case in whole.preview or [] if case.source.trace_id not in left_out]
    if not kept:
        raise Invalid("Tick at least one case.")
    added = await add(wanted(form, trace_ids=kept))
    return added.model_copy(
        update=whole.model_dump(include={"matches", "already_present", "duplicate_inputs"})
    )


def _predicate(field: str, op: str, value: str) -> dict[str, Any]:
    listed = [part.strip() for part in value.split(",")]
    return {"field": field, "op": op, "value": listed if op in ("in", "between") else value}
