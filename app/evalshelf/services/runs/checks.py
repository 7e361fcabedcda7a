"""What a gate needs of one run: its problems, and the cases that must pass."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from evalshelf.contracts.compare import Problem
from evalshelf.contracts.gate import CheckedCase, MustPass, RunCheck, RunCheckQuery
from evalshelf.contracts.runs import RunScope
from evalshelf.rules.common.access import Caller
from evalshelf.rules.compare import must_pass, problems
from evalshelf.rules.compare.pairing import Side
from evalshelf.rules.costs.figures import Spent
from evalshelf.rules.runs.evenness import usual_trials_of
from evalshelf.rules.runs.tally import CaseTally, RunTally, as_read
from evalshelf.rules.sets import revisions
from evalshelf.services.runs import tallies
from evalshelf.services.runs.costs import cost_among
from evalshelf.services.runs.lookup import ANY, find_run, run_status
from evalshelf.services.runs.rescaled import Rescaled
from evalshelf.store import cases, trials
from evalshelf.store.database import Database


async def problems_of(db: Database, caller: Caller, reference: str, scope: RunScope = ANY) -> list[Problem]:
    """Those that need no baseline."""
    caller.require("evals:read")
    async with db.read() as tx:
        run = (await find_run(tx, caller, db.now(), reference, scope)).row
        pinned = await cases.content_hashes(tx, at) if (at := tallies.pin(run)) else None
        completed = run_status(run, db.now()) == "completed"
        return problems.find(Side(await tallies.of_run(tx, run), pinned, completed))


async def check(db: Database, caller: Caller, reference: str, wanted: RunCheckQuery) -> RunCheck:
    caller.require("evals:read")
    asked = list(dict.fromkeys(map(MustPass.read, wanted.must_pass)))
    async with db.read() as tx:
        stored = await find_run(tx, caller, db.now(), reference, wanted)
        rescaled, at = await Rescaled.by(tx, caller, wanted), tallies.pin(stored.row)
        run, tally = await rescaled.run(tx, caller, db.now(), stored)
        versions = await cases.versions(tx, at, archived=False) if at and (asked or wanted.cases) else []
        tags = {version.case_id: revisions.tags_in(version.document) for version in versions}
        ids = [case_id for case_id in tags if any(tag in tags[case_id] for tag, _ in asked)]
        attempts, given = (
            await trials.facts(tx, stored.row, ids),
            await rescaled.facts(tx, stored.row.id, ids),
        )
        spent = await trials.spent(tx, stored.row)
        cost = await cost_among(tx, caller, stored.row, spent, tally.cases)
    usual, unset = usual_trials_of(tally.cases), {one.name for one in run.unset}
    standings = {i: must_pass.standing(attempts.get(i, ()), given.get(i, ()), usual, unset) for i in ids}
    checks = [must_pass.check(one, {i: standings[i] for i in ids if one.tag in tags[i]}) for one in asked]
    listed = _checked(as_read([tally], rescaled.scales)[0], tags, spent) if wanted.cases else None
    return RunCheck(run=run, must_pass=checks, cost=cost, cases=listed)


def _checked(run: RunTally, pinned: Iterable[str], spent: Sequence[Spent]) -> list[CheckedCase]:
    """In the set's order."""
    times: dict[str, float] = defaultdict(float)
    for trial in spent:
        if trial.latency_ms is not None:
            times[trial.case_id] += trial.latency_ms
    return [
        CheckedCase(
            case_id=case_id,
            trials=case.trials,
            passed=case.passed,
            failing=sorted(name for name, tally in case.by_evaluator.items() if tally.passed is False),
            agent_errors=case.crashes,
            latency_ms=times.get(case_id),
        )
        for case_id, case in (dict.fromkeys(pinned, CaseTally()) | dict(run.cases)).items()
    ]
