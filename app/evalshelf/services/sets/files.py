"""Cases in and out as files."""

import asyncio

from evalshelf.contracts.cases import OnConflict, Source, Uploaded, UploadOptions
from evalshelf.contracts.sets import Export, NewSet
from evalshelf.contracts.validation import clean
from evalshelf.formats.files import exports
from evalshelf.formats.files.case_files import CaseFile, read_case_file
from evalshelf.rules.common.access import Caller
from evalshelf.rules.sets.merging import Merge, merge
from evalshelf.services.common.files import Download, File, Spool
from evalshelf.services.common.threads import offload
from evalshelf.services.sets import sets
from evalshelf.services.sets.lookup import find_set
from evalshelf.services.sets.writer import SetWriter, check_room
from evalshelf.store import cases
from evalshelf.store.database import Database, Tx
from evalshelf.store.sets import StoredSet

PREVIEW_ROWS = 20


async def read(caller: Caller, file: File, options: UploadOptions) -> CaseFile:
    """Stores nothing, and reports bad lines beside the good ones."""
    caller.require("evals:write")
    source = Source(kind=options.source)
    return await asyncio.to_thread(read_case_file, file.content, file.name, options.mapping, options, source)


async def create_set(
    db: Database, caller: Caller, new: NewSet, file: File, options: UploadOptions
) -> sets.Pulled:
    filled = new.model_copy(update={"cases": (await read(caller, file, options)).checked()})
    return await sets.create(db, caller, filled, f"Created from {file.label}")


async def try_upload(
    db: Database, caller: Caller, name: str, found: CaseFile, on_conflict: OnConflict
) -> Uploaded:
    caller.require("evals:write")
    async with db.read() as tx:
        return _report(found, await _merge(tx, await find_set(tx, caller, name), found, on_conflict))


async def upload(
    db: Database, caller: Caller, name: str, file: File, options: UploadOptions, if_match: str | None = None
) -> Uploaded:
    caller.require("evals:write")
    async with db.read() as tx:
        await find_set(tx, caller, name)
    found = await read(caller, file, options)
    if options.dry_run:
        return await try_upload(db, caller, name, found, options.on_conflict)
    found.checked()
    async with db.write() as tx:
        writer = await SetWriter.open(tx, caller, db.now(), name, if_match)
        merged = await _merge(tx, writer.stored, found, options.on_conflict)
        await writer.add(merged.added, f"Uploaded {file.label}", merged.replaced)
    return _report(found, merged)


async def _merge(tx: Tx, stored: StoredSet, found: CaseFile, on_conflict: OnConflict) -> Merge:
    current, offered = await cases.versions(tx, stored.at), found.checked()
    merged = await offload(len(current) + len(offered), merge, current, offered, on_conflict, found.once_read)
    check_room(stored.case_count + sum(case.status == "ACTIVE" for case in merged.added))
    return merged


def _report(found: CaseFile, merged: Merge) -> Uploaded:
    return Uploaded(
        **dict(found.how),
        added=len(merged.added),
        added_ids=[case.id for case in merged.added],
        already_present=len(merged.present),
        already_present_ids=merged.present,
        differing_ids=merged.differing,
        replaced=len(merged.replaced),
        new_ids=merged.new_ids,
        mapping={str(field): clean(column) for field, column in found.mapping.items()},
        warnings=[*found.warnings, *merged.warnings],
        preview=found.cases[:PREVIEW_ROWS],
    )


async def export(db: Database, caller: Caller, name: str, wanted: Export) -> Download:
    spool = Spool()
    async with db.read_much():
        _, documents = await sets.documents_of(db, caller, name, wanted)
        if wanted.format == "csv":
            await asyncio.to_thread(exports.write_cases, documents, sheet := exports.Sheet(spool.write))
            spool.head = sheet.mark
        else:
            await asyncio.to_thread(exports.write_jsonl, documents, spool.write)
    return Download(f"{name}.{wanted.format}", spool)
