"""What every reader of results gives, and how that becomes runs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import msgspec

from evalshelf.contracts import limits
from evalshelf.contracts.cases import UPLOAD, Case
from evalshelf.contracts.errors import Detail, Invalid, TooLarge
from evalshelf.contracts.runs import ResultRow
from evalshelf.contracts.validation import clean, parse, unstorable
from evalshelf.formats.files import cells
from evalshelf.rules.common.wording import as_text, shorten
from evalshelf.rules.runs.matching import OF_THE_TRIAL, FileRun
from evalshelf.rules.scoring.findings import Finding
from evalshelf.rules.sets.inputs import generated_id, key_of


class Sample(msgspec.Struct, gc=False):
    """One attempt at one case, or in a table with a row for each score, one of those."""

    id: Any = None
    input: Any = None
    reference: Any = None
    # Fields of a `ResultRow`. Without `trial`, a case's samples are numbered as they come.
    fields: dict[str, Any] = {}
    findings: dict[str, Finding] = {}
    # Further fields of its `Case`.
    about: dict[str, Any] = {}
    # With the reference, what tells it from another case of the same input.
    distinction: Any = None
    variant: str | None = None
    line: int | None = None
    known_storable: bool = False


def storable(value: Any, depth: int = 8) -> Any:
    """NaN as null, and U+FFFD for a character that no database takes."""
    if isinstance(value, str):
        return clean(value)
    if not value or not unstorable([[[value]]]):
        return value
    if isinstance(value, dict) and depth:
        return {clean(key): storable(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list) and depth:
        return [storable(item, depth - 1) for item in value]
    return None if cells.without_nan(value) is None else clean(as_text(value))


def check_count(scores: int) -> None:
    if scores > limits.RESULT_SCORES:
        raise TooLarge(f"The file has more than the limit of {limits.RESULT_SCORES:,} scores.")


def runs_of(samples: Sequence[Sample], problems: list[Detail]) -> list[FileRun]:
    """One for each variant."""
    check_count(sum(len(sample.findings) for sample in samples))
    # One error or reason can stand for every score of a row.
    findings = (finding for sample in samples for finding in sample.findings.values())
    if sum(len(one.error or "") + len(one.explanation or "") for one in findings) > limits.FILE_TEXT:
        raise TooLarge(limits.TOO_MUCH_TEXT)
    runs: dict[str | None, FileRun] = {}
    checked = lru_cache(maxsize=4096)(_checked)
    counted: Counter[tuple[str | None, str, Any]] = Counter()
    for sample, case_id in zip(samples, _ids(samples), strict=True):
        run = runs.get(sample.variant) or runs.setdefault(sample.variant, FileRun(sample.variant))
        fields = {"case_id": case_id, **sample.fields} if case_id is not None else sample.fields
        if "trial" not in fields and isinstance(case_id, str):
            fields["trial"] = counted[key := (sample.variant, case_id, as_text(fields.get("name")))]
            counted[key] += 1
            run.times[case_id] = max(run.times.get(case_id, 0), counted[key])
        try:
            _add_rows(run, sample, fields, checked)
        except Invalid as error:
            where = "" if sample.line else f"case {shorten(clean(as_text(case_id)), 60)}, "
            problems += [
                one.model_copy(update={"field": where + (one.field or "") or None}) for one in error.details
            ]
            continue
        if sample.input is not None and case_id not in run.cases:
            _add_case(run, case_id, sample)
        if case_id != sample.id:
            run.made_up.add(case_id)
            run.paired_by = "input"
    return list(runs.values())


def _ids(samples: Sequence[Sample]) -> list[Any]:
    """From the input where there is none. So two files give a case the same one."""
    loose = {n: sample for n, sample in enumerate(samples) if sample.id is None and sample.input is not None}
    keys = {n: key_of(storable(sample.input)) for n, sample in loose.items()}
    marks = {n: key_of(storable([sample.reference, sample.distinction])) for n, sample in loose.items()}
    kinds = defaultdict(set)
    for n, key in keys.items():
        kinds[key].add(marks[n])
    made = {n: generated_id([key, marks[n]] if len(kinds[key]) > 1 else key) for n, key in keys.items()}
    return [made.get(n, sample.id) for n, sample in enumerate(samples)]


def _add_rows(
    run: FileRun, sample: Sample, fields: dict[str, Any], checked: Callable[[str, Finding], Any]
) -> None:
    rows, further = [], []
    if not sample.findings or ("name" in fields and not {"score", "label", "error"}.isdisjoint(fields)):
        rows.append(parse(ResultRow, fields, sample.line, sample.known_storable))
        if sample.findings:
            fields = {k: v for k, v in fields.items() if k not in Finding._fields}
    for n, named in enumerate(sample.findings.items()):
        if n and fields.keys().isdisjoint(Finding._fields) and (score := checked(*named)):
            further.append(score)
        else:
            rows.append(parse(ResultRow, fields | _said(*named), sample.line, sample.known_storable))
            fields = {key: value for key, value in fields.items() if key not in OF_THE_TRIAL}
    run.rows += rows
    if further:
        run.further[len(run.rows) - 1] = further


def _said(name: str, finding: Finding) -> dict[str, Any]:
    return {"name": name} | {key: part for key, part in finding._asdict().items() if part is not None}


def _checked(name: str, finding: Finding) -> tuple[str, Finding] | None:
    """None if it is no good score."""
    try:
        row = parse(ResultRow, {"case_id": "any"} | _said(name, finding))
    except Invalid:
        return None
    return name, finding._replace(score=row.score)


def _add_case(run: FileRun, case_id: str, sample: Sample) -> None:
    given = {"input": sample.input, "reference": sample.reference, **sample.about}
    said = {name: value for name, part in given.items() if (value := storable(part)) not in (None, [], {})}
    if "input" in said:
        run.cases[case_id] = parse(Case, {"id": case_id, "source": UPLOAD, **said}, sample.line, True)
