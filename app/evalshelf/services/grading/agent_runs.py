"""Starts the job that sends every case of a set to an agent or a model."""

from typing import Any

from evalshelf.contracts import limits
from evalshelf.contracts.compare import RunPair
from evalshelf.contracts.errors import Conflict, Invalid
from evalshelf.contracts.jobs import Job, StartRun
from evalshelf.contracts.runs import new_run_id
from evalshelf.contracts.until_clear import Settle, UntilClear
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.wording import listing
from evalshelf.rules.compare.until_clear import baseline_warning
from evalshelf.rules.runs.attribution import Attribution, claim
from evalshelf.rules.scoring.judge_versions import references
from evalshelf.services.compare import until_clear
from evalshelf.services.compare.lookup import load_comparison
from evalshelf.services.grading import judge_versions
from evalshelf.services.jobs import endpoints, jobs
from evalshelf.services.runs import tallies
from evalshelf.services.runs.claims import RunClaim
from evalshelf.services.runs.lookup import find_run
from evalshelf.services.runs.rescaled import Rescaled
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.sets.lookup import find_set
from evalshelf.store import jobs as stored_jobs
from evalshelf.store import runs, trials
from evalshelf.store.database import Database
from evalshelf.store.jobs import JobValues
from evalshelf.store.tables import RunRow


async def start(db: Database, caller: Caller, name: str, wanted: StartRun) -> Job:
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        tx = writer.tx
        stored = await find_set(tx, caller, name)
        is_model = (await endpoints.find(tx, caller, wanted.endpoint, "endpoint")).kind == "openai"
        if is_model and not wanted.model:
            raise Invalid.at("model", f"is required, since {wanted.endpoint} serves models")
        if not is_model and (wanted.model or wanted.system_prompt):
            raise Invalid(f"{wanted.endpoint} is an HTTP agent, which takes no model or system_prompt.")
        if not (total := stored.case_count * wanted.trials):
            raise Invalid(f"The set {name} has no cases.")
        rounds = max(wanted.trials, wanted.until_clear.max_rounds if wanted.until_clear else 0)
        if (most := stored.case_count * rounds) > limits.RESULT_ROWS:
            field = "trials" if rounds == wanted.trials else "until_clear.max_rounds"
            raise Invalid.at(field, f"makes {most:,} trials, over the limit of {limits.RESULT_ROWS:,}")
        judges = await _pinned(writer, wanted)
        run_id, version = wanted.run_name or new_run_id(), wanted.version or wanted.model or wanted.endpoint
        if taken := await runs.named(tx, caller.dataset_id, run_id):
            if taken.row.status != "failed" or await trials.facts(tx, taken.row):
                raise Conflict(f"A run named {run_id!r} already exists.")
            # It failed before its first trial, so this is the corrected try.
            await writer.delete_run(taken.row)
        stated = Attribution(claim(stored.revision.agent), claim(version))
        claimed = RunClaim(run_id, stated, name, stored.revision.number)
        run = await writer.open_run(claimed, "pending", metadata=wanted.metadata)
        job = JobValues(
            "run",
            wanted.model_dump() | {"judges": judges},
            total,
            wanted.max_concurrency,
            wanted.endpoint,
            wanted.model,
            fills_run=True,
            until_clear=await _clearing(writer, run, wanted.until_clear) if wanted.until_clear else None,
        )
        return await jobs.add(writer, run, job)


async def settle(db: Database, caller: Caller, wanted: Settle) -> Job:
    """A new run like the candidate, since its endpoint may have changed since it answered."""
    caller.require("evals:read", "evals:write")
    async with db.read_much() as tx:
        pair = RunPair(baseline=wanted.baseline, candidate=wanted.candidate)
        compared = await load_comparison(tx, caller, db.now(), pair)
        baseline, candidate = compared.baseline.row, compared.candidate.row
        if (job := await stored_jobs.that_filled(tx, candidate.id)) is None:
            raise Invalid.at("candidate", "was not made by an endpoint. Run it again with --until-clear")
    if (lacking := until_clear.beyond_a_job(compared)) and not wanted.allow_problems:
        raise Invalid(
            f"A new run would lack {listing(lacking)}, since it gets only built-in checks and judges."
        )
    asked = wanted.model_dump(exclude={"candidate"}) | {"baseline": baseline.run_id}
    changes: dict[str, Any] = {
        "run_name": None,
        "version": candidate.version,
        "trials": 1,
        "until_clear": asked,
        "judges": until_clear.judges_of(compared),
    }
    return await start(db, caller, candidate.set_name, StartRun.model_validate(job.request | changes))


async def _pinned(writer: RunWriter, wanted: StartRun) -> list[str]:
    """Each judge with its version, so that saving another changes nothing in the middle of the run."""
    versions: dict[str, int] = {}
    for reference in wanted.judges:
        chosen = await judge_versions.referred_to(writer.tx, writer.caller, reference)
        version = await judge_versions.version_of(writer, chosen.name, chosen.judge)
        if versions.setdefault(chosen.name, version) != version:
            raise Invalid.at("judges", f"names two versions of {chosen.name}")
    return references(versions)


async def _clearing(writer: RunWriter, run: RunRow, wanted: UntilClear) -> dict[str, Any]:
    """With the baseline's id, since an alias may name another run by the next round."""
    tx, caller = writer.tx, writer.caller
    caller.require("evals:read")
    await Rescaled.by(tx, caller, wanted)
    baseline = (await find_run(tx, caller, writer.now, wanted.baseline, other=run)).row
    if baseline.id == run.id:
        raise Invalid.at("until_clear.baseline", "is the run itself")
    warning = baseline_warning(tallies.stored_totals(baseline))
    return wanted.model_dump() | {"baseline": baseline.run_id, "warning": warning}
