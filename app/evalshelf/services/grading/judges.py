"""The job in which a model scores a run's outputs against a rubric, and a try on a few of them."""

from dataclasses import dataclass
from functools import partial

from evalshelf.contracts.base import moment
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.jobs import Job, RunDetail, StartJudge, Tried, TriedTrial
from evalshelf.contracts.runs import RunScope
from evalshelf.outbound.terms import Terms
from evalshelf.rules.common.access import Caller
from evalshelf.rules.costs.usage import Use, tokens_of
from evalshelf.rules.runs.incoming import TrialKey
from evalshelf.rules.scoring import passing
from evalshelf.rules.scoring.findings import Subject
from evalshelf.services.common.prices import prices_for
from evalshelf.services.grading import judge_versions
from evalshelf.services.grading.asking import Asker, no_verdicts
from evalshelf.services.grading.judge_versions import Chosen
from evalshelf.services.jobs import endpoints, jobs
from evalshelf.services.jobs.steps import Due, Ending, Shift
from evalshelf.services.runs import baselines
from evalshelf.services.runs.lookup import check_completed, find_run, run_contract
from evalshelf.services.runs.trials import trials_with_keys
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import findings, scores, trials
from evalshelf.store import jobs as stored_jobs
from evalshelf.store.database import Database, Tx
from evalshelf.store.jobs import JobValues
from evalshelf.store.tables import RunRow

TRIED_TRIALS = 5


async def start(db: Database, caller: Caller, reference: str, wanted: StartJudge) -> Job:
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        tx = writer.tx
        run, chosen = await _prepare(tx, caller, db.now(), reference, wanted)
        version = await judge_versions.version_of(writer, chosen.name, chosen.judge)
        # A crashed trial fails every evaluator anyway.
        todo = set(await trials.keys(tx, run, with_crashed=False))
        todo -= (await _left_alone(tx, run, chosen.name, version, wanted.only_new)).keys()
        if wanted.only_new:
            for job in await stored_jobs.of_judge(tx, caller.dataset_id, "judge", chosen.name, run.id):
                if job.judge_version == version and job.request.get("only_new"):
                    if job.lease_until is None and (todo or job.error):
                        await jobs.reopen(writer, job)
                    return await jobs.shown(tx, caller, job.id)
        elif not todo:
            raise baselines.scored_already(chosen.name, version)
        if todo:
            await baselines.check_takes_judge(tx, run, chosen.name, version)
        await jobs.check_alone(tx, run.id, chosen.name)
        values = JobValues(
            "judge", wanted.model_dump(), len(todo), wanted.max_concurrency, chosen.endpoint.name
        )
        return await jobs.add(writer, run, chosen.job(values, version))


async def run_with_judges(db: Database, caller: Caller, reference: str, scope: RunScope) -> RunDetail:
    caller.require("evals:read")
    async with db.read() as tx:
        stored = await find_run(tx, caller, db.now(), reference, scope)
        pending = [job for job in await jobs.active(tx, caller, stored.row) if job.kind == "judge"]
        return RunDetail(**dict(await run_contract(tx, caller, db.now(), stored)), pending_judges=pending)


async def try_out(db: Database, caller: Caller, reference: str, wanted: StartJudge) -> Tried:
    """Judges a few cases from across the run, at once, and stores nothing."""
    caller.require("evals:read", "evals:write")
    async with db.read() as tx:
        run, chosen = await _prepare(tx, caller, db.now(), reference, wanted)
        keys = await trials.keys(tx, run, with_crashed=False)
        firsts = sorted({key.case_id: key for key in reversed(keys)}.values())
        spread = {firsts[n * len(firsts) // TRIED_TRIALS] for n in range(TRIED_TRIALS) if firsts}
        found = await trials_with_keys(tx, caller, run, sorted(spread))
    async with endpoints.connect(chosen.endpoint, Terms(wanted.timeout, tries=2)) as connection:
        outcomes = await Asker(connection, chosen).try_on(found, wanted.max_concurrency)
    results, usage = [], list[Use]()
    for trial, done in zip(found, outcomes, strict=True):
        score, _, reasoning, error = done.finding
        passed = passing.verdict(score, None, error, chosen.scale)
        said = {"score": score, "passed": passed, "reasoning": reasoning, "error": error}
        results.append(TriedTrial.model_validate(dict(trial) | said | {"input": trial.asked}))
        usage += done.usage
    async with db.read() as tx:
        cost = (await prices_for(tx, caller, [usage])).priced(usage, moment(db.now()))
    tokens_in, tokens_out = tokens_of(usage)
    return Tried(results=results, input_tokens=tokens_in, output_tokens=tokens_out, **cost)


async def _prepare(
    tx: Tx, caller: Caller, now: int, reference: str, wanted: StartJudge
) -> tuple[RunRow, Chosen]:
    """Refuses a pass that could not work."""
    run = (await find_run(tx, caller, now, reference)).row
    if not wanted.only_new:
        check_completed(run, now, "judged")
    chosen = await judge_versions.choose(tx, caller, wanted.score_name, wanted, "score_name")
    if not (wanted.only_new or await trials.any_output(tx, run, traced=caller.may("traces:read"))):
        raise Invalid("The run has no outputs to judge. Record them in an 'output' column, or in traces.")
    return run, chosen


async def _left_alone(
    tx: Tx, run: RunRow, name: str, version: int, only_new: bool
) -> dict[TrialKey, str | None]:
    """The version's scores that a pass does not ask about again, each with its error."""
    had = await scores.errors(tx, run.id, name, version) if only_new or run.is_baseline else {}
    return had if only_new else {key: None for key, error in had.items() if error is None}


@dataclass
class Pass:
    """Its findings become scores all at once, so that no run shows half of a pass."""

    shift: Shift
    asker: Asker

    @classmethod
    async def begin(cls, shift: Shift) -> "Pass":
        return cls(shift, await Asker.in_job(shift, shift.job.score_name, shift.job.judge_version))

    async def due(self) -> Due:
        async with self.shift.db.read() as tx:
            run = await self.shift.run(tx)
            done = {TrialKey(one.id, one.trial) for one in await findings.subjects(tx, self.shift.job.id)}
            done.update(await self._had(tx, run))
            keys = [key for key in await trials.keys(tx, run, with_crashed=False) if key not in done]
        return Due(len(done), [partial(self._step, run, key) for key in keys])

    async def _step(self, run: RunRow, key: TrialKey) -> None:
        async with self.shift.db.read() as tx:
            found = await trials_with_keys(tx, self.shift.caller, run, [key])
        for trial in found:
            await self.shift.keep((await self.asker.about(trial)).kept_for(Subject(run.id, *key)))

    async def end(self, writer: RunWriter) -> Ending:
        tx, asker, job = writer.tx, self.asker, self.shift.job
        run, found = await self.shift.run(tx), await findings.of_job(tx, job.id)
        errors = [finding.error for finding in found.values()]
        if job.request.get("only_new"):
            errors += (await self._had(tx, run)).values()
        if failure := no_verdicts(asker.name, errors):
            return Ending(failure)
        traces = await trials.trace_ids(tx, run.id)
        keyed = {TrialKey(subject.id, subject.trial): finding for subject, finding in found.items()}
        if given := [asker.score(key, finding, traces[key]) for key, finding in keyed.items()]:
            await writer.record_pass(run, asker.name, asker.version, given)
        await findings.forget(tx, job.id)
        return Ending()

    async def _had(self, tx: Tx, run: RunRow) -> dict[TrialKey, str | None]:
        only_new = self.shift.job.request.get("only_new", False)
        return await _left_alone(tx, run, self.asker.name, self.asker.version, only_new)
