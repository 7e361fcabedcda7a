"""Reads `gen_ai.evaluation.result` records, and the attributes that place them in a run."""

from collections import ChainMap
from collections.abc import Mapping
from typing import Any, NamedTuple

from evalshelf.contracts.base import Input, Name, RevisionNumber
from evalshelf.contracts.cases import CaseId
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.runs import RunId, TrialNumber
from evalshelf.contracts.scores import MAX_SCORE
from evalshelf.contracts.traces import REPLAY_ATTRIBUTE
from evalshelf.contracts.validation import parse
from evalshelf.formats.conventions.reading import name_in
from evalshelf.formats.otlp.model import Attributes, Event, Origin, RawLog, RawSpan
from evalshelf.rules.common.wording import as_text, shorten
from evalshelf.rules.runs.attribution import Attribution, claim
from evalshelf.rules.runs.incoming import IncomingScore, TrialKey
from evalshelf.rules.scoring.findings import Finding
from evalshelf.rules.sets.revisions import digest

EVENT_NAME = "gen_ai.evaluation.result"
_NAME = "gen_ai.evaluation.name"
_PREFIXES = ("evalshelf.eval.", "signaldb.eval.")
_RUN_KEYS = frozenset(prefix + "run_id" for prefix in _PREFIXES)
_REPLAY_KEYS = _RUN_KEYS | {REPLAY_ATTRIBUTE}


class Placement(Input):
    run_id: RunId
    case_id: CaseId
    set: Name | None = None
    set_revision: RevisionNumber | None = None
    trial: TrialNumber = 0
    rerun: bool | None = None

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.case_id, self.trial)


class Report(NamedTuple):
    """A score; or, without one, a span that says which trial it is."""

    trace_id: str | None
    span_id: str | None
    time: int
    attribution: Attribution
    placement: Placement | None
    score: IncomingScore | None


def is_score(event: Event) -> bool:
    return event.name == EVENT_NAME or (not event.name and _NAME in event.attributes)


def read_score(record: RawLog, on_span: Attributes | None = None) -> Report:
    """Raises ValueError with the reason when the record cannot be stored."""
    attributes, trace_id, span_id = record.event.attributes, record.trace_id, record.span_id
    name = _text(attributes.get(_NAME))
    if name is None or len(name) > 255:
        raise ValueError(f"a score needs a {_NAME} of 1 to 255 characters")
    context = ChainMap(attributes, on_span or {}, record.origin.scope, record.origin.resource)
    value, not_a_number = _number(attributes.get("gen_ai.evaluation.score.value"))
    label = _text(attributes.get("gen_ai.evaluation.score.label"))
    error = _text(attributes.get("error.type")) or not_a_number
    explanation = _text(attributes.get("gen_ai.evaluation.explanation"))
    evaluator, placement = _text(_placing(context, "evaluator")), _place(context)
    response_id = None if trace_id else name_in(attributes, "gen_ai.response.id")
    # Stored digests were made from this list, so it must stay as it is.
    content = [trace_id, span_id, name, value, label, error, explanation, evaluator]
    score = IncomingScore(
        name,
        Finding(value, label, explanation, error),
        trial=placement.key if placement else None,
        evaluator=evaluator,
        trace_id=trace_id,
        span_id=span_id,
        created_at=record.event.time or None,
        digest=digest([*content, response_id] if response_id else content),
        response_id=response_id,
        is_replay=says_replay(attributes, record.origin),
    )
    attribution = _attribution(attributes, record.origin)
    return Report(trace_id, span_id, record.event.time, attribution, placement, score)


def says_replay(attributes: Attributes, origin: Origin) -> bool:
    """A result that names a run says so too, even if the run refuses it."""
    if attributes.keys().isdisjoint(_REPLAY_KEYS) and origin.resource.keys().isdisjoint(_REPLAY_KEYS):
        return False
    context = ChainMap(attributes, origin.resource)
    is_marked = as_text(context.get(REPLAY_ATTRIBUTE)).strip().lower() in ("true", "1")
    return is_marked or _text(_placing(context, "run_id")) is not None


def read_trial(span: RawSpan) -> Report | None:
    """A span that names its run and case counts as a trial even if it crashes before it is scored."""
    context = ChainMap(span.attributes, span.origin.scope, span.origin.resource)
    if _placing(span.attributes, "case_id") is None:
        return None
    return Report(span.trace_id, span.span_id, span.end, _attribution({}, span.origin), _place(context), None)


def _attribution(attributes: Attributes, origin: Origin) -> Attribution:
    stated = ChainMap(attributes, origin.scope, origin.resource)
    agent, version = (
        claim(_text(stated.get(f"gen_ai.agent.{key}")), _text(origin.resource.get(f"service.{key}")))
        for key in ("name", "version")
    )
    return Attribution(agent, version)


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
    """An evaluator that sends NaN or words has failed: that is an evaluator error, not a low score."""
    if value is None:
        return None, None
    try:
        if abs(number := float(value)) <= MAX_SCORE:
            return number, None
    except (TypeError, ValueError, OverflowError):
        pass
    return None, f"the score is not a number: {shorten(as_text(value), 40)}"
