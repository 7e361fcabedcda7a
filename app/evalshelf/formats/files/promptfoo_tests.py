"""promptfoo's tests, from its YAML or its CSV: variables become the input, and assertions the checks."""

import re
from collections import Counter
from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.case_checks import CaseCheck
from evalshelf.contracts.cases import CaseField
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.validation import clean, parse
from evalshelf.formats.files.table import Table
from evalshelf.formats.messages import decoded
from evalshelf.rules.common.wording import as_text, listing, plural

_EXPECTED = re.compile(r"__expected\d*", re.IGNORECASE)
_PREFIX = re.compile(
    r"(?P<type>(?:not-)?(?:i?contains(?:-(?:all|any|json|html|sql|xml))?|equals|regex|starts-with|is-[a-z-]+"
    r"|javascript|python|ruby|file(?=://)|fn|eval|grade|llm-rubric|g-eval|factuality|model-graded-[a-z-]+|similar"
    r"|answer-relevance|context-(?:faithfulness|recall|relevance)|classifier|moderation|levenshtein|latency"
    r"|cost|perplexity(?:-score)?|rouge-[nls]|bleu|gleu|meteor|webhook|word-count|finish-reason|select-best))"
    r"(?:\((?P<threshold>[\d.]+)\))?(?::\s*(?P<value>.*))?",
    re.DOTALL,
)
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_TYPES = {"equals": "equals", "contains": "contains", "regex": "regex", "trajectory:tool-used": "calls"}


def adapt(table: Table) -> dict[CaseField, str]:
    """Rewrites the table if it holds such tests, and returns the columns to propose."""
    config = table.wrapper or (table.rows[0].cells if table.rows else {})
    if "providers" in config and isinstance(elsewhere := config.get("tests"), str):
        raise Invalid(
            clean(f"This promptfoo config keeps its tests in {elsewhere!r:.200}. Upload that file.")
        )
    is_flat = any(_EXPECTED.fullmatch(name) or name.lower() == "__description" for name in table.columns)
    proposed = _from_columns(table) if is_flat else _from_objects(table)
    if proposed is None:
        return {}
    _make_checks(table)
    names = [as_text(name).strip() for name in table.values("description")]
    if "id" not in table.columns and len({n for n in names if 0 < len(n) <= limits.CASE_ID}) == len(
        table.rows
    ):
        proposed["id"] = "description"
    used = dict.fromkeys(column for row in table.rows for column in row.cells)
    table.columns = list(dict.fromkeys(column for column in (*table.columns, *used) if column in used))
    return proposed


def _from_objects(table: Table) -> dict[CaseField, str] | None:
    own = [given for given in table.values("vars") if isinstance(given, dict)]
    shared = table.wrapper.get("defaultTest")
    shared = shared if isinstance(shared, dict) else {}
    names = {name for given in own for name in given}
    if not (own and (len(names) == 1 or shared or any(map(_assertions, table.values("assert"))))):
        return None
    if count := sum(_is_expanded(value) for given in own for value in given.values()):
        table.warnings.append(
            f"{plural(count, 'variable is', 'variables are')} a list or a file://, and stayed as written."
            " promptfoo would run each item, or read the file."
        )
    table.count_text(len(as_text(shared or None)) * len(table.rows))
    for _, cells, _ in table.rows:
        defaults, given = (
            v if isinstance(v := holder.get("vars"), dict) else {} for holder in (shared, cells)
        )
        cells["vars"] = variables = defaults | given
        if listed := [*_assertions(shared.get("assert")), *_assertions(cells.get("assert"))]:
            # They were written for what the transform makes of an output.
            options = [one for holder in (shared, cells) if isinstance(one := holder.get("options"), dict)]
            how = {key: value for one in options for key, value in one.items() if key == "transform"}
            cells["assert"] = [how | _filled_in(one, variables, table) for one in listed]
        for name in names if len(names) == 1 else ():
            cells[f"vars.{name}"] = variables.pop(name, None)
        if not variables:
            del cells["vars"]
    return {"input": f"vars.{min(names)}"} if len(names) == 1 else {}


def _is_expanded(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(item, str) for item in value)
    return isinstance(value, str) and value.startswith("file://")


def _from_columns(table: Table) -> dict[CaseField, str] | None:
    expected = list(filter(_EXPECTED.fullmatch, table.columns))
    variables = [column for column in table.columns if not column.startswith("__") and column.lower() != "id"]
    has_input = table.shape.fits(variables)
    # Plain answers under a usual header are a table like any other.
    cells_of = (as_text(cell).strip() for column in expected for cell in table.values(column))
    is_plain = not any(map(_PREFIX.fullmatch, cells_of))
    if is_plain and has_input and len(expected) < 2:
        return None
    for _, cells, _ in table.rows:
        given = {name: cells[name] for name in variables if name in cells}
        listed = [
            _filled_in(_spelt(cells.pop(column)), given, table) for column in expected if column in cells
        ]
        cells["assert"] = listed
        if answers := [one["value"] for one in listed if one["type"] == "equals" and one.get("value")]:
            cells["__expected"] = answers[0]
        if about := {
            name[11:]: cells.pop(name) for name in list(cells) if name[:11].lower() == "__metadata:"
        }:
            cells["metadata"] = about
        for name in [name for name in cells if name.lower() == "__description"]:
            cells["description"] = cells.pop(name)
        if given and len(variables) > 1 and not has_input:
            cells["vars"] = {name: cells.pop(name) for name in given}
    return {"input": variables[0]} if len(variables) == 1 else {}


def _spelt(cell: Any) -> dict[str, Any]:
    text = as_text(cell).strip()
    if not (found := _PREFIX.fullmatch(text)):
        return {"type": "equals", "value": text}
    said = {key: part for key, part in found.groupdict().items() if part}
    if found["value"] and found["type"].endswith(("-all", "-any")):
        return said | {"value": [part.strip() for part in found["value"].split(",")]}
    return said


def _assertions(given: Any) -> list[dict[str, Any]]:
    return [one for one in given if isinstance(one, dict)] if isinstance(given, list) else []


def _filled_in(assertion: dict[str, Any], variables: dict[str, Any], table: Table) -> dict[str, Any]:
    if not (
        isinstance(value := assertion.get("value"), str) and (found := _VARIABLE.fullmatch(value.strip()))
    ):
        return assertion
    filled = variables.get(found[1], value)
    table.count_text(len(as_text(filled)))
    return assertion | {"value": filled}


def _make_checks(table: Table) -> None:
    lacking: Counter[str] = Counter()
    for _, cells, _ in table.rows:
        checks, left = [], []
        for assertion in _assertions(cells.get("assert")):
            if made := _checks(assertion):
                checks += made
            else:
                left.append(assertion)
                lacking[_kind(assertion)] += 1
        if isinstance(cells.get("assert"), list):
            del cells["assert"]
        cells |= {name: found for name, found in (("checks", checks), ("assert", left)) if found}
    if lacking:
        table.warnings.append(
            f"No check here does what {plural(lacking.total(), 'assertion does', 'assertions do')}:"
            f" {clean(listing(list(lacking)))}. They are kept in the metadata, under assert."
        )


def _kind(assertion: dict[str, Any]) -> str:
    kind = as_text(assertion.get("type") or "$ref")
    is_had = _checks({"type": kind, "value": {} if kind.endswith("json") else "a"})
    return f"{kind} with such a value or option" if is_had else kind


def _checks(assertion: dict[str, Any]) -> list[dict[str, Any]]:
    """None, unless they ask just what the assertion does."""
    kind, value = as_text(assertion.get("type")), assertion.get("value")
    if kind == "assert-set" and "threshold" not in assertion:
        each = [_checks(one) for one in _assertions(assertion.get("assert"))]
        return [check for made in each for check in made] if all(each) else []
    if (
        "transform" in assertion
        or assertion.get("weight") == 0
        or re.search(r"\{[{%] ?\w|file://", as_text(value))
    ):
        return []
    how = {"negate": kind.startswith("not-"), "ignore_case": "icontains" in kind}
    kind = kind.removeprefix("not-").replace("icontains", "contains")
    found: list[tuple[str, Any]] = []
    match kind, value:
        case "equals", list():
            found = [("equals", [value])]
        case "contains-any", _:
            found = [("contains", value)]
        case "contains-all", _ if not how["negate"]:
            found = [("contains", one) for one in (value if isinstance(value, list) else [value])]
        case "starts-with", str():
            found = [("regex", "^" + re.sub(r"[^\w\s]", lambda m: "\\" * m[0].isascii() + m[0], value))]
        case "is-json", _:
            found = [("json_schema", decoded(value) or {})]
        case _ if kind in _TYPES:
            found = [(_TYPES[kind], value)]
    try:
        return [parse(CaseCheck, {"type": type, "value": one, **how}).model_dump() for type, one in found]
    except Invalid:
        return []
