"""Records runs from a file of results."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

import msgspec

from evalshelf.contracts.base import EPOCH, moment
from evalshelf.contracts.errors import Conflict, Invalid
from evalshelf.contracts.results import (
    UNCHANGED,
    MetricRead,
    ResultReading,
    ResultsUpload,
    UploadedRun,
    of_variant,
)
from evalshelf.contracts.runs import Run, new_run_id
from evalshelf.contracts.scores import ScoreConfigPatch
from evalshelf.contracts.sets import NewSet
from evalshelf.contracts.validation import parse
from evalshelf.formats.results.reader import ResultFile, read_result_file
from evalshelf.rules.common.access import Caller
from evalshelf.rules.runs.attribution import Attribution, claim
from evalshelf.rules.runs.incoming import Results
from evalshelf.rules.runs.matching import FileRun
from evalshelf.rules.scoring import names, passing
from evalshelf.rules.scoring.findings import Finding
from evalshelf.rules.scoring.passing import Scale
from evalshelf.rules.sets.inputs import Asked, asked_in
from evalshelf.services.common.files import File
from evalshelf.services.common.threads import offload
from evalshelf.services.runs import evaluators, tallies
from evalshelf.services.runs.claims import RunClaim
from evalshelf.services.runs.lookup import find_run, run_contract
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.sets.lookup import find_set_id
from evalshelf.services.sets.writer import add_set, check_room
from evalshelf.store import cases, scores, trials
from evalshelf.store.database import Database
from evalshelf.store.tables import RunRow

PREVIEW_ROWS = 20
_CLOCKS_DIFFER = timedelta(minutes=5)


async def read(caller: Caller, file: File, reading: ResultReading) -> ResultFile:
    """Stores nothing, and reports bad lines beside the columns."""
    caller.require("evals:write")
    return await asyncio.to_thread(read_result_file, file.content, file.name, reading)


async def upload(db: Database, caller: Caller, wanted: ResultsUpload, file: File) -> UploadedRun:
    found = await read(caller, file, wanted)
    found.runs = [found.one(wanted.variant)]
    return (await record(db, caller, wanted, file, found, {}))[0]


async def record(
    db: Database,
    caller: Caller,
    wanted: ResultsUpload,
    file: File,
    found: ResultFile,
    scales: Mapping[str, ScoreConfigPatch],
) -> list[UploadedRun]:
    """A run for each variant, or none. `scales` are thresholds and directions that a person has confirmed."""
    caller.require("evals:write")
    runs = found.checked()
    if wanted.created_at and wanted.created_at > moment(db.now()) + _CLOCKS_DIFFER:
        raise Invalid.at("created_at", "is in the future. Without an offset, a time is UTC")
    # A dry run does all of it, so that its figures and refusals are the real ones.
    async with RunWriter.open(db, caller, keep=not wanted.dry_run) as writer:
        created_set = wanted.create_set and await _create_set(writer, wanted, file, runs)
        for name, patch in scales.items():
            await evaluators.confirm(writer, name, patch)
        if wanted.created_at:
            writer.now = (wanted.created_at - EPOCH) // timedelta(microseconds=1) * 1000
        upload = _Upload(writer, db.now(), file, found, created_set)
        if len(runs) == 1:
            return [await upload.one(wanted, runs[0])]
        named = (of_variant(wanted.version, wanted.run_id, run.variant or "") for run in runs)
        return [
            await upload.one(wanted.model_copy(update=own), run) for own, run in zip(named, runs, strict=True)
        ]


async def _create_set(writer: RunWriter, wanted: ResultsUpload, file: File, runs: Sequence[FileRun]) -> bool:
    if await find_set_id(writer.tx, writer.caller, wanted.set):
        return False
    if not (found := {case_id: case for run in runs for case_id, case in run.cases.items()}):
        for run in runs:
            run.warnings.append(f"The file holds no inputs, so the set {wanted.set} was not made.")
        return False
    check_room(len(found))
    try:
        new = parse(NewSet, {"name": wanted.set, "agent": wanted.agent})
    except Invalid as error:
        raise Invalid.at("set", f"to make a set of this name, {error.details[0].message}") from None
    new.cases = list(found.values())
    await add_set(writer.tx, writer.caller, writer.now, new, f"Created from {file.label}")
    return True


@dataclass
class _Upload:
    writer: RunWriter
    now: int
    file: File
    found: ResultFile
    created_set: bool

    async def one(self, wanted: ResultsUpload, read: FileRun) -> UploadedRun:
        writer, run_id = self.writer, wanted.run_id or new_run_id()
        stated = Attribution(claim(wanted.agent), claim(wanted.version))
        run = await writer.open_run(RunClaim(run_id, stated, wanted.set, wanted.set_revision))
        if wanted.created_at and run.created_at != writer.now:
            raise Conflict(f"The run {run_id!r} has another time already. Leave created_at out.")
        if read.needs_cases:
            await offload(len(read.rows), read.take_ids, await self._cases(run), "the set")
        results, warnings = await offload(len(read.rows) + sum(map(len, read.further.values())), read.results)
        # Not for a batch among many, which would be slowed for nothing.
        may_repeat = not wanted.partial and tallies.stored_totals(run).trials
        before = await self._stored(run, results) if may_repeat else None
        is_new = await writer.record_file(run, _digest(self.file, wanted, read), results, warnings)
        if is_new or not wanted.partial:
            await writer.set_status(run, "in_progress" if wanted.partial else "completed")
        is_same = not is_new or (before is not None and before == await self._stored(run, results))
        changed = self.created_set or not is_same or not (wanted.partial or run.status == "completed")
        stored = await find_run(writer.tx, writer.caller, self.now, run_id)
        recorded = await run_contract(writer.tx, writer.caller, self.now, stored)
        # A run keeps only its first few.
        recorded.warnings = list(dict.fromkeys([*[UNCHANGED] * (not changed), *warnings, *recorded.warnings]))
        shown = list(islice(read.each_row(), PREVIEW_ROWS)) if wanted.dry_run else []
        return UploadedRun.model_construct(
            **dict(recorded),
            **({} if self.found.about.is_own_layout and not wanted.dry_run else dict(self.found.about)),
            variant=read.variant,
            changed=changed,
            paired_by=read.paired_by,
            created_set=self.created_set,
            metrics=_metrics(results, await writer.scales(), recorded) if wanted.dry_run else [],
            preview=shown,
            preview_cases=[
                read.cases[i] for i in dict.fromkeys(row.case_id for row in shown) if i in read.cases
            ],
        )

    async def _cases(self, run: RunRow) -> dict[str, Asked]:
        versions = await cases.versions(self.writer.tx, at, False) if (at := tallies.pin(run)) else []
        return {version.case_id: asked_in(version.document) for version in versions}

    async def _stored(self, run: RunRow, results: Results) -> bytes:
        """A digest of what the run holds for these cases."""
        tx, digest = self.writer.tx, hashlib.sha256()
        for ids in results.cases_in_batches():
            digest.update(
                msgspec.json.encode([await scores.said(tx, run.id, ids), await trials.of_cases(tx, run, ids)])
            )
        return digest.digest()


def _digest(file: File, wanted: ResultsUpload, read: FileRun) -> str:
    """A file that is read in another way is another file."""
    how = {**wanted.reading(), **wanted.mapping, "": read.variant}
    digest = hashlib.sha256(file.content)
    digest.update(repr(sorted(how.items())).encode() if len(how) > 1 or read.variant else b"")
    return digest.hexdigest()


def _metrics(results: Results, scales: Mapping[str, Scale], run: Run) -> list[MetricRead]:
    by_name: dict[str, set[Finding]] = defaultdict(set)
    for score in results.scores:
        by_name[score.name].add(Finding(*score.finding[:2]))
    found = []
    for given, findings in by_name.items():
        scale = scales.get(name := names.spelling(given, scales), passing.DEFAULT_SCALE)
        numbers = [one.score for one in findings if one.score is not None]
        by_number = any(passing.number_decides(one.score, one.label, None) for one in findings)
        by_answer = any(passing.answers_a_question(one.label) for one in findings)
        found.append(
            MetricRead(
                name=name,
                decided_by="threshold" if by_number else "answer" if by_answer else "verdict",
                pass_threshold=scale.threshold if by_number and name not in run.unrated else None,
                higher_is_better=scale.higher_is_better,
                lowest=min(numbers, default=None),
                highest=max(numbers, default=None),
            )
        )
    return found
