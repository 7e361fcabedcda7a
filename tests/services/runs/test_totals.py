"""A write changes a run's totals by the cases that it touches."""

import random
from contextlib import suppress
from functools import partial

import pytest
from sqlalchemy import event

from evalshelf.contracts.review import NewScore
from evalshelf.services.accounts import operator
from evalshelf.services.runs import scores as score_service
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import runs, tallies
from tests.support import otlp
from tests.support.api import EVALS, cases, ok, scores

# The set lacks the last two.
CASES, NAMES, VALUES = "abcdyz", ("ok", "tone"), (0.0, 1.0, 1.0, 0.1, 0.7, -4.0, 9.0, 1e30)


class Writes:
    """Every way in which a run changes, each on a few trials chosen at random."""

    def __init__(self, api, chance):
        self.api, self.pick, self.chance, self.age = api, chance.choice, chance, 1000
        self.config = ok(api.post(f"{EVALS}/score-configs", json={"name": "tone"}), 201)["id"]

    def upload(self):
        def row():
            says = [
                *[{"name": self.pick(NAMES), "score": self.pick(VALUES)}] * 4,
                {"name": self.pick(NAMES), "label": self.pick(["pass", "yes", "skipped"])},
                {"name": self.pick(NAMES), "error": "No answer"},
                {"agent_error": "timeout"},
                {"output": "Hi"},
            ]
            place = {"case_id": self.pick(CASES), "trial": self.pick([0, 0, 1])}
            place |= self.pick([{}, {}, {}, {"rerun": True}, {"rerun": False}])
            return place | {"trace_id": otlp.trace_id(self.pick(range(1, 9)))} | self.pick(says)

        self.api.record("r", [row() for _ in range(self.pick([1, 1, 2, 8]))])

    def telemetry(self):
        self.age -= 1
        place = otlp.in_run("r", self.pick(CASES), trial=self.pick([0, 1]))
        record = otlp.score(
            self.pick(range(1, 9)), self.pick(VALUES), None, place, self.pick(NAMES), self.age
        )
        assert self.api.logs(record) == {}

    def late_crash(self):
        self.api.spans(otlp.agent(self.pick(range(1, 9)), answer=None, status={"code": 2, "message": "Boom"}))

    def review(self):
        trial = self.pick(self.api.trials("r"))
        place = {"run_id": "r", "case_id": trial["case_id"], "trial": trial["trial"]}
        ok(self.api.score(name=self.pick([*NAMES, "by hand"]), value=self.pick(VALUES), **place), 201)

    def delete(self):
        stored = ok(self.api.get(f"{EVALS}/scores?run_id=r"))["results"]
        for score in self.chance.sample(stored, min(len(stored), 2)):
            ok(self.api.delete(f"{EVALS}/scores/{score['id']}"), 204)

    def rescale(self):
        scale = {"pass_threshold": self.pick([None, 0.2, 5]), "higher_is_better": self.pick([True, False])}
        ok(self.api.patch(f"{EVALS}/score-configs/{self.config}", json=scale))


class RollBack(Exception):
    pass


async def stored_and_recounted(db, caller):
    async def state(tx):
        run = (await runs.named(tx, caller.dataset_id, "r")).row
        counted = await tallies.of_cases(tx, run.id)
        return run, (
            run.totals,
            await tallies.sums(tx, run.id),
            {i: case.result() for i, case in counted.items()},
        )

    with suppress(RollBack):
        async with RunWriter.open(db, caller) as writer:
            run, stored = await state(writer.tx)
            await writer.recount(run, None)
            _, recounted = await state(writer.tx)
            raise RollBack
    return stored, recounted


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.both_databases), 1])
def test_any_order_of_writes_replacements_and_deletes_gives_the_totals_of_a_recount(api, tenant, seed):
    api.create(cases(*CASES[:-2]))
    writes, seen = Writes(api, random.Random(seed)), set()
    writes.upload()
    kinds = [writes.upload, writes.telemetry, writes.review, writes.delete] * 8 + [
        writes.late_crash,
        writes.rescale,
    ] * 3
    writes.chance.shuffle(kinds)
    for write in kinds:
        write()
        stored, recounted = tenant.as_admin(stored_and_recounted)
        assert stored == recounted, write.__name__
        seen.add(stored[0])
    assert len(seen) > len(kinds) / 2


def test_taking_out_the_worst_number_lifts_the_value_of_a_crash(api):
    api.record("r", [*scores(a=-4, b=-1, c=1), {"case_id": "d", "agent_error": "timeout"}])
    assert api.run("r")["evaluators"][0]["mean"] == (-4 - 1 + 1 - 4) / 4
    assert api.record("r", scores(a=1))["evaluators"][0]["mean"] == (1 - 1 + 1 - 1) / 4
    assert api.record("r", scores(b=1))["evaluators"][0]["mean"] == (1 + 1 + 1 + 0) / 4


def test_one_score_takes_the_database_as_many_steps_in_a_large_run_as_in_a_small_one(api, tenant):
    """Counts the instructions that SQLite runs, which no load on the machine changes."""

    async def steps(run_id, db):
        counted, caller = [], await operator.as_admin(db, tenant.name)

        @event.listens_for(db.writer.sync_engine, "checkout")
        def count(connection, *_):
            connection.run_async(lambda driver: driver.set_progress_handler(lambda: counted.append(1), 10))

        await score_service.create(db, caller, NewScore(name="correct", value=0, run_id=run_id, case_id="c7"))
        return len(counted)

    api.create(cases(*(f"c{n}" for n in range(2000))))
    for run_id, size in (("small", 20), ("large", 2000)):
        api.record(run_id, scores(**{f"c{n}": n / size for n in range(size)}))
    small, large = (tenant.server.on_database(partial(steps, run_id)) for run_id in ("small", "large"))
    assert 0 < large < 1.2 * small
