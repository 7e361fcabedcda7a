"""The comparison of two runs, and of one case in them."""

from collections import Counter

from evalshelf.contracts.base import Page
from evalshelf.contracts.causes import Explained
from evalshelf.contracts.compare import (
    CaseDetail,
    CaseOfPair,
    CaseSide,
    CompareQuery,
    Comparison,
    Confirmed,
    Counts,
)
from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.runs import EvaluatorSummary
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.wording import number, plural
from evalshelf.rules.compare import headline, problems
from evalshelf.rules.compare.breakdown import by_tag, telling_trial
from evalshelf.rules.compare.pairing import Pair
from evalshelf.rules.runs import evenness
from evalshelf.rules.scoring import names
from evalshelf.rules.sets import revisions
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
        tags = {
            pair.case_id: revisions.tags_in(version.document)
            for pair in decision.pairs
            if (version := compared.version_of(pair.case_id))
        }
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
        paired = compared.paired
        baseline_cost = await cost_of(
            tx, caller, baseline.row, {p.case_id: p.before for p in paired if p.before}
        )
        candidate_cost = await cost_of(
            tx, caller, candidate.row, {p.case_id: p.after for p in paired if p.after}
        )
        settling = await until_clear.settling(tx, caller, compared, wanted)
    rows = [
        compared.row(pair, before.get(pair.case_id, []), after.get(pair.case_id, []))[0] for pair in shown
    ]
    return Comparison(
        baseline=baseline.run.run_id,
        candidate=candidate.run.run_id,
        baseline_run=baseline.run,
        candidate_run=candidate.run,
        verdict=decision.verdict,
        summary=headline.summary(decision),
        details=list(headline.details(decision)),
        paired=len(paired),
        counts=Counts.model_validate(Counter(pair.kind for pair in decision.pairs)),
        confirmed=Confirmed.model_validate(Counter(pair.kind for pair in decision.pairs if pair.confirmed)),
        new_failures=decision.new_failures,
        margin=decision.margin,
        within_margin=decision.within_margin,
        settling=settling,
        unset=decision.unset,
        unjudged=compared.judges.unjudged,
        problems=decision.problems,
        **dict(explained),
        notes=notes_on(compared),
        evaluators=decision.evaluators,
        tags=by_tag(decision.pairs, tags),
        baseline_cost=baseline_cost,
        candidate_cost=candidate_cost,
        cannot_save=regressions.obstacle(caller, compared),
        cases=Page(count=len(chosen), results=rows),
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


def uncompared_failures(compared: Compared) -> list[EvaluatorSummary]:
    """The candidate's evaluators that have failures, and that the baseline lacks."""
    known = {one.name for one in compared.baseline.run.evaluators} | {
        one.name for one in compared.decision.evaluators
    }
    return [one for one in compared.candidate.run.evaluators if one.failures and one.name not in known]


def notes_on(compared: Compared) -> list[str]:
    baseline, candidate, decision = compared.baseline, compared.candidate, compared.decision
    old, new = baseline.row, candidate.row
    notes = problems.notes(decision.candidate, decision.baseline) + compared.judges.notes
    notes += [
        f"The candidate fails {one.failures:,} of {one.passes + one.failures:,} on {one.name}, which the"
        " baseline lacks and the verdict leaves out."
        for one in uncompared_failures(compared)
    ]
    for name, scale in compared.rescaled.changed.items():
        said = [f"is better when {'higher' if scale.higher_is_better else 'lower'}"] * scale.has_direction
        said += [f"passes at {number(scale.threshold)}"] * (scale.pass_threshold is not None)
        notes.append(f"For this comparison, {name} {' and '.join(said)}.")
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
    if errors := sum(evaluator.errors for evaluator in baseline.run.evaluators):
        notes.append(f"The baseline has {plural(errors, 'evaluator error')}, which pair with nothing.")
    notes += [f"Baseline: {warning}" for warning in evenness.warnings_of(decision.baseline.tally.cases)]
    # Of an evaluator that both runs have, the comparison says what is unset.
    compared_on = {evaluator.name for evaluator in decision.evaluators}
    covered = {unset.message for unset in candidate.run.unset if unset.name in compared_on}
    notes += [unset.message for unset in decision.unset]
    return notes + [f"Candidate: {warning}" for warning in candidate.run.warnings if warning not in covered]
