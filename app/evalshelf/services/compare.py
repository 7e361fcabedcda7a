"""The comparison of two runs, and of one case in them."""

from collections import Counter
from collections.abc import Collection, Sequence
from statistics import fmean

from evalshelf.contracts.base import Page
from evalshelf.contracts.compare import (
    CaseComparison,
    CaseDetail,
    CaseOfPair,
    CaseSide,
    CompareQuery,
    Comparison,
    Cost,
    Counts,
)
from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.runs import Trial
from evalshelf.rules import problems, revisions, statistics
from evalshelf.rules.access import Caller
from evalshelf.rules.breakdown import by_tag, telling_trial
from evalshelf.rules.pairing import Pair
from evalshelf.rules.trajectory import mark_tools
from evalshelf.rules.wording import plural
from evalshelf.services import comparing, links, regressions
from evalshelf.services.comparing import Compared, Loaded
from evalshelf.store import trials
from evalshelf.store.database import Database, Tx


async def runs(db: Database, caller: Caller, wanted: CompareQuery) -> Comparison:
    caller.require("evals:read")
    async with db.read() as tx:
        compared = await comparing.load(tx, caller, db.now(), wanted)
        baseline, candidate, judgement = compared.baseline, compared.candidate, compared.judgement
        tags = {
            pair.case_id: revisions.tags_in(version.document)
            for pair in judgement.pairs
            if (version := compared.version_of(pair.case_id))
        }
        chosen = [pair for pair in judgement.pairs if _fits(pair, tags.get(pair.case_id, []), wanted)]
        shown = wanted.cut(chosen)
        with_tools = await trials.cases_with_tools(tx, candidate.row, [pair.case_id for pair in shown])
        before, after = [await run.trials(tx, caller, with_tools) for run in (baseline, candidate)]
        paired = {pair.case_id for pair in judgement.pairs if pair.moves}
        baseline_cost, candidate_cost = [await _cost(tx, run, paired) for run in (baseline, candidate)]
    rows = [_row(compared, pair, before.get(pair.case_id, []), after.get(pair.case_id, [])) for pair in shown]
    return Comparison(
        baseline=baseline.run.run_id,
        candidate=candidate.run.run_id,
        baseline_run=baseline.run,
        candidate_run=candidate.run,
        verdict=judgement.verdict,
        summary=judgement.summary,
        paired=len(paired),
        counts=Counts.model_validate(Counter(pair.kind for pair in judgement.pairs)),
        problems=problems.find(candidate.side, baseline.side, judgement.pairs),
        notes=_notes(baseline, candidate),
        evaluators=judgement.evaluators,
        tags=by_tag(judgement.pairs, tags),
        baseline_cost=baseline_cost,
        candidate_cost=candidate_cost,
        cannot_save=regressions.obstacle(caller, compared),
        cases=Page(count=len(chosen), results=rows),
        links=links.of_comparison(caller, baseline.run.run_id, candidate.run.run_id),
    )


async def case(db: Database, caller: Caller, wanted: CaseOfPair) -> CaseDetail:
    caller.require("evals:read")
    async with db.read() as tx:
        compared = await comparing.load(tx, caller, db.now(), wanted)
        pair = next((pair for pair in compared.judgement.pairs if pair.case_id == wanted.case_id), None)
        if pair is None:
            raise NotFound(f"Neither run scored a case {wanted.case_id!r}.")
        before, after = [
            await _side(tx, caller, run, pair) for run in (compared.baseline, compared.candidate)
        ]
    regressed = [pair.case_id for pair in compared.regressions]
    position = regressed.index(pair.case_id) + 1 if pair.kind == "regression" else 0
    return CaseDetail(
        comparison=_row(compared, pair, before.trials, after.trials),
        baseline=before,
        candidate=after,
        position=position or None,
        regressions=len(regressed),
        previous_regression=regressed[position - 2] if position > 1 else None,
        next_regression=regressed[position] if position < len(regressed) else None,
    )


def _fits(pair: Pair, tags: list[str], wanted: CompareQuery) -> bool:
    return (
        wanted.kind in (None, pair.kind)
        and (wanted.tag is None or wanted.tag in tags)
        and (wanted.evaluator is None or wanted.evaluator in pair.moved_on)
    )


def _row(compared: Compared, pair: Pair, before: Sequence[Trial], after: Sequence[Trial]) -> CaseComparison:
    row = pair.contract()
    if version := compared.version_of(pair.case_id):
        stored = version.case()
        row.input, row.tags = stored.input, stored.tags
    old, new = telling_trial(before, pair.before), telling_trial(after, pair.after)
    if new and new.tools_called is not None:
        was = old.tools_called if old and old.tools_called is not None else new.tools_called
        row.tools = mark_tools(was, new.tools_called)
    return row


async def _side(tx: Tx, caller: Caller, loaded: Loaded, pair: Pair) -> CaseSide:
    own = (await loaded.trials(tx, caller, [pair.case_id]))[pair.case_id]
    version = loaded.cases.get(pair.case_id)
    return CaseSide(
        run=loaded.run,
        case=version.case() if version else None,
        trials=own,
        telling_trial=telling_trial(own, loaded.side.tally.cases.get(pair.case_id)),
    )


async def _cost(tx: Tx, loaded: Loaded, paired: Collection[str]) -> Cost:
    known = [cost for cost in await trials.costs(tx, loaded.row) if cost[0] in paired]
    tokens = [count for _, _, count in known if count]
    return Cost(
        p95_latency_ms=statistics.p95([latency for _, latency, _ in known if latency is not None]),
        mean_tokens=fmean(tokens) if tokens else None,
    )


def _notes(baseline: Loaded, candidate: Loaded) -> list[str]:
    old, new = baseline.row, candidate.row
    notes = []
    if (old.set_id, old.set_name) != (new.set_id, new.set_name):
        by = "id and content" if old.set_id and new.set_id else "id alone, since one set is not stored"
        notes.append(
            f"These runs are of different sets ({old.set_name} and {new.set_name}). Cases pair by {by}."
        )
    elif old.set_revision != new.set_revision:
        notes.append(
            f"The baseline replayed revision {old.set_revision} of the set, and the candidate"
            f" revision {new.set_revision}."
        )
    if old.agent != new.agent:
        notes.append(f"These runs are of different agents ({old.agent} and {new.agent}).")
    if baseline.run.status != "completed":
        notes.append("The baseline run has not completed.")
    if errors := sum(own.errors for own in baseline.run.evaluators):
        notes.append(f"The baseline has {plural(errors, 'evaluator error')}, which pair with nothing.")
    return notes + [f"Candidate: {warning}" for warning in candidate.run.warnings]
