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
from evalshelf.services.compare.lookup import Compared, cases_in, load_comparison
from evalshelf.services.runs.costs import cost_of
from evalshelf.store import trials
from evalshelf.store.database import Database, Tx


async def runs(db: Database, caller: Caller, wanted: CompareQuery) -> Comparison:
    caller.require("evals:read")
    async with db.read_much() as tx:
        compared = await load_comparison(tx, caller, db.now(), wanted, wanted.margin)
        baseline, candidate = compared.baseline, compared.candidate
        chosen = _chosen(compared, wanted)
        explained = Explained()
        if wanted.cause is not None or (wanted.causes and wanted.page == 1):
            explained = await causes.explain(tx, caller, compared, wanted.examples)
        if wanted.cause is not None:
            of_cause = set(explained.cases_of(wanted.cause) or ())
            chosen = [pair for pair in chosen if pair.case_id in of_cause]
        shown = wanted.cut(chosen)
        ids = [pair.case_id for pair in shown]
        with_tools = await trials.cases_with_tools(tx, candidate.row, ids)
        called = [
            await compared.trials(tx, caller, run, with_tools, with_outputs=False)
            for run in (baseline, candidate)
        ]
        costs = [
            await cost_of(tx, caller, run.row, compared.paired_tallies(run)) for run in (baseline, candidate)
        ]
        return compared.contract(
            Page(count=len(chosen), results=compared.rows(shown, await compared.cases(tx, ids), *called)),
            explained,
            costs,
            settling=await until_clear.settling(tx, caller, compared, wanted),
            cannot_save=regressions.obstacle(caller, compared),
            links=links.of_comparison(
                caller, baseline.run.run_id, candidate.run.run_id, wanted.margin, wanted
            ),
        )


async def case(db: Database, caller: Caller, wanted: CaseOfPair) -> CaseDetail:
    caller.require("evals:read")
    async with db.read_much() as tx:
        compared = await load_comparison(tx, caller, db.now(), wanted)
        pair = next((pair for pair in compared.decision.pairs if pair.case_id == wanted.case_id), None)
        if pair is None:
            raise NotFound(f"Neither run scored a case {wanted.case_id!r}.")
        before = await side_of(tx, caller, compared, pair, of_candidate=False)
        after = await side_of(tx, caller, compared, pair, of_candidate=True)
        versions = await compared.cases(tx, [pair.case_id])
    regressed = [pair.case_id for pair in compared.regressions]
    position = regressed.index(pair.case_id) + 1 if pair.kind == "regression" else 0
    return CaseDetail(
        comparison=compared.row(pair, versions, before.trials, after.trials)[0],
        baseline=before,
        candidate=after,
        position=position or None,
        regressions=len(regressed),
        previous_regression=regressed[position - 2] if position > 1 else None,
        next_regression=regressed[position] if position < len(regressed) else None,
    )


def _chosen(compared: Compared, wanted: CompareQuery) -> list[Pair]:
    evaluator = wanted.evaluator and names.spelling(wanted.evaluator, compared.rescaled.scales)
    kind, only_confirmed, tag = wanted.kind, wanted.confirmed, wanted.tag
    return [
        pair
        for pair in compared.decision.pairs
        if kind in (None, pair.kind)
        and (pair.confirmed or not only_confirmed)
        and (tag is None or tag in compared.tags.get(pair.case_id, ()))
        and (evaluator is None or evaluator in pair.moved_on)
    ]


async def side_of(tx: Tx, caller: Caller, compared: Compared, pair: Pair, of_candidate: bool) -> CaseSide:
    loaded = compared.candidate if of_candidate else compared.baseline
    found = (await compared.trials(tx, caller, loaded, [pair.case_id]))[pair.case_id]
    version = (await cases_in(tx, [loaded], [pair.case_id])).get(pair.case_id)
    return CaseSide(
        run=loaded.run,
        case=version.case() if version else None,
        trials=found,
        telling_trial=telling_trial(found, pair, of_candidate),
    )
