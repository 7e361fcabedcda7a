"""Inspect's logs: `.json`, and `.eval`, which is a zip with a file for each sample."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from evalshelf.contracts import limits
from evalshelf.contracts.errors import Invalid, TooLarge
from evalshelf.contracts.validation import any_json, clean
from evalshelf.formats.files import archives
from evalshelf.formats.messages import find_messages
from evalshelf.formats.results import values
from evalshelf.formats.results.samples import Sample
from evalshelf.formats.results.tools.reading import Report, at, did, labels, several, shaped
from evalshelf.rules.common.chats import message
from evalshelf.rules.common.wording import as_text, plural
from evalshelf.rules.scoring.findings import Finding

_HEADERS = ("_journal/start.json", "header.json")
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_PARTS = ("id", "epoch", "input", "target", "metadata", "scores", "error", "total_time", "model_usage")


class _Sample(msgspec.Struct):
    id: str | int
    epoch: int = 1
    input: Any = None
    target: Any = None
    metadata: Any = None
    scores: dict[str, dict[str, Any]] | None = None
    error: dict[str, Any] | None = None
    total_time: float | None = None
    model_usage: dict[str, dict[str, Any]] | None = None
    # The rest comes from its messages and events.
    output: str | None = None
    calls: list[Any] | None = None
    was_scoring: bool = False
    scoring_seconds: float = 0
    scoring_usage: list[tuple[str, dict[str, Any]]] = []


def is_log(names: list[str]) -> bool:
    return any(name in names for name in _HEADERS)


def unpack(data: bytes) -> dict[str, Any]:
    """As a `.json` log, with no more of each sample than is read."""
    header: dict[str, Any] = {"status": "started"}
    samples, size = {}, 0
    wanted = archives.members(
        data, "Inspect log", limits.LOG_BYTES, lambda name: name in _HEADERS or name.startswith("samples/")
    )
    for name, content in wanted:
        try:
            part = any_json(content.decode()) if content else None
        except (ValueError, RecursionError):
            raise Invalid(clean(f"The Inspect log is damaged: {name[:100]} is not JSON.")) from None
        if name in _HEADERS:
            header |= part if isinstance(part, dict) else {}
        elif isinstance(part, dict):
            # A sample that was scored again is in the zip twice.
            samples[name] = kept = json.dumps(_kept(part), ensure_ascii=False)
            if (size := size + len(kept)) > limits.BODY_BYTES:
                raise TooLarge(
                    f"The log's inputs and answers are over the limit of {limits.BODY_BYTES // 2**20} MiB."
                )
    return header | {"kept": any_json(f"[{','.join(samples.values())}]")}


def read(document: Any) -> Report | None:
    if not (at(document, "eval", "task") and "status" in document):
        return None
    listed = document.get("kept") or [
        _kept(one) for one in shaped(list[dict[str, Any]], document.get("samples") or [])
    ]
    found, order = shaped(list[_Sample], listed), at(document, "eval", "dataset", "sample_ids")
    places = {as_text(one): n for n, one in enumerate(order if isinstance(order, list) else ())}
    found.sort(key=lambda one: (places.get(str(one.id), len(places)), one.epoch))
    # These were stopped from outside, which is not the agent's doing.
    done = [one for one in found if not as_text(at(one.error, "message")).startswith("CancelledError")]
    metrics: dict[str, list[str]] = {}
    for one in done:
        for scorer, name, _ in _findings(one):
            metrics[scorer] = list(dict.fromkeys([*metrics.get(scorer, ()), name]))
    for declared in shaped(list[dict[str, Any]], at(document, "eval", "scorers") or []):
        metrics.setdefault(name := as_text(declared.get("name")), [name])
    report = Report([_sample(one, metrics) for one in done])
    if document["status"] != "success" or len(done) < len(found):
        report.warnings.append(
            f"Inspect did not finish this log (its status is {as_text(document['status'])[:20]}). It holds"
            f" {plural(len({one.id for one in done}), 'case')}{f' of {len(places):,}' if places else ''}."
        )
    return report


def _kept(sample: dict[str, Any]) -> dict[str, Any]:
    said = find_messages(sample.get("messages"))
    choices, events = at(sample, "output", "choices"), sample.get("events")
    output = at(sample, "output", "completion") or "".join(one.text for one in find_messages(choices)[:1])
    events = [event for event in events if isinstance(event, dict)] if isinstance(events, list) else []
    begins = (n for n, one in enumerate(events) if one.get("type") in ("scorers", "scorer"))
    scoring = events[next(begins, len(events)) :]
    asked = len(sample["input"]) if isinstance(sample.get("input"), list) else 0
    calls = [call for one in said[asked:] for call in one.calls]
    graders = [event for event in scoring if event.get("event") == "model"]
    return {name: sample[name] for name in _PARTS if name in sample} | {
        "output": as_text(output),
        "calls": calls if calls or any(event.get("tools") for event in events) else None,
        "was_scoring": bool(scoring),
        "scoring_seconds": sum(s for one in graders if type(s := at(one, "output", "time")) is float),
        "scoring_usage": [(as_text(e.get("model")), u) for e in graders if (u := at(e, "output", "usage"))],
    }


def _findings(sample: _Sample) -> Iterator[tuple[str, str, Finding]]:
    for scorer, score in (sample.scores or {}).items():
        value, reason = score.get("value"), score.get("explanation")
        for name, part in value.items() if isinstance(value, dict) else [(scorer, value)]:
            # Two scorers may give values of one name.
            is_shared = name != scorer and any(
                other != scorer and (other == name or at(one, "value", name) is not None)
                for other, one in (sample.scores or {}).items()
            )
            is_grade = isinstance(part, str) and part in _GRADES
            finding = (
                values.decided(part == "C", _GRADES[str(part)], reason)
                if is_grade
                else values.of_tool(part, reason)
            )
            yield scorer, f"{scorer}.{name}" if is_shared else name, finding


def _sample(sample: _Sample, metrics: dict[str, list[str]]) -> Sample:
    findings = {name: finding for _, name, finding in _findings(sample)}
    error = (as_text(at(sample.error, "message")) or "error") if sample.error else None
    if error and sample.was_scoring:
        lacking = [
            name for scorer, names in metrics.items() if scorer not in (sample.scores or {}) for name in names
        ]
        if lacking:
            findings, error = dict.fromkeys(lacking, Finding(error=error)) | findings, None
    asked = sample.input
    if isinstance(asked, list):
        asked = [message(one.role, one.text) for one in find_messages(asked)] or asked
    seconds = sample.total_time and sample.total_time - sample.scoring_seconds
    return Sample(
        id=str(sample.id),
        input=asked,
        reference=several(sample.target),
        fields=did(sample.output, error, seconds, sample.calls, _usage(sample))
        | {"trial": max(0, sample.epoch - 1)},
        findings=findings,
        about=labels(sample.metadata),
    )


def _usage(sample: _Sample) -> Iterator[dict[str, Any]]:
    """Without what its graders used. Its count of the input leaves cached tokens out."""
    names = {
        "input_tokens": "input_tokens",
        "output_tokens": "output_tokens",
        "input_tokens_cache_read": "cache_read_input_tokens",
        "input_tokens_cache_write": "cache_creation_input_tokens",
        "total_cost": "cost_usd",
    }
    for model, usage in (sample.model_usage or {}).items():
        graders = [used for name, used in sample.scoring_usage if name == model]
        own = {
            ours: usage[theirs]
            - sum([n for used in graders if isinstance(n := used.get(theirs), int | float)])
            for theirs, ours in names.items()
            if type(usage.get(theirs)) in (int, float)
        }
        if own.get("input_tokens") or own.get("output_tokens"):
            yield own | {"model": model}
