"""Walks a person through a run, and sets their scores beside a judge's."""

from bisect import bisect_left
from collections import Counter, defaultdict

from evalshelf.contracts import limits
from evalshelf.contracts.compare import RunPair
from evalshelf.contracts.review import Agreement, Disagreement, Review, ReviewQuery
from evalshelf.rules import statistics
from evalshelf.rules.access import Caller
from evalshelf.rules.tally import SOURCE_RANK
from evalshelf.services import comparing, run_lookup
from evalshelf.services.trials import score_contract, with_keys
from evalshelf.store import scores, trials
from evalshelf.store.database import Database
from evalshelf.store.tables import ScoreRow

DEFAULT_NAME = "Review"


async def stop(db: Database, caller: Caller, reference: str, wanted: ReviewQuery) -> Review:
    """Without a case, the first trial that nobody has scored. Crashed trials are left out."""
    caller.require("evals:read")
    async with db.read() as tx:
        stored = await run_lookup.find(tx, caller, db.now(), reference)
        run, facts = stored.row, await scores.facts(tx, stored.row.id)
        keys = sorted((case_id, n) for case_id, n, crashed in await trials.facts(tx, run) if not crashed)
        if wanted.baseline:
            pair = RunPair(baseline=wanted.baseline, candidate=run.run_id)
            regressed = {
                own.case_id for own in (await comparing.load(tx, caller, db.now(), pair)).regressions
            }
            keys = [key for key in keys if key[0] in regressed]
        # Under a judge's name, a person's scores outrank it and show how far it agrees.
        ranked = {(-SOURCE_RANK[fact[6]], fact[2]) for fact in facts}
        name = wanted.name or min(ranked, default=(0, DEFAULT_NAME))[1]
        reviewed = {fact[:2] for fact in facts if fact[2] == name and fact[6] == "human"}
        # By key and not by place, since a new score can take a case out of the regressions.
        current = (
            (wanted.case_id, wanted.trial)
            if wanted.case_id
            else next((k for k in keys if k not in reviewed), None)
        )
        shown = await with_keys(tx, caller, run, [current] if current else [])
    before = bisect_left(keys, current) if current else len(keys)
    later = [key for key in keys[before : before + 2] if key != current]
    return Review(
        run=run_lookup.contract(caller, db.now(), stored),
        name=name,
        trial=shown[0] if shown else None,
        position=before + 1 if current in keys else 0,
        total=len(keys),
        reviewed=len(reviewed.intersection(keys)),
        previous=keys[before - 1] if before else None,
        next=later[0] if later else None,
    )


async def agreement(db: Database, caller: Caller, reference: str) -> list[Agreement]:
    caller.require("evals:read")
    async with db.read() as tx:
        run = (await run_lookup.find(tx, caller, db.now(), reference)).row
        rows = await scores.of_cases(tx, run.id, await scores.cases_scored_by_people(tx, run.id))
    sides: dict[bool, dict[tuple[str, str, int], ScoreRow]] = {True: {}, False: {}}
    for row in sorted(rows, key=lambda row: SOURCE_RANK[row.source]):
        sides[row.source == "human"][row.name, row.case_id or "", row.trial or 0] = row
    pairs = defaultdict(list)
    for key, human in sorted(sides[True].items()):
        if (judge := sides[False].get(key)) and None not in (human.passed, judge.passed):
            scored = {"human": score_contract(human, run.run_id), "judge": score_contract(judge, run.run_id)}
            pairs[key[0]].append(Disagreement(case_id=key[1], trial=key[2], **scored))
    return [_agreement(name, both) for name, both in pairs.items()]


def _agreement(name: str, pairs: list[Disagreement]) -> Agreement:
    table = Counter((pair.human.passed, pair.judge.passed) for pair in pairs)
    cells = {
        "both_pass": table[True, True],
        "both_fail": table[False, False],
        "only_human_pass": table[True, False],
        "only_judge_pass": table[False, True],
    }
    differing = [pair for pair in pairs if pair.human.passed != pair.judge.passed]
    return Agreement(
        name=name,
        trials=len(pairs),
        kappa=statistics.kappa(*cells.values()),
        disagreements=differing[: limits.MAX_PAGE_SIZE],
        **cells,
    )
