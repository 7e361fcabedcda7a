"""A job is one worker's at a time, and what a worker stores once it has lost the job counts for nothing."""

import threading
from collections import Counter

import pytest

from evalshelf.rules.common.windows import DAY
from evalshelf.store import jobs
from tests.support.api import cases, ok, refused, run_path, scores
from tests.support.stub import Stub
from tests.support.waiting import until


def stalling(after, release):
    """Answers the first cases, and the others once released."""
    return lambda seen: (int(seen.body["case_id"]) < after or release.wait(60)) and {"output": "fine"}


@pytest.mark.both_databases
def test_a_cancel_keeps_what_is_done_and_stops_the_rest(api, register, tenant):
    api.create(cases(*map(str, range(20))))
    stub = register("http", stalling(3, release := threading.Event()))
    job = api.start(max_concurrency=2)
    until(lambda: api.job(job)["done"] == 3 and len(stub.seen) == 5)
    refused(api.judge(), 409)
    refused(api.post(run_path("r", "finish")), 409)
    refused(api.send_results("r", scores(a=1), version="bot"), 409)
    assert (
        tenant.client(tenant.key(datasets=[tenant.dataset("other")]))
        .get(job["_links"]["self"]["href"])
        .status_code
        == 404
    )

    cancelled = ok(api.post(job["_links"]["cancel"]["href"]))
    assert (cancelled["status"], cancelled["cancelled"]) == ("failed", True)
    release.set()
    api.create(cases("0"), name="next")
    api.ended(api.start("next", run_name="next"))
    assert (api.run("r")["status"], api.run("r")["trials"], len(stub.seen)) == ("failed", 3, 6)


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_a_job_outlives_its_server_and_repeats_no_finished_trial(own_server, stop):
    server = own_server
    server.env["EVALSHELF_JOB_LEASE"] = "4s"
    with Stub(stalling(5, release := threading.Event())) as stub:
        with server, server.api() as api:
            assert (
                server.manage("endpoint", "add", "bot", "--kind", "http", "--url", stub.url).returncode == 0
            )
            api.create(cases(*map(str, range(12))))
            job = api.start(max_concurrency=2)
            until(lambda: api.job(job)["done"] == 5 and len(stub.seen) == 7)
            getattr(server.process, stop)()
            server.process.wait()
        release.set()
        server.flags = ["--no-worker"]
        with server, server.worker(), server.api() as api:
            assert [api.ended(job)[name] for name in ("status", "done")] == ["completed", 12]
            assert api.run("r")["trials"] == 12
    calls = Counter(int(seen.body["case_id"]) for seen in stub.seen)
    assert calls == dict.fromkeys(range(12), 1) | {5: 2, 6: 2}
    assert server.log.read_text() == ""


async def overtake(db, _, job):
    """As another worker does that finds the lease run out."""
    async with db.write() as tx:
        await tx.execute(jobs.jobs.update().where(jobs.jobs.c.id == job["id"]).values(lease_until=0))
        return await jobs.claim(tx, db.now(), db.now() + DAY)


async def hand_back(db, _, claimed):
    async with db.write() as tx:
        await jobs.hand_back(tx, claimed)


@pytest.mark.parametrize("late", [{"output": "late"}, (401, b"", {})], ids=["a trial", "a failure"])
@pytest.mark.both_databases
def test_an_overtaken_worker_stores_nothing(api, register, tenant, late):
    api.create(cases("a"))
    release = threading.Event()
    stub = register(
        "http", lambda _: {"output": "in time"} if release.is_set() else release.wait(60) and late
    )
    job = api.start()
    until(lambda: stub.seen)
    claimed = tenant.as_admin(overtake, job)
    release.set()
    # A later job of the same worker, to give the first its time.
    api.ended(api.start(run_name="next"))
    assert [api.job(job)[name] for name in ("status", "done")] == ["in_progress", 0]
    assert api.trials("r") == []

    tenant.as_admin(hand_back, claimed)
    assert [api.ended(job)[name] for name in ("status", "done")] == ["completed", 1]
    assert [trial["output"] for trial in api.trials("r")] == ["in time"]


def test_a_job_of_an_unknown_kind_fails_alone(own_server):
    async def of_a_later_release(db):
        async with db.write() as tx:
            await tx.execute(jobs.jobs.update().where(jobs.jobs.c.id == 1).values(kind="later"))

    own_server.flags = ["--no-worker"]
    with Stub(lambda _: {"output": "fine"}) as stub, own_server, own_server.api() as api:
        own_server.manage("endpoint", "add", "bot", "--kind", "http", "--url", stub.url)
        api.create(cases("a"))
        started = [api.start(run_name=name) for name in ("first", "second")]
        own_server.on_database(of_a_later_release)
        with own_server.worker():
            assert [api.ended(job)["status"] for job in started] == ["failed", "completed"]
    assert "KeyError: 'later'" in own_server.log.read_text()
