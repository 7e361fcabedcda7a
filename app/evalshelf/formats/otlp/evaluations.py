"""Reads `gen_ai.evaluation.result` records, and the attributes that place them in a run."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evalshelf.contracts.base import Input, Name, RevisionNumber
from evalshelf.contracts.cases import CaseId
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.runs import RunId, TrialNumber
from evalshelf.contracts.scores import MAX_SCORE
from evalshelf.contracts.validation import parse
from evalshelf.formats.otlp.model import Attributes, Event, Origin, RawLog, RawSpan
from evalshelf.rules.attribution import Claim, claim
from evalshelf.rules.wording import as_text, shorten

EVENT_NAME = "gen_ai.evaluation.result"
_NAME = "gen_ai.evaluation.name"
_PREFIXES = ("evalshelf.eval.", "signaldb.eval.")
_RUN_KEYS = frozenset(prefix + "run_id" for prefix in _PREFIXES)


class Placement(Input):
    run_id: RunId
    case_id: CaseId
    set: Name | None = None
    set_revision: RevisionNumber | None = None
    trial: TrialNumber = 0


@dataclass(slots=True)
class Judged:
    name: str
    value: float | None
    label: str | None
    error: str | None
    explanation: str | None
    evaluator: str | None


@dataclass(slots=True)
class Report:
    """A score; or, without `judged`, a span that says which trial it is."""

    trace_id: str | None
    span_id: str | None
    time: int
    agent: Claim
    version: Claim
    placement: Placement | None
    judged: Judged | None


def is_score(event: Event) -> bool:
    return event.name == EVENT_NAME or (not event.name and _NAME in event.attributes)


def read_score(record: RawLog, on_span: Attributes | None = None) -> Report:
    """Raises ValueError with the reason when the record cannot be stored."""
    own = record.event.attributes
    name = _text(own.get(_NAME))
    if name is None or len(name) > 255:
        raise ValueError(f"a score needs a {_NAME} of 1 to 255 characters")
    context = ChainMap(own, on_span or {}, record.origin.scope, record.origin.resource)
    value, error = _number(own.get("gen_ai.evaluation.score.value"))
    judged = Judged(
        name=name,
        value=value,
        label=_text(own.get("gen_ai.evaluation.score.label")),
        error=_text(own.get("error.type")) or error,
        explanation=_text(own.get("gen_ai.evaluation.explanation")),
        evaluator=_text(_placing(context, "evaluator")),
    )
    agent, version = _claims(own, record.origin)
    return Report(record.trace_id, record.span_id, record.event.time, agent, version, _place(context), judged)


def read_trial(span: RawSpan) -> Report | None:
    """A span that names its run and case counts as a trial even if it crashes before it is scored."""
    if _RUN_KEYS.isdisjoint(span.attributes) and _RUN_KEYS.isdisjoint(span.origin.resource):
        return None
    context = ChainMap(span.attributes, span.origin.scope, span.origin.resource)
    if _placing(span.attributes, "case_id") is None:
        return None
    agent, version = _claims({}, span.origin)
    return Report(span.trace_id, span.span_id, span.end, agent, version, _place(context), None)


def _claims(own: Attributes, origin: Origin) -> tuple[Claim, Claim]:
    stated = ChainMap(own, origin.scope, origin.resource)
    agent, version = (
        claim(_text(stated.get(f"gen_ai.agent.{key}")), _text(origin.resource.get(f"service.{key}")))
        for key in ("name", "version")
    )
    return agent, version


def _place(context: Mapping[str, Any]) -> Placement | None:
    fields = {name: _text(_placing(context, name)) for name in Placement.model_fields}
    if fields["run_id"] is None:
        return None
    try:
        return parse(Placement, {name: value for name, value in fields.items() if value is not None})
    except Invalid as error:
        raise ValueError(f"evalshelf.eval.{error.details[0]}") from None


def _placing(context: Mapping[str, Any], name: str) -> Any:
    return next((context[prefix + name] for prefix in _PREFIXES if prefix + name in context), None)


def _text(value: Any) -> str | None:
    text = as_text(value)
    return text if text.strip() else None


def _number(value: Any) -> tuple[float | None, str | None]:
    """A judge that sends NaN or words has failed: that is an evaluator error, not a low score."""
    if value is None:
        return None, None
    try:
        if abs(number := float(value)) <= MAX_SCORE:
            return number, None
    except (TypeError, ValueError, OverflowError):
        pass
    return None, f"the score is not a number: {shorten(as_text(value), 40)}"
