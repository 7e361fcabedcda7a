"""Uploading a file of cases, with its preview."""

from typing import Any

from litestar import Response, get, post
from litestar.response import Template

from evalshelf.contracts.cases import ColumnMapping, UploadOptions
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.validation import parse
from evalshelf.rules.common.wording import plural
from evalshelf.services.sets import files, sets
from evalshelf.web.call import Call
from evalshelf.web.form import Form
from evalshelf.web.pages.responses import READ, WRITE, done, fragment


def chosen_mapping(form: Form) -> ColumnMapping:
    chosen = {
        name.removeprefix("map_"): form.text(name) or None for name in form.values if name.startswith("map_")
    }
    return parse(UploadOptions, {"mapping": chosen}).mapping


@post("/evals/preview-file", needs=WRITE, status_code=200)
async def preview_file(request: Call) -> Template:
    form = await request.fields()
    # The mapping on the page belongs to the file before this one.
    mapping = {} if "fresh" in request.query_params else chosen_mapping(form)
    context: dict[str, Any] = {"file": None, "error": None, "already_present": 0}
    try:
        file = context["file"] = await files.read(request.caller, form.file(), mapping)
        if (name := request.query_params.get("set")) and not file.problems:
            counts = await files.try_append(request.db, request.caller, name, file.cases)
            context["already_present"] = counts.already_present
    except Invalid as error:
        context["error"] = error
    return fragment(request, "sets/file_preview.html", **context)


@get("/evals/sets/{name:str}/upload", needs=READ + WRITE)
async def upload_dialog(request: Call) -> Template:
    summary = await sets.summary(request.db, request.caller, request.segment("name"))
    return fragment(request, "sets/upload.html", set=summary)


@post("/evals/sets/{name:str}/upload", needs=WRITE)
async def upload_cases(request: Call) -> Response[str]:
    form = await request.fields()
    counts = await files.upload(
        request.db, request.caller, request.segment("name"), form.file(), chosen_mapping(form)
    )
    return done(f"Added {plural(counts.added, 'case')}; {counts.already_present:,} already present.")
