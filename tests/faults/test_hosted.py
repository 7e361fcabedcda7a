"""PostgreSQL as providers run it: with TLS and few rights, behind a pooler, failing over, and hanging."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace

import psycopg
import pytest
from sqlalchemy import text

from evalshelf.contracts.errors import Unavailable
from evalshelf.store import database
from evalshelf.store.postgresql import hangs
from tests.support import otlp
from tests.support.api import SETS, cases, ok, refused, scores
from tests.support.postgres import Postgres, run_sql
from tests.support.relay import Relay
from tests.support.server import Server
from tests.support.waiting import until

SPANS = {"resourceSpans": [{"scopeSpans": [{"spans": [otlp.agent(1)]}]}]}


def test_a_providers_url_is_taken_as_it_is(postgres, tmp_path):
    owner = postgres.new_database()
    certificate, name = postgres.demand_tls("hosted"), re.search(r"test_\w+", owner)[0]
    run_sql(owner, "CREATE ROLE hosted LOGIN PASSWORD 'p/s?s'", "CREATE SCHEMA evals AUTHORIZATION hosted")
    url = (
        f"postgres://hosted:p%2Fs%3Fs@localhost:{postgres.port}/{name}?sslmode=verify-full"
        f"&channel_binding=require&sslrootcert={certificate}&options=-c%20search_path%3Devals"
        "&application_name=shelf&connect_timeout=5"
    )
    with Server(tmp_path, database=url) as server, server.api() as api:
        api.create(cases("a"))
        seen = "SELECT DISTINCT application_name, ssl FROM pg_stat_activity JOIN pg_stat_ssl USING (pid)"
        assert run_sql(owner, f"{seen} WHERE usename = 'hosted'") == [("shelf", True)]
    assert run_sql(owner, "SELECT name FROM evals.eval_set") == [("core",)]

    def listed(url, **env):
        server.env |= {"EVALSHELF_DATABASE_URL": url, **env}
        return server.manage("key", "list")

    # As the first release took it.
    released = f"postgresql+asyncpg://hosted:p/s?s@localhost:{postgres.port}/{name}?search_path=evals"
    assert "First key" in listed(released).stdout
    assert "First key" in listed(url.replace("@", "@127.0.0.1:1,")).stdout
    trusting = url.replace(str(certificate), "system")
    assert "certificate verify failed" in listed(trusting).stderr
    assert "First key" in listed(trusting, SSL_CERT_FILE=str(certificate)).stdout


def test_pgbouncer_in_transaction_mode(postgres, tmp_path):
    with postgres.pooler() as port, ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        url = postgres.new_database(port)
        run_sql(url, "CREATE SCHEMA evals")
        own = f"{url}&search_path=evals"
        servers = list(pool.map(stack.enter_context, [Server(tmp_path, database=own) for _ in range(2)]))
        [key] = [server.first_key for server in servers if "API key" in server.printed]
        apis = [stack.enter_context(server.api(key)) for server in servers]
        ids = [f"c{n}" for n in range(100)]
        apis[0].create(cases(*ids))

        def record(n):
            apis[n % 2].record(f"r{n}", scores(**dict.fromkeys(ids, n % 2)))
            return apis[n % 2].run(f"r{n}")["passes"]

        assert list(pool.map(record, range(12))) == [0, 100] * 6
        assert apis[1].compare("r1", "r0")["verdict"] == "worse"
        apis[0].spans(otlp.agent(1))
        assert servers[0].manage("backup", tmp_path / "copy.db").returncode == 0
        # Nothing is left behind for the pooler's other clients.
        assert {run_sql(url, "SHOW lock_timeout")[0] for _ in range(3)} == {("0",)}
        assert run_sql(url, "SELECT count(*), to_regclass('run') FROM evals.run") == [(12, None)]
    assert servers[0].log.read_text() == ""


@pytest.mark.parametrize(
    ("role", "revoked", "rights"), [("few-rights", "CREATE", "CREATE"), ("no-rights", "ALL", "USAGE, CREATE")]
)
def test_a_user_who_may_not_create_is_told_the_grant(postgres, tmp_path, role, revoked, rights):
    owner = postgres.new_database()
    run_sql(owner, f'CREATE ROLE "{role}" LOGIN', f"REVOKE {revoked} ON SCHEMA public FROM PUBLIC")
    server = Server(tmp_path, database=owner.replace("postgres@", f"{role}@"))
    [line] = server.manage("key", "list").stderr.splitlines()
    grant = f'GRANT {rights} ON SCHEMA public TO "{role}";'
    assert line.endswith(grant)
    run_sql(owner, grant)
    assert server.manage("key", "list").returncode == 0


@pytest.mark.usefixtures("postgres")
def test_a_failover(tmp_path):
    """The old primary turns read-only, and then its address leads to a new one."""
    with Postgres() as old, Relay(old.port) as address:
        url = old.new_database(address.port)
        with Server(tmp_path, database=url) as server, server.api() as api, Postgres(old) as new:
            api.create(cases("a"))
            run_sql(url, "ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()")
            until(lambda: run_sql(url, "SHOW transaction_read_only") == [("on",)])
            export = api.post("/v1/traces", json=SPANS)
            assert "read-only" in ok(export, 503)["message"] and export.headers["Retry-After"]
            assert api.ids() == ["a"] and ok(api.get("/healthz"))

            new.promote()
            address.target = new.port
            until(lambda: api.post("/v1/traces", json=SPANS).status_code == 200)
            # Reads follow too, or they would miss this.
            assert api.trace(otlp.trace_id(1)) and api.ids() == ["a"]
    assert "Traceback" not in server.log.read_text()


def test_a_database_that_hangs(postgres, tmp_path):
    with Relay(postgres.port) as network, ThreadPoolExecutor(8) as pool:
        url = postgres.new_database(network.port)
        direct = url.replace(str(network.port), str(postgres.port))
        with Server(tmp_path, database=f"{url}&connect_timeout=2") as server, server.api() as api:
            api.create(cases("a"))
            ok(api.get("/healthz"))
            with psycopg.connect(direct) as holder:
                holder.execute("SELECT 1 FROM eval_set FOR UPDATE")
                under_way = pool.submit(api.post, f"{SETS}/core/cases", json={"cases": cases("b")})
                until(lambda: run_sql(direct, "SELECT 1 FROM pg_locks WHERE NOT granted"))
                network.hang()
            later = [pool.submit(api.get, path) for path in ("/healthz", SETS, "/evals/sets")]
            assert [one.result().status_code for one in later] == [503] * 3
            assert "hangs" in refused(under_way.result(), 503)["error"]

            network.take_new_connections()
            until(lambda: api.get("/healthz").status_code == 200)
            assert api.ids() == ["a"]
    assert "Traceback" not in server.log.read_text()


async def sleep(db, seconds):
    async with db.read() as tx:
        return await tx.scalar(text(f"SELECT 1 FROM pg_sleep({seconds})"))


def test_slow_statements_that_fill_a_pooler_are_waited_for_but_not_for_ever(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(hangs, "_QUIET_SECONDS", 0.1)
    monkeypatch.setattr(hangs, "_PROBE_SECONDS", 1)
    with postgres.pooler() as port:
        server = Server(tmp_path, database=postgres.new_database(port))
        assert server.on_database(lambda db: asyncio.gather(*(sleep(db, 1.5) for _ in range(3)))) == [1] * 3
        with pytest.raises(Unavailable, match="does not answer"):
            server.on_database(lambda db: sleep(replace(db, longest_seconds=0.3), 60))


def test_the_health_check_finds_the_second_host_though_that_takes_longer(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_CHECK_SECONDS", 0.3)

    async def answers(db):
        for _ in range(50):
            with suppress(Unavailable):
                return await db.check(lambda tx: tx.scalar(text("SELECT 1")))

    with Relay(postgres.port) as first:
        first.hang()
        url = postgres.url("postgres").replace("@", f"@127.0.0.1:{first.port},")
        assert Server(tmp_path, database=f"{url}&connect_timeout=2").on_database(answers) == 1
