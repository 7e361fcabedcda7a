"""Writes runs, trials and scores. Files and telemetry both come through here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from evalshelf.contracts.errors import Conflict, Invalid
from evalshelf.contracts.runs import RunTotals
from evalshelf.formats.otlp.evaluations import Judged
from evalshelf.rules import attribution, passing
from evalshelf.rules.access import Caller
from evalshelf.rules.attribution import Basis, Claim
from evalshelf.rules.passing import DEFAULT_SCALE, Scale
from evalshelf.services import authorship
from evalshelf.store import jobs, runs, sets, trials
from evalshelf.store.database import Tx
from evalshelf.store.tables import RunRow, ScoreRow

UNNAMED_SET = "unnamed"
TrialKey = tuple[str, int]


class RunClaim(NamedTuple):
    """What a sender says about the run that its results belong to."""

    run_id: str
    agent: Claim
    version: Claim
    set: str | None
    set_revision: int | None


@dataclass(slots=True)
class TrialNews:
    trace_id: str | None = None
    agent_error: str | None = None
    latency_ms: float | None = None
    output: Any = None
    tools_called: list[str] | None = None
    # An output or a judgement shows that the agent answered, and clears an earlier crash.
    answered: bool = False


def claims_of(row: RunRow | ScoreRow) -> tuple[Claim, Claim]:
    return Claim(row.agent, row.agent_basis), Claim(row.version, row.version_basis)


def claim_columns(agent: Claim, version: Claim) -> dict[str, Any]:
    return {
        "agent": agent.text,
        "agent_basis": agent.basis,
        "version": version.text,
        "version_basis": version.basis,
    }


async def open_run(tx: Tx, caller: Caller, now: int, claim: RunClaim, quiet_at: int | None = None) -> RunRow:
    """The run, begun if it is new. Refuses before it writes anything."""
    live = await sets.named(tx, caller.dataset_id, claim.set) if claim.set else None
    if found := await runs.named(tx, caller.dataset_id, claim.run_id):
        _check_reuse(found.row, claim, live.id if live else None)
        await check_no_job(tx, found.row)
        return await learn(tx, found.row, claim.agent, claim.version)
    if live and (claim.set_revision or 0) > live.newest:
        raise Invalid.at("set_revision", f"the newest revision of {live.name} is {live.newest}")
    values = {
        "dataset_id": caller.dataset_id,
        "run_id": claim.run_id,
        "set_name": claim.set or UNNAMED_SET,
        "set_id": live.id if live else None,
        "set_revision": claim.set_revision or (live.newest if live else None),
        "status": "in_progress",
        "quiet_at": quiet_at,
        "is_baseline": False,
        "file_warnings": [],
        "totals": RunTotals().model_dump_json(),
    }
    return await runs.add(
        tx, values | claim_columns(claim.agent, claim.version) | authorship.stamp(caller, now)
    )


async def check_no_job(tx: Tx, run: RunRow) -> None:
    if run.status != "completed" and await jobs.active(tx, run.id, "run"):
        raise Conflict(f"A job is still running {run.run_id!r}. Wait for it, or cancel it.")


async def learn(tx: Tx, run: RunRow, agent: Claim, version: Claim) -> RunRow:
    known = claims_of(run)
    best = attribution.stronger(known[0], agent), attribution.stronger(known[1], version)
    return run if best == known else await runs.change(tx, run.id, **claim_columns(*best))


def _check_reuse(run: RunRow, claim: RunClaim, live_set_id: int | None) -> None:
    agent, version = claims_of(run)
    differences = {
        # One trace holds spans of several agents, so a name that is read from a span proves nothing.
        f"the agent {run.agent!r}": agent.basis != Basis.SPAN and attribution.contradicts(agent, claim.agent),
        f"the version {run.version!r}": attribution.contradicts(version, claim.version),
        f"the set {run.set_name!r}": claim.set not in (None, run.set_name),
        f"a deleted set named {run.set_name!r}": run.set_id and live_set_id not in (None, run.set_id),
        f"revision {run.set_revision or 'none'} of its set": claim.set_revision
        not in (None, run.set_revision),
    }
    for what, differs in differences.items():
        if differs:
            raise Conflict(f"The run {run.run_id!r} is of {what}. Use another run id.")
    if run.is_baseline:
        raise Conflict(f"The run {run.run_id!r} is an approved baseline, and takes no more results.")


async def put_trials(tx: Tx, run: RunRow, news: Mapping[TrialKey, TrialNews]) -> bool:
    """Whether any trial is new or changed."""
    stored = await trials.stored(tx, run.id, {case_id for case_id, _ in news})
    before = {(t.case_id, t.number): (t.trace_id, t.agent_error, t.latency_ms, t.has_output) for t in stored}
    rows, outputs = [], []
    for (case_id, number), new in news.items():
        key = {"run_pk": run.id, "case_id": case_id, "number": number}
        trace_id, error, latency, has_output = before.get((case_id, number), (None, None, None, False))
        merged = {
            "trace_id": new.trace_id or trace_id,
            "agent_error": new.agent_error or (None if new.answered else error),
            "latency_ms": latency if new.latency_ms is None else new.latency_ms,
            "has_output": has_output or new.output is not None,
        }
        if tuple(merged.values()) != before.get((case_id, number)):
            rows.append(key | merged)
        if new.output is not None or new.tools_called is not None:
            outputs.append(key | {"output": new.output, "tools_called": new.tools_called})
    await trials.put(tx, rows)
    await trials.put_outputs(tx, outputs)
    return bool(rows or outputs)


def score_defaults(caller: Caller, now: int) -> dict[str, Any]:
    placed = dict.fromkeys(["run_pk", "case_id", "trial", "digest"])
    return {"dataset_id": caller.dataset_id, "source": "harness", **placed, **authorship.stamp(caller, now)}


def score_columns(
    judged: Judged, trace_id: str | None, span_id: str | None, scales: Mapping[str, Scale]
) -> dict[str, Any]:
    said = judged.value, judged.label, judged.error
    return {
        "name": judged.name,
        "value": judged.value,
        "label": judged.label,
        "error": judged.error,
        "explanation": judged.explanation,
        "evaluator": judged.evaluator,
        "passed": passing.verdict(*said, scales.get(judged.name, DEFAULT_SCALE)),
        "number_decides": passing.number_decides(*said),
        "trace_id": trace_id,
        "span_id": span_id or "",
    }


def last_of_each(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Within one run, a score replaces an earlier one of the same trial, span and name."""
    return list({(row["case_id"], row["trial"], row["span_id"], row["name"]): row for row in rows}.values())
