"""Compares a completed run with its set's baseline, and tells the webhooks if it is worse."""

from collections import Counter
from functools import partial

from evalshelf.contracts.compare import DEFAULT_MARGIN, RunPair
from evalshelf.contracts.scores import Scaling
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.wording import chat_text, plural
from evalshelf.rules.compare import headline
from evalshelf.services.common import links
from evalshelf.services.common.callers import for_work
from evalshelf.services.common.chores import Found
from evalshelf.services.compare.lookup import Compared, load_comparison
from evalshelf.services.jobs import webhooks
from evalshelf.services.runs.lookup import run_status
from evalshelf.store import reviews, runs
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import RunReviewRow

_AT_ONCE = 20


async def find_due(db: Database, tx: Tx) -> Found:
    return {row.run_pk: partial(_review, db, row) for row in await reviews.due(tx, db.now(), _AT_ONCE)}


async def _review(db: Database, review: RunReviewRow) -> None:
    async with db.read_much() as tx:
        found = {run.id: run for run in await runs.with_ids(tx, [review.run_pk, review.baseline_pk])}
        if not ((run := found.get(review.run_pk)) and (baseline := found.get(review.baseline_pk))):
            return
        caller, event = await for_work(tx, run.dataset_id), None
        if run_status(run, db.now()) == "completed":
            pair = RunPair(baseline=baseline.run_id, candidate=run.run_id)
            compared = await load_comparison(tx, caller, db.now(), pair, DEFAULT_MARGIN)
            event = _event(caller, compared) if compared.decision.verdict == "worse" else None
    async with db.write() as tx:
        if await reviews.end(tx, review, is_told=event is not None) and event:
            await webhooks.announce(tx, caller, db.now(), event)


def _event(caller: Caller, compared: Compared) -> webhooks.Event:
    run, baseline, decision = compared.candidate.run, compared.baseline.run, compared.decision
    kinds = Counter(pair.kind for pair in decision.pairs)
    text = (
        f"Worse: {chat_text(run.agent)} {chat_text(run.version)} on {chat_text(run.set)},"
        f" in the run {chat_text(run.run_id)} against the baseline {chat_text(baseline.run_id)}."
        f" {plural(kinds['regression'], 'case')} regressed and {kinds['improvement']:,} improved."
    )
    data = run.model_dump(include={"run_id", "agent", "version", "set"}) | {
        "baseline": baseline.run_id,
        "verdict": decision.verdict,
        "summary": headline.summary(decision),
        "regressions": kinds["regression"],
        "improvements": kinds["improvement"],
    }
    page = links.of_comparison(caller, baseline.run_id, run.run_id, None, Scaling())["page"]
    return webhooks.Event("run.worse", text, page.href, data)
