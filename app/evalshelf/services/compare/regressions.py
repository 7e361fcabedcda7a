"""Saves the cases that regressed as a set of their own."""

from itertools import count
from typing import NamedTuple

from evalshelf.contracts.cases import Case, Source
from evalshelf.contracts.causes import UNEXPLAINED
from evalshelf.contracts.compare import CaseComparison, RunPair, SaveRegressions
from evalshelf.contracts.errors import Forbidden, Invalid
from evalshelf.contracts.runs import Trial
from evalshelf.contracts.sets import SAVED_FROM_COMPARE, NewSet
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.wording import listing, shorten
from evalshelf.rules.compare.breakdown import telling_trial
from evalshelf.services.compare import causes
from evalshelf.services.compare.lookup import Compared, load_comparison
from evalshelf.services.sets import sets
from evalshelf.services.sets.lookup import find_set_id
from evalshelf.store.database import Database, Tx

TAG = "saved-from-compare"


class Offer(NamedTuple):
    """What a save would hold, for a person to choose from."""

    free_name: str
    cases: list[CaseComparison]
    not_in_set: int


def obstacle(caller: Caller, compared: Compared) -> str | None:
    """Why Compare does not offer to save."""
    run = compared.candidate.run
    try:
        caller.require("evals:write")
        _copyable(compared)
    except (Forbidden, Invalid) as error:
        return error.message
    return None if run.set_exists else f"The set {run.set} has been deleted."


async def offer(db: Database, caller: Caller, pair: RunPair, cause: str | None = None) -> Offer:
    caller.require("evals:read", "evals:write")
    async with db.read_much() as tx:
        compared = await load_comparison(tx, caller, db.now(), pair)
        copyable = _copyable(compared)
        offered = await _of_cause(tx, caller, compared, cause, {one.case_id for one in compared.regressions})
        name, numbers = _default_name(compared), count(2)
        while await find_set_id(tx, caller, name):
            name = f"{_default_name(compared)}-{next(numbers)}"
        held = await compared.cases(tx, offered.intersection(copyable))
    rows = [pair.contract() for pair in compared.regressions if pair.case_id in held]
    for row in rows:
        row.input = held[row.case_id].case().input
    return Offer(name, rows, len(offered) - len(rows))


async def save(db: Database, caller: Caller, wanted: SaveRegressions) -> sets.Pulled:
    caller.require("evals:read", "evals:write")
    async with db.read_much() as tx:
        compared = await load_comparison(tx, caller, db.now(), wanted)
        candidate, copyable = compared.candidate, _copyable(compared)
        chosen, pairs = (
            set(wanted.case_ids or copyable),
            {pair.case_id: pair for pair in compared.regressions},
        )
        if others := chosen.difference(copyable):
            raise Invalid.at("case_ids", f"{min(others)!r} is not a case of the set that regressed")
        chosen = await _of_cause(tx, caller, compared, wanted.cause, chosen)
        if wanted.confirmed and not (chosen := {case_id for case_id in chosen if pairs[case_id].confirmed}):
            raise Invalid("None of the regressions is confirmed.")
        trials = await compared.trials(tx, caller, candidate, chosen, with_outputs=False)
        versions = await compared.cases(tx, chosen)
    new = NewSet(
        name=wanted.name or _default_name(compared),
        agent=candidate.run.agent,
        description=f"{SAVED_FROM_COMPARE}{candidate.run.run_id} ({candidate.run.version}),"
        f" against {compared.baseline.run.run_id} ({compared.baseline.run.version})",
        cases=[
            _copy(versions[case_id].case(), telling_trial(trials[case_id], pairs[case_id], of_candidate=True))
            for case_id in copyable
            if case_id in chosen
        ],
    )
    return await sets.create(db, caller, new, "Saved from Compare")


async def _of_cause(tx: Tx, caller: Caller, compared: Compared, cause: str | None, ids: set[str]) -> set[str]:
    if cause is None:
        return ids
    explained = await causes.explain(tx, caller, compared)
    if (of_cause := explained.cases_of(cause)) is None:
        known = listing([*(one.id for one in explained.causes or ()), UNEXPLAINED])
        raise Invalid.at("cause", f"this comparison has no cause {shorten(cause, 80)!r}. It has: {known}")
    if not (ids := ids.intersection(of_cause)):
        raise Invalid.at("cause", "has none of the cases that can be saved")
    return ids


def _copyable(compared: Compared) -> list[str]:
    """The regressed cases that the candidate replayed, in the set's order."""
    candidate, regressed = compared.candidate, {pair.case_id for pair in compared.regressions}
    if not regressed:
        raise Invalid("No case regressed." if compared.decision.evaluators else "No case was compared.")
    if compared.decision.candidate.pinned is None:
        raise Invalid(
            f"The candidate did not replay a stored eval set ({candidate.run.set} was not in this dataset),"
            " so there are no inputs to copy."
        )
    found = [case_id for case_id in candidate.tags if case_id in regressed]
    if not found:
        raise Invalid(f"The set {candidate.run.set} holds none of the cases that regressed.")
    return found


def _copy(case: Case, trial: Trial | None) -> Case:
    source = Source(kind="trace", trace_id=trial.trace_id) if trial and trial.trace_id else case.source
    return case.model_copy(update={"source": source, "tags": list(dict.fromkeys([*case.tags, TAG]))})


def _default_name(compared: Compared) -> str:
    return f"regressions-{compared.candidate.run.created_at:%m%d}"
