"""Cases in and out as files."""

import asyncio

from evalshelf.contracts.cases import Appended, Case, ColumnMapping, Uploaded
from evalshelf.contracts.sets import Export, NewSet
from evalshelf.contracts.validation import clean
from evalshelf.formats.files import exports
from evalshelf.formats.files.case_files import CaseFile, read_case_file
from evalshelf.rules.common.access import Caller
from evalshelf.services.common.files import File
from evalshelf.services.sets import sets
from evalshelf.services.sets.lookup import find_set
from evalshelf.services.sets.writer import SetWriter, split_new
from evalshelf.store.database import Database

PREVIEW_ROWS = 20


async def read(caller: Caller, file: File, mapping: ColumnMapping) -> CaseFile:
    """Stores nothing, and reports bad lines beside the good ones."""
    caller.require("evals:write")
    return await asyncio.to_thread(read_case_file, file.content, file.name, mapping)


async def create_set(
    db: Database, caller: Caller, new: NewSet, file: File, mapping: ColumnMapping
) -> sets.Pulled:
    cases = (await read(caller, file, mapping)).checked()
    return await sets.create(
        db, caller, new.model_copy(update={"cases": cases}), f"Created from {file.label}"
    )


async def try_append(db: Database, caller: Caller, name: str, cases: list[Case]) -> Appended:
    caller.require("evals:write")
    async with db.read() as tx:
        return (await split_new(tx, await find_set(tx, caller, name), cases))[1]


async def upload(
    db: Database,
    caller: Caller,
    name: str,
    file: File,
    mapping: ColumnMapping,
    dry_run: bool = False,
    if_match: str | None = None,
) -> Uploaded:
    caller.require("evals:write")
    async with db.read() as tx:
        await find_set(tx, caller, name)
    found = await read(caller, file, mapping)
    cases = found.checked()
    if dry_run:
        counts = await try_append(db, caller, name, cases)
    else:
        async with db.write() as tx:
            writer = await SetWriter.open(tx, caller, db.now(), name, if_match)
            counts = await writer.append(cases, f"Uploaded {file.label}")
    columns = {str(field): clean(column) for field, column in found.mapping.items()}
    return Uploaded(**dict(counts), mapping=columns, warnings=found.warnings, preview=cases[:PREVIEW_ROWS])


async def export(db: Database, caller: Caller, name: str, wanted: Export) -> File:
    documents = (await sets.pull(db, caller, name, wanted)).documents
    write = exports.cases_as_csv if wanted.format == "csv" else exports.cases_as_jsonl
    return File(f"{name}.{wanted.format}", await asyncio.to_thread(write, documents))
