"""Upload results, with its preview."""

from collections.abc import Sequence
from typing import Any

from litestar import Response, get, post
from litestar.response import Template

from evalshelf.contracts.errors import BadData, Conflict, Invalid, NotFound
from evalshelf.contracts.matrix import MOST_RUNS
from evalshelf.contracts.results import METRIC, UNCHANGED, ResultReading, ResultsUpload, UploadedRun
from evalshelf.contracts.runs import ResultRow
from evalshelf.contracts.scores import ScoreConfigPatch
from evalshelf.contracts.sets import SetQuery, SetSummary
from evalshelf.contracts.validation import parse
from evalshelf.formats.results.reader import ResultFile
from evalshelf.rules.runs.totals import extent
from evalshelf.services.common import links
from evalshelf.services.runs import uploads
from evalshelf.services.sets import sets
from evalshelf.web.call import Call
from evalshelf.web.form import Form
from evalshelf.web.pages.file_form import FileForm
from evalshelf.web.pages.responses import READ, WRITE, done, fragment

_TRIALS_SHOWN = 4
# In a preview, for what has not been typed yet.
_UNTYPED = "preview.0"


@get("/evals/upload-results", needs=READ + WRITE)
async def upload_results_dialog(request: Call) -> Template:
    stored = (await sets.listed(request.db, request.caller, SetQuery())).items
    name = request.query_params.get("set") or (stored[0].name if len(stored) == 1 else "")
    agent = next((summary.agent for summary in stored if summary.name == name), "")
    return fragment(request, "runs/upload.html", sets=stored, name=name, agent=agent)


@post("/evals/preview-results", needs=READ + WRITE, status_code=200)
async def preview_results(request: Call) -> Template:
    form = await request.fields()
    if "file" not in form.files:
        return fragment(request, "runs/file_preview.html", asked=None)
    asked, name = FileForm(form), form.text("set").strip()
    context: dict[str, Any] = {"asked": asked, "file": None, "runs": [], "error": None, "offers_set": False}
    try:
        file = context["file"] = await uploads.read(request.caller, asked.file, _reading(asked))
        has_inputs = any(run.cases for run in file.runs)
        context["offers_set"] = has_inputs and not await _stored_set(request, name)
        if not file.problems:
            target = {"agent": _UNTYPED, "version": _UNTYPED, "set": name or _UNTYPED, "dry_run": True}
            wanted = parse(ResultsUpload, target | {"create_set": _creates_set(asked, file)})
            context["runs"] = await _record(request, asked, wanted, file)
    except (BadData, Conflict, Invalid) as error:
        context["error"] = error
    return fragment(
        request,
        "runs/file_preview.html",
        **context,
        reading=asked.shown(context["file"] and context["file"].about),
        trials=_trials(context["runs"][0].preview) if context["runs"] else [],
        unticked=_unticked(asked.choices),
        set_name=name,
    )


@post("/evals/upload-results", needs=WRITE)
async def upload_results(request: Call) -> Response[str]:
    form = await request.fields()
    asked, name, agent = FileForm(form), form.text("set").strip(), form.text("agent").strip()
    if name and not agent:
        if not (stored := await _stored_set(request, name)):
            raise Invalid.at("agent", f"is required, since there is no set {name} to take it from")
        agent = stored.agent
    file = await uploads.read(request.caller, asked.file, reading := _reading(asked))
    wanted = form.into(ResultsUpload, **dict(reading), agent=agent, create_set=_creates_set(asked, file))
    first, *others = runs = await _record(request, asked, wanted, file)
    made = f" Created the set {name} in the dataset {request.caller.dataset}." * first.created_set
    said = f"Recorded {f'{len(runs)} runs' if others else extent(first)}.{made}"
    go_to = first.links["page"].href
    if others:
        go_to = links.page(request.caller, "/evals/matrix", runs=[run.run_id for run in runs[:MOST_RUNS]])
    return done(said if any(run.changed for run in runs) else UNCHANGED, go_to)


async def _record(call: Call, asked: FileForm, wanted: ResultsUpload, file: ResultFile) -> list[UploadedRun]:
    scales = {}
    for name, threshold, direction in asked.choices.rows("metric", "threshold", "direction"):
        said = {"pass_threshold": threshold.strip(), "higher_is_better": direction}
        if name not in _unticked(asked.choices):
            scales[name] = parse(ScoreConfigPatch, {field: text for field, text in said.items() if text})
    return await uploads.record(call.db, call.caller, wanted, asked.file, file, scales)


def _reading(asked: FileForm) -> ResultReading:
    added = {METRIC + column: column for column in asked.choices.all("as_metric")}
    dropped = dict.fromkeys(METRIC + name for name in _unticked(asked.choices))
    return parse(ResultReading, asked.reading | {"mapping": asked.mapping | added | dropped})


def _unticked(choices: Form) -> list[str]:
    return [name for name in choices.all("optional_metric") if name not in choices.all("kept_metric")]


def _creates_set(asked: FileForm, file: ResultFile) -> bool:
    return asked.choices.text("create_set") != "false" and any(run.cases for run in file.runs)


async def _stored_set(call: Call, name: str) -> SetSummary | None:
    try:
        return await sets.summary(call.db, call.caller, name) if name and "\0" not in name else None
    except NotFound:
        return None


def _trials(rows: Sequence[ResultRow]) -> list[list[ResultRow]]:
    found: dict[tuple[str, int], list[ResultRow]] = {}
    for row in rows:
        found.setdefault((row.case_id, row.trial), []).append(row)
    return list(found.values())[:_TRIALS_SHOWN]
