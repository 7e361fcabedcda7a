"""Uploading a file of cases, with its preview."""

from typing import Any

from litestar import Response, get, post
from litestar.response import Template

from evalshelf.contracts.cases import UploadOptions
from evalshelf.contracts.errors import Invalid
from evalshelf.services.sets import files, sets
from evalshelf.web.call import Call
from evalshelf.web.pages.file_form import FileForm
from evalshelf.web.pages.responses import READ, WRITE, done, fragment


def options_of(asked: FileForm) -> UploadOptions:
    return asked.choices.into(UploadOptions, **asked.reading, mapping=asked.mapping)


@post("/evals/preview-file", needs=WRITE, status_code=200)
async def preview_file(request: Call) -> Template:
    asked = FileForm(await request.fields())
    context: dict[str, Any] = {"file": None, "error": None, "merged": None}
    try:
        options = context["options"] = options_of(asked)
        file = context["file"] = await files.read(request.caller, asked.file, options)
        if (name := request.query_params.get("set")) and not file.problems:
            context["merged"] = await files.try_upload(
                request.db, request.caller, name, file, options.on_conflict
            )
    except Invalid as error:
        context["error"] = error
    reading = asked.shown(context["file"] and context["file"].how)
    return fragment(request, "sets/file_preview.html", **context, reading=reading)


@get("/evals/sets/{name:str}/upload", needs=READ + WRITE)
async def upload_dialog(request: Call) -> Template:
    summary = await sets.summary(request.db, request.caller, request.segment("name"))
    return fragment(request, "sets/upload.html", set=summary)


@post("/evals/sets/{name:str}/upload", needs=WRITE)
async def upload_cases(request: Call) -> Response[str]:
    asked = FileForm(await request.fields())
    counts = await files.upload(
        request.db, request.caller, request.segment("name"), asked.file, options_of(asked)
    )
    return done(counts.summary())
