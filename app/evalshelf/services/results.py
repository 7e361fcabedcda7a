"""Records a run from a file of results."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from evalshelf.contracts.runs import ResultRow, ResultsTarget, Run, new_run_id
from evalshelf.formats.files.result_files import read_result_file
from evalshelf.formats.otlp.evaluations import Judged
from evalshelf.rules.access import Caller
from evalshelf.rules.attribution import claim
from evalshelf.rules.wording import plural
from evalshelf.services import recording, run_lookup, tallies
from evalshelf.services.case_files import File
from evalshelf.services.recording import RunClaim, TrialKey, TrialNews
from evalshelf.store import accounts, evaluators, runs, scores
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import RunRow

_WARNINGS_KEPT = 10


async def upload(db: Database, caller: Caller, target: ResultsTarget, file: File) -> Run:
    caller.require("evals:write")
    results = await asyncio.to_thread(read_result_file, file.content, file.name)
    run_id = target.run_id or new_run_id()
    wanted = RunClaim(run_id, claim(target.agent), claim(target.version), target.set, target.set_revision)
    state = {"status": "in_progress" if target.partial else "completed", "quiet_at": None}
    async with db.write() as tx:
        await accounts.lock_dataset(tx, caller.dataset_id)
        run = await recording.open_run(tx, caller, db.now(), wanted)
        if await runs.remember_upload(tx, run.id, hashlib.sha256(file.content).hexdigest()):
            warnings = [*results.warnings, *await record(tx, caller, db.now(), run, results.rows)]
            kept = list(dict.fromkeys([*run.file_warnings, *warnings]))[:_WARNINGS_KEPT]
            await tallies.rebuild(tx, run, file_warnings=kept, **state)
        elif not target.partial:
            await runs.change(tx, run.id, **state)
        return run_lookup.contract(caller, db.now(), await run_lookup.find(tx, caller, db.now(), run_id))


async def record(
    tx: Tx, caller: Caller, now: int, run: RunRow, given: Sequence[ResultRow], **origin: str
) -> list[str]:
    """Stores rows without adding the run up, and returns warnings. `origin` has the scores' source."""
    news = _trials(given)
    # Only the harness can say what the agent did: a judge's score clears no crash.
    if origin.get("source", "harness") == "harness":
        await recording.put_trials(tx, run, news)
    scales = await evaluators.scales(tx, caller.dataset_id)
    shared = recording.score_defaults(caller, now) | recording.claim_columns(*recording.claims_of(run))
    rows: list[dict[str, Any]] = []
    for row in given:
        if row.is_score and row.name:
            judged = Judged(row.name, row.score, row.label, row.error, row.explanation, row.evaluator)
            trace_id = row.trace_id or news[row.case_id, row.trial].trace_id
            own = recording.score_columns(judged, trace_id, row.span_id, scales)
            rows.append(
                {**shared, **origin, **own, "run_pk": run.id, "case_id": row.case_id, "trial": row.trial}
            )
    kept = recording.last_of_each(rows)
    await evaluators.register(tx, caller.dataset_id, {row["name"] for row in kept} - scales.keys())
    await scores.put_in_run(tx, kept)
    if len(kept) == len(rows):
        return []
    return [
        f"{plural(len(rows) - len(kept), 'score')} repeated the case, trial and name of another in the same"
        " file, and the last one counts. Number repeated attempts in a 'trial' column.",
    ]


def _trials(rows: Sequence[ResultRow]) -> dict[TrialKey, TrialNews]:
    """Within one file a crash stands, so that the order of rows does not matter."""
    news: dict[TrialKey, TrialNews] = defaultdict(TrialNews)
    for row in rows:
        trial = news[row.case_id, row.trial]
        for field in ("trace_id", "agent_error", "latency_ms", "output", "tools_called"):
            if (value := getattr(row, field)) is not None:
                setattr(trial, field, value)
        trial.answered |= row.output is not None or (row.is_score and row.error is None)
    return news
