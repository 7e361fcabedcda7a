"""What the readers of other tools' files share."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec

from evalshelf.contracts import limits
from evalshelf.contracts.calls import call_name
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.validation import clean
from evalshelf.formats.results import values
from evalshelf.formats.results.samples import Sample
from evalshelf.rules.common.wording import as_text
from evalshelf.rules.costs.reported import as_columns, read_usage
from evalshelf.rules.scoring.findings import Finding
from evalshelf.rules.sets.inputs import key_of

T = TypeVar("T")


@dataclass
class Report:
    samples: list[Sample]
    warnings: list[str] = field(default_factory=list)


class Camel(msgspec.Struct, rename="camel"):
    pass


def shaped(kind: type[T], value: Any) -> T:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(clean(str(error).replace("`", ""))) from None
    except UnicodeError:
        raise Invalid("a field that is no text holds a lone surrogate") from None


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def by_name(findings: Iterable[tuple[str, Finding]]) -> dict[str, Finding]:
    each = defaultdict(list)
    for name, finding in findings:
        each[name].append(finding)
    return {name: values.all_of(found) for name, found in each.items()}


def did(
    output: Any = None,
    crash: str | None = None,
    seconds: float | None = None,
    calls: Iterable[Any] | None = None,
    usage: Iterable[dict[str, Any]] = (),
) -> dict[str, Any]:
    """The fields of a trial. `usage` has a provider's object for each model."""
    fields = {
        "output": None if crash else output,
        "agent_error": crash,
        "latency_ms": seconds * 1000 if seconds is not None and 0 <= seconds < 1e12 else None,
        "tools_called": None if calls is None else [call for call in calls if call_name(call)],
    }
    reported = [one for one in usage if any(part is not None for part in one.values())]
    used = as_columns(read_usage({"usage": reported})) if reported else {}
    return {name: value for name, value in fields.items() if value is not None} | used


def drop_unfit_names(samples: list[Sample]) -> list[Sample]:
    """A name is an id only if it is short enough, and that of one case."""
    cases = defaultdict(set)
    for sample in samples:
        sample.id = as_text(sample.id).strip() or None
        cases[sample.id].add(key_of([as_text(sample.input), as_text(sample.distinction)]))
    for sample in samples:
        if (
            sample.id
            and sample.input is not None
            and (len(cases[sample.id]) > 1 or len(sample.id) > limits.CASE_ID)
        ):
            sample.id, sample.distinction = None, [sample.id, sample.distinction]
    return samples


def several(answers: Any) -> Any:
    """A list of targets means any of them."""
    if isinstance(answers, list) and answers and all(isinstance(one, str) for one in answers):
        return answers[0] if len(answers) == 1 else {"any_of": answers}
    return None if answers == "" else answers


def labels(metadata: Any) -> dict[str, Any]:
    return {"metadata": metadata} if isinstance(metadata, dict) else {}
