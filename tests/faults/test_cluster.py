"""Several servers and workers on one PostgreSQL database."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.api import SETS, cases, ok, refused
from tests.support.server import Server
from tests.support.stub import Stub
from tests.support.tenant import Tenant


def start_at_once(stack, *contexts):
    with ThreadPoolExecutor(len(contexts)) as pool:
        return list(pool.map(stack.enter_context, contexts))


@pytest.mark.both_databases
def test_simultaneous_first_starts_migrate_once(own_server):
    servers = [Server(own_server.folder, database=own_server.env["EVALSHELF_DATABASE_URL"]) for _ in range(4)]
    with ExitStack() as stack:
        start_at_once(stack, *servers)
        [key] = [server.first_key for server in servers if "API key" in server.printed]
        for server in servers:
            assert ok(stack.enter_context(server.api(key)).get(SETS))["items"] == []
    assert own_server.log.read_text() == ""


def test_two_servers_and_two_workers_act_as_one(postgres, tmp_path):
    database = postgres.new_database()
    one, two = (Server(tmp_path, "--no-worker", database=database) for _ in range(2))
    with ExitStack() as stack:
        start_at_once(stack, one, two, one.worker(), two.worker())
        stack.callback((tenant := Tenant(one)).close)
        apis = [tenant.api(), stack.enter_context(two.api(tenant.key()))]

        # A sign-in at one holds at the other, and so does its end.
        person = tenant.session("admin")
        ok(person.post(f"{two.url}{SETS}", json={"name": "core", "agent": "a"}), 201)
        cookies = {"Cookie": "; ".join(f"{name}={value}" for name, value in person.cookies.items())}
        person.post(f"{two.url}/logout")
        refused(tenant.client().get(SETS, headers=cookies), 401)

        def append(n):
            return ok(apis[n % 2].post(f"{SETS}/core/cases", json={"cases": cases(str(n))}))

        with ThreadPoolExecutor(16) as pool:
            list(pool.map(append, range(16)))
        assert apis[0].pull() == apis[1].pull() and apis[0].pull()["revision"] == 17

        stub = stack.enter_context(Stub(lambda _: {"output": "fine"}))
        tenant.endpoint("bot", "http", stub.url)
        jobs = [apis[n % 2].start(run_name=f"r{n}") for n in range(6)]
        assert [apis[1].ended(job)["done"] for job in jobs] == [16] * 6
        assert set(Counter(seen.body["case_id"] for seen in stub.seen).values()) == {6}

        one.process.kill()
        assert apis[1].ended(apis[1].start(run_name="alone"))["done"] == 16
    assert one.troubles() == []
