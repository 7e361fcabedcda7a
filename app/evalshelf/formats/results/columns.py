"""Proposes which column of a table of results holds what."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import median

from evalshelf.contracts import limits
from evalshelf.contracts.results import METRIC
from evalshelf.formats.files import case_columns, cells, paths
from evalshelf.formats.files.table import Shape, Table, plain
from evalshelf.formats.results import metrics, usage_columns, values
from evalshelf.formats.results.fields import suits
from evalshelf.formats.results.samples import check_count
from evalshelf.rules.common.wording import as_text

_IDS = (
    "caseid case testcaseid itemid id testid exampleid sampleid questionid taskid evalid docid instanceid qid"
)
_ANSWERS = ("answer", "answers", "output", "outputs", "finalresponse")
# Best first.
_NAMES = {
    "case_id": _IDS,
    "name": "name evaluatorname scorename metricname metric evaluator criterion",
    "score": "score value",
    "trial": "trial attempt repetition",
    "explanation": "explanation reason reasoning comment",
    "output": "output actualoutput response modelresponse modeloutput modelanswer generatedanswer"
    " generatedoutput generatedtext generation actualanswer actualresponse agentresponse agentanswer"
    " llmresponse llmoutput llmanswer prediction predictedanswer predicted completion finalresponse actual"
    " outputs answer",
    "output_reasoning": "outputreasoning",
    "tools_called": "toolscalled toolcalls",
    "input": " ".join(case_columns.names_of("input")),
    "reference": " ".join(
        [*(n for n in case_columns.names_of("reference") if n not in _ANSWERS), "gold", *_ANSWERS[:2]]
    ),
    "tags": "tags tag",
    **{name: plain(name) for name in ("chat", "label", "error", "evaluator", "trace_id", "span_id")},
    **{name: plain(name) for name in ("latency_ms", "agent_error", "rerun")},
    **usage_columns.NAMES,
}
_OF_A_SCORE = ("name", "score", "label")
_TRIALS = ("epoch", "repeat", "replicate", "iteration", "run", "runnumber", "trialnumber")
_VARIANTS = ("variant", "provider", "model", "modelname", "modelid", "promptversion", "version", "experiment")
_CATEGORIES = ("category", "topic", "intent")
_A_CATEGORY = re.compile(r"[\w &/.:-]{0,50}")
_LATENCY = re.compile(
    r"(?:total|run|response|execution|agent|task|elapsed)?(?:latency|duration|elapsed|time)(?:in)?"
    r"(?:(?P<latency_ms>ms|msec|millis|milliseconds)|(?P<latency_s>s|secs?|seconds))?"
)

RESULT_FILE = Shape(
    known=frozenset(" ".join(_NAMES.values()).split()),
    required=frozenset([*_IDS.split(), *case_columns.CASE_FILE.required]),
    max_rows=limits.RESULT_ROWS,
    too_many=f"The file has more than the limit of {limits.RESULT_ROWS:,} rows.",
)


@dataclass
class Layout:
    table: Table
    chosen: Mapping[str, str | None]
    # From field to column.
    fields: dict[str, str] = field(default_factory=dict)
    # From an evaluator's name to the column of its scores, and to that of its reasons.
    metrics: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    # Whether it has no column such as `score`, so that its metrics were told by their cells.
    is_wide: bool = False

    @property
    def free(self) -> dict[str, str]:
        """By plain name."""
        return {plain(column): column for column in reversed(self.unused)}

    @property
    def unused(self) -> list[str]:
        used = {*self.fields.values(), *self.metrics.values(), *self.reasons.values()}
        return [column for column in self.table.columns if column not in used]

    @property
    def mapping(self) -> dict[str, str]:
        return self.fields | {METRIC + name: column for name, column in self.metrics.items()}

    @property
    def has_our_ids(self) -> bool:
        return plain(self.fields.get("case_id", "")) == "caseid"

    def is_open(self, name: str) -> bool:
        return name not in self.chosen and name not in self.fields

    def take(self, among: Mapping[str, str], names: Mapping[str, str]) -> None:
        """Maps each open field to the column of its best name."""
        for name, known in names.items():
            found = (
                among[one] for one in known.split() if one in among and among[one] not in self.fields.values()
            )
            if self.is_open(name) and (column := next(found, None)):
                self.fields[name] = paths.column_for(self.table, name, column)

    def add_metric(self, name: str, column: str) -> None:
        if METRIC + name not in self.chosen:
            self.metrics[column if name in self.metrics else name] = column


def has_prefix(column: str) -> bool:
    return column.lower().startswith(METRIC)


def choose_columns(table: Table, chosen: Mapping[str, str | None], surely: list[str]) -> Layout:
    """The user's choices, and proposals for the rest. `surely` are metrics even if they are blank."""
    layout = Layout(table, chosen)
    for name, wanted in chosen.items():
        if wanted:
            into = layout.metrics if name.startswith(METRIC) else layout.fields
            into[name.removeprefix(METRIC).strip()] = paths.column_for(table, name, wanted)
    layout.take(layout.free, _NAMES)
    # In our own layout, a bad cell is refused by its line instead.
    if not layout.has_our_ids:
        for name, column in list(layout.fields.items()):
            if name not in chosen and not suits(name, table.values(column)):
                del layout.fields[name]
    for column in layout.unused:
        if has_prefix(column) and column[len(METRIC) :].strip():
            layout.add_metric(column[len(METRIC) :], column)
    if not (_has_row_for_each_score(layout) or any(map(has_prefix, table.columns))):
        _read_as_wide(layout, surely)
    _take_leaves(layout, layout.unused)
    _take_latency(layout)
    _take_category(layout)
    return layout


def _has_row_for_each_score(layout: Layout) -> bool:
    table, fields = layout.table, layout.fields
    has_score = "score" in fields or "label" in fields
    if "name" not in fields:
        # Our own layout that has lost its names must not pass for one evaluator's.
        is_ours = "case_id" in fields and all(fields.get(column) == column for column in table.columns)
        return has_score and not layout.chosen.keys() & _OF_A_SCORE and (is_ours or _repeats_ids(layout))
    names = list(map(as_text, table.values(fields["name"])))
    is_plain_name = plain(fields["name"]) == "name" and "name" not in layout.chosen
    if has_score:
        # With another name and another case in each row, the names are those of the cases.
        key = fields.get("case_id") or fields.get("input") or fields["name"]
        are_distinct = len(set(names)) == len(set(map(as_text, table.values(key)))) == len(table.rows)
        is_enough = len(names) > (4 if "case_id" in fields else 2)
        return not (is_plain_name and plain(key) != "caseid" and are_distinct and is_enough)
    numbers = [column for column in layout.unused if metrics.is_metric(table, column)]
    if len(numbers) == 1 and not is_plain_name and not metrics.is_metric(table, fields["name"]):
        fields["score"] = numbers[0]
    return "score" in fields or ("error" in fields and "case_id" in fields and not numbers)


def _repeats_ids(layout: Layout) -> bool:
    if "case_id" not in layout.fields or {"trial", "model"} & layout.fields.keys():
        return False
    ids = list(map(as_text, layout.table.values(layout.fields["case_id"])))
    return len(set(ids)) < len(ids) and not layout.free.keys() & {*_TRIALS, *_VARIANTS}


def _read_as_wide(layout: Layout, surely: list[str]) -> None:
    table, fields = layout.table, layout.fields
    layout.is_wide = True
    of_scores = {name: fields.pop(name) for name in _OF_A_SCORE if name in fields}
    if "error" in fields and "error" not in layout.chosen:
        found = filter(None, map(values.said, table.values(fields["error"])))
        if any(one.score not in (None, 0, 1) for one in found):
            del fields["error"]
    inner = metrics.nested(table, layout.unused)
    _take_leaves(layout, [*layout.unused, *inner])
    whole = {
        name: c
        for name, c in layout.free.items()
        if name in _TRIALS and all(as_text(v).isdecimal() for v in table.values(c))
    }
    layout.take(whole, {"trial": " ".join(_TRIALS)})
    name = of_scores.get("name", "")
    if plain(name) == "name" and all(len(as_text(one)) <= limits.CASE_ID for one in table.values(name)):
        layout.take({"name": name}, {"case_id": "name"})
    _take_latency(layout)
    _take_variant(layout)
    # Beside a prediction and a metric, it is the right answer.
    if (label := of_scores.get("label")) and "output" in fields and "label" not in layout.chosen:
        is_verdict = any(as_text(one).lower().startswith(("pass", "fail")) for one in table.values(label))
        if not is_verdict and any(c != label and metrics.is_metric(table, c) for c in layout.unused):
            layout.take({"label": label}, {"reference": "label"})
    if picked := [column for name, column in of_scores.items() if name in layout.chosen and name != "name"]:
        layout.add_metric(picked[0], picked[0])
    else:
        scores = 0
        for column in layout.unused:
            if metrics.is_metric(table, column) or (column in surely and not table.values(column)):
                layout.add_metric(metrics.name_of(column), column)
                check_count(scores := scores + len(table.values(column)))
        for path, given in inner.items():
            if path not in table.columns and metrics.is_metric(table, path, given):
                layout.add_metric(metrics.name_of(path), paths.column_for(table, METRIC, path))
    among = layout.free | {plain(path): path for path in inner}
    for name, column in layout.metrics.items():
        if reason := metrics.reason_for(column, among):
            layout.reasons[name] = paths.column_for(table, METRIC, reason)
    # Beside several metrics, nothing says whose it is.
    if len(layout.metrics) != 1 and "explanation" not in layout.chosen:
        fields.pop("explanation", None)


def _take_leaves(layout: Layout, among: list[str]) -> None:
    """Such as inputs.question, in a file that is nested or was flattened."""
    leaves = {plain(re.split(r"[./]", path)[-1]): path for path in reversed(among)}
    layout.take(leaves, {name: _NAMES[name] for name in ("input", "output", "reference")})


def _take_latency(layout: Layout) -> None:
    table = layout.table
    for column in layout.unused if layout.is_open("latency_ms") and layout.is_open("latency_s") else ():
        if not (named := _LATENCY.fullmatch(plain(column))):
            continue
        try:
            times = [cells.duration(cell) for cell in table.values(column) if not cells.is_nothing(cell)]
        except ValueError:
            continue
        if not times or not all(0 <= number < 1e8 for number, _ in times):
            continue
        name = named.lastgroup or (
            "latency_s" if median(number for number, _ in times) < 100 else "latency_ms"
        )
        layout.fields[name] = column
        if not (named.lastgroup or all(unit for _, unit in times)):
            unit, other = ("seconds", "latency_ms") if name == "latency_s" else ("milliseconds", "latency_s")
            table.warnings.append(
                f"The column {column} names no unit, and was read as {unit}. Else map it to {other}."
            )
        return


def _take_category(layout: Layout) -> None:
    """As the tags, where it holds a few short names."""
    table, few = layout.table, {}
    for name, column in layout.free.items():
        if name in _CATEGORIES:
            given = set(map(as_text, table.values(column)))
            if 2 * len(given) <= len(table.rows) and all(_A_CATEGORY.fullmatch(one) for one in given):
                few[name] = column
    layout.take(few, {"tags": " ".join(_CATEGORIES)})


def _take_variant(layout: Layout) -> None:
    """Where each case comes once for each value of a column such as `model`, those are runs of their own."""
    table, fields = layout.table, layout.fields
    if not layout.is_open("variant") or not (case := fields.get("case_id") or fields.get("input")):
        return
    named = {plain(column): column for column in reversed(table.columns)}
    for column in (named[name] for name in _VARIANTS if name in named):
        keys = {
            tuple(as_text(row.cells.get(one)) for one in (column, case, fields.get("trial", "")))
            for row in table.rows
        }
        if len(keys) >= 1.5 * len({key[1:] for key in keys}) > 0:
            fields["variant"] = column
            return
