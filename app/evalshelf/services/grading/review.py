"""Walks a person through a run, and sets their scores beside a machine's."""

from bisect import bisect_left
from collections import defaultdict

from evalshelf.contracts import limits
from evalshelf.contracts.compare import RunPair
from evalshelf.contracts.review import Agreement, Disagreement, Review, ReviewQuery
from evalshelf.contracts.scores import Score
from evalshelf.rules.common.access import Caller
from evalshelf.rules.runs import scorers
from evalshelf.rules.runs.counting import SOURCE_RANK
from evalshelf.rules.runs.incoming import TrialKey
from evalshelf.rules.scoring.agreement import Table
from evalshelf.services.compare.lookup import load_comparison
from evalshelf.services.runs import tallies
from evalshelf.services.runs.lookup import find_run, run_contract
from evalshelf.services.runs.trials import scores_in, trials_with_keys
from evalshelf.store import evaluators, judge_versions, scores, trials
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import RunRow

DEFAULT_NAME = "Review"


async def at_trial(db: Database, caller: Caller, reference: str, wanted: ReviewQuery) -> Review:
    """Without a case, the first trial that nobody has scored. Crashed trials are left out."""
    caller.require("evals:read")
    async with db.read_much() as tx:
        stored = await find_run(tx, caller, db.now(), reference)
        run, facts = stored.row, await scores.facts(tx, stored.row.id)
        keys = await trials.keys(tx, run, with_crashed=False)
        if wanted.baseline:
            pair = RunPair(baseline=wanted.baseline, candidate=run.run_id)
            compared = await load_comparison(tx, caller, db.now(), pair)
            regressed = {regression.case_id for regression in compared.regressions}
            keys = [key for key in keys if key.case_id in regressed]
        # Under a machine's name, a person's scores outrank it and show how far it agrees.
        ranked = {(-SOURCE_RANK[fact.source], fact.name) for given in facts.values() for fact in given}
        name = wanted.name or min(ranked, default=(0, DEFAULT_NAME))[1]
        name = await evaluators.spelling(tx, caller.dataset_id, name)
        reviewed = {
            TrialKey(case_id, fact.trial)
            for case_id, given in facts.items()
            for fact in given
            if fact.name == name and fact.source == "human"
        }
        # By key and not by place, since a new score can take a case out of the regressions.
        current = (
            TrialKey(wanted.case_id, wanted.trial)
            if wanted.case_id
            else next((k for k in keys if k not in reviewed), None)
        )
        criteria = await _criteria(tx, run, name)
        shown = await trials_with_keys(tx, caller, run, [current] if current else [])
        of_run = await run_contract(tx, caller, db.now(), stored)
    before = bisect_left(keys, current.order(), key=TrialKey.order) if current else len(keys)
    later = [key for key in keys[before : before + 2] if key != current]
    return Review(
        run=of_run,
        name=name,
        criteria=criteria,
        trial=shown[0] if shown else None,
        position=before + 1 if current in keys else 0,
        total=len(keys),
        reviewed=len(reviewed.intersection(keys)),
        previous=keys[before - 1] if before else None,
        next=later[0] if later else None,
    )


async def agreement(db: Database, caller: Caller, reference: str) -> list[Agreement]:
    caller.require("evals:read")
    async with db.read_much() as tx:
        run = (await find_run(tx, caller, db.now(), reference)).row
        rows = await scores.of_cases(tx, run.id, await scores.cases_scored_by_people(tx, run.id))
    sides: dict[bool, dict[tuple[str, str, int], Score]] = {True: {}, False: {}}
    for score in sorted(scores_in(run, rows), key=lambda score: SOURCE_RANK[score.source]):
        sides[score.source == "human"][score.name, score.case_id or "", score.trial or 0] = score
    pairs = defaultdict(list)
    for (name, case_id, trial), human in sorted(sides[True].items()):
        if (machine := sides[False].get((name, case_id, trial))) and None not in (
            human.passed,
            machine.passed,
        ):
            pairs[name].append(Disagreement(case_id=case_id, trial=trial, human=human, judge=machine))
    return [_agreement(name, both) for name, both in pairs.items()]


async def _criteria(tx: Tx, run: RunRow, name: str) -> str | None:
    """What the run was judged by, so that a person answers the same question. Else the saved rubric."""
    version = scorers.standing(await tallies.scorers_of(tx, run), name)
    if version and (judge := await judge_versions.numbered(tx, run.dataset_id, name, version)):
        return judge.criteria
    saved = await evaluators.named(tx, run.dataset_id, name)
    return saved.criteria if saved else None


def _agreement(name: str, pairs: list[Disagreement]) -> Agreement:
    table = Table.of((pair.human.passed, pair.judge.passed) for pair in pairs)
    differing = [pair for pair in pairs if pair.human.passed != pair.judge.passed]
    return Agreement(
        name=name,
        trials=len(pairs),
        kappa=table.kappa,
        disagreements=differing[: limits.MAX_PAGE_SIZE],
        **table._asdict(),
    )
