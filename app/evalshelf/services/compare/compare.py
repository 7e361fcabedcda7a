"""The comparison of two runs, and of one case in them."""

from evalshelf.contracts.base import Page
from evalshelf.contracts.causes import Explained
from evalshelf.contracts.compare import (
    CaseDetail,
    CaseOfPair,
    CaseSide,
    CompareQuery,
    Comparison,
)
from evalshelf.contracts.errors import NotFound
from evalshelf.rules.common.access import Caller
from evalshelf.rules.compare.breakdown import telling_trial
from evalshelf.rules.compare.pairing import Pair
from evalshelf.rules.scoring import names
from evalshelf.services.common import links
from evalshelf.services.compare import causes, regressions, until_clear
from evalshelf.services.compare.lookup import Compared, load_comparison
from evalshelf.services.runs.costs import cost_of
from evalshelf.store import trials
from evalshelf.store.database import Database, Tx


async def runs(db: Database, caller: Caller, wanted: CompareQuery) -> Comparison:
    caller.require("evals:read")
    async with db.read() as tx:
        compared = await load_comparison(tx, caller, db.now(), wanted, wanted.margin)
        baseline, candidate, decision = compared.baseline, compared.candidate, compared.decision
        tags = compared.tags
        evaluator = wanted.evaluator and names.spelling(wanted.evaluator, compared.rescaled.scales)
        chosen = [
            pair for pair in decision.pairs if _fits(pair, tags.get(pair.case_id, []), evaluator, wanted)
        ]
        explained = Explained()
        if wanted.cause is not None or (wanted.causes and wanted.page == 1):
            explained = await causes.explain(tx, caller, compared, wanted.examples)
        if wanted.cause is not None:
            of_cause = set(explained.cases_of(wanted.cause) or ())
            chosen = [pair for pair in chosen if pair.case_id in of_cause]
        shown = wanted.cut(chosen)
        with_tools = await trials.cases_with_tools(tx, candidate.row, [pair.case_id for pair in shown])
        before, after = [await compared.trials(tx, caller, run, with_tools) for run in (baseline, candidate)]
        costs = [
            await cost_of(tx, caller, run.row, compared.paired_tallies(run)) for run in (baseline, candidate)
        ]
        settling = await until_clear.settling(tx, caller, compared, wanted)
    return compared.contract(
        Page(count=len(chosen), results=compared.rows(shown, before, after)),
        explained,
        costs,
        settling=settling,
        cannot_save=regressions.obstacle(caller, compared),
        links=links.of_comparison(caller, baseline.run.run_id, candidate.run.run_id, wanted.margin, wanted),
    )


async def case(db: Database, caller: Caller, wanted: CaseOfPair) -> CaseDetail:
    caller.require("evals:read")
    async with db.read() as tx:
        compared = await load_comparison(tx, caller, db.now(), wanted)
        pair = next((pair for pair in compared.decision.pairs if pair.case_id == wanted.case_id), None)
        if pair is None:
            raise NotFound(f"Neither run scored a case {wanted.case_id!r}.")
        before = await side_of(tx, caller, compared, pair, of_candidate=False)
        after = await side_of(tx, caller, compared, pair, of_candidate=True)
    regressed = [pair.case_id for pair in compared.regressions]
    position = regressed.index(pair.case_id) + 1 if pair.kind == "regression" else 0
    return CaseDetail(
        comparison=compared.row(pair, before.trials, after.trials)[0],
        baseline=before,
        candidate=after,
        position=position or None,
        regressions=len(regressed),
        previous_regression=regressed[position - 2] if position > 1 else None,
        next_regression=regressed[position] if position < len(regressed) else None,
    )


def _fits(pair: Pair, tags: list[str], evaluator: str | None, wanted: CompareQuery) -> bool:
    return (
        wanted.kind in (None, pair.kind)
        and (pair.confirmed or not wanted.confirmed)
        and (wanted.tag is None or wanted.tag in tags)
        and (evaluator is None or evaluator in pair.moved_on)
    )


async def side_of(tx: Tx, caller: Caller, compared: Compared, pair: Pair, of_candidate: bool) -> CaseSide:
    loaded = compared.candidate if of_candidate else compared.baseline
    found = (await compared.trials(tx, caller, loaded, [pair.case_id]))[pair.case_id]
    version = loaded.cases.get(pair.case_id)
    return CaseSide(
        run=loaded.run,
        case=version.case() if version else None,
        trials=found,
        telling_trial=telling_trial(found, pair, of_candidate),
    )
