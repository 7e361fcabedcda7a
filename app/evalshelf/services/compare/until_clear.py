"""The next trials of a run that goes on until its verdict is clear, and how to start one."""

from evalshelf.contracts.compare import DEFAULT_MARGIN, RunPair, Settling
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.roles import DEFAULT
from evalshelf.contracts.until_clear import NextTrial, NextTrials, Settle
from evalshelf.rules.common.access import Caller
from evalshelf.rules.compare import commands, until_clear
from evalshelf.rules.scoring.checks import BUILT_IN
from evalshelf.rules.scoring.judge_versions import references
from evalshelf.services.compare.lookup import Compared, load_comparison
from evalshelf.store import jobs, trials
from evalshelf.store.database import Database, Tx


async def next_trials(db: Database, caller: Caller, wanted: Settle) -> NextTrials:
    caller.require("evals:read")
    pair = RunPair(baseline=wanted.baseline, candidate=wanted.candidate, **wanted.scaling())
    async with db.read_much() as tx:
        compared = await load_comparison(tx, caller, db.now(), pair, wanted.margin)
        if compared.decision.candidate.pinned is None:
            raise Invalid.at("candidate", "did not replay a stored set, so there are no cases to run")
        numbers = await trials.next_numbers(tx, compared.candidate.row.id)
    step = until_clear.next_step(compared.decision, wanted.max_rounds, wanted.allow_problems)
    todo = [NextTrial(case_id=i, trial=numbers.get(i, 0), rerun=step.rerun) for i in step.case_ids]
    return NextTrials(message=step.message, outcome=step.outcome, trials=todo)


def beyond_a_job(compared: Compared) -> list[str]:
    """The baseline's evaluators whose scores a new run of an endpoint would lack."""
    baseline = compared.decision.baseline.tally
    judged = {evaluator.name for evaluator in compared.baseline.run.evaluators if evaluator.judge_version}
    return sorted(baseline.numbers.keys() - baseline.by_hand - BUILT_IN.keys() - judged)


def judges_of(compared: Compared) -> list[str]:
    """Those that a new run needs, to be compared as the candidate was."""
    versions = {evaluator.name: evaluator.judge_version for evaluator in compared.baseline.run.evaluators}
    return references(versions)


async def settling(tx: Tx, caller: Caller, compared: Compared, pair: RunPair) -> Settling | None:
    """None where more trials are not what is lacking."""
    decision, baseline, run = compared.decision, compared.baseline.run, compared.candidate.run
    if not until_clear.could_settle(decision):
        return None
    job_could = run.set_exists and not beyond_a_job(compared)
    job = await jobs.that_filled(tx, compared.candidate.row.id) if job_could else None
    shared = {
        "margin": None if decision.margin == DEFAULT_MARGIN else decision.margin,
        **pair.scaling(),
        "dataset_id": None if caller.dataset == DEFAULT else caller.dataset,
    }
    if job:
        command = commands.line("settle", baseline.run_id, run.run_id, **shared)
    else:
        scoring = commands.scoring_like({e.name: e.judge_version for e in decision.evaluators})
        how = {"target": commands.ANY_TARGET, "version": run.version, **scoring}
        command = commands.line("run", run.set, **how, compare_to=baseline.run_id, until_clear=True, **shared)
    warning = until_clear.baseline_warning(baseline)
    return Settling(command=command, endpoint=job.endpoint if job else None, warning=warning)
