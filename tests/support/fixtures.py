"""The fixtures that tests/ and e2e/ share."""

import gc
import os
import shlex
from contextlib import ExitStack, nullcontext
from functools import partial

import pytest
from argon2 import PasswordHasher, profiles
from hypothesis import HealthCheck, settings

from evalshelf import Client
from evalshelf.services.accounts import passwords
from tests.support.command import in_process
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.support.stub import Stub
from tests.support.tenant import Tenant
from tests.support.watching import Live

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
if EXAMPLES := os.environ.get("EXAMPLES"):
    settings.register_profile("long", settings.default, max_examples=int(EXAMPLES), derandomize=False)
    settings.load_profile("long")
# For the people that tests add from here. A hash names its cost, so the server checks these as cheaply.
passwords._HASHER = PasswordHasher.from_parameters(profiles.CHEAPEST)


def pytest_addoption(parser):
    parser.addoption(
        "--postgres", action="store_true", help="Run the tests marked both_databases, on PostgreSQL."
    )
    parser.addoption("--pgbouncer", action="store_true", help="With --postgres: go through PgBouncer.")


def pytest_collection_modifyitems(config, items):
    if config.option.postgres:
        items[:] = [
            item
            for item in items
            if item.get_closest_marker("both_databases") or "postgres" in item.fixturenames
        ]


def pytest_collection_finish():
    # What is imported by now stays, and scanning it again and again takes long.
    gc.freeze()


@pytest.fixture(scope="session")
def postgres(request):
    if not request.config.option.postgres:
        pytest.skip("runs with --postgres")
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def new_database(request):
    """Gives the URL of an empty database, or None for SQLite in the server's folder."""
    if not request.config.option.postgres:
        yield lambda: None
        return
    postgres = request.getfixturevalue("postgres")
    with postgres.pooler() if request.config.option.pgbouncer else nullcontext() as port:
        yield partial(postgres.new_database, port)


@pytest.fixture
def own_server(tmp_path, new_database):
    """For a test that starts and stops the server itself."""
    return Server(tmp_path, database=new_database())


@pytest.fixture(scope="session")
def server(tmp_path_factory, new_database):
    with Server(tmp_path_factory.mktemp("server"), database=new_database()) as running:
        yield running


@pytest.fixture(scope="session")
def provider(tmp_path_factory, new_database):
    """An identity provider, and as its `server` one that trusts it."""
    # Imported here, since it takes a second.
    from tests.support.provider import Provider

    with Provider() as running:
        folder = tmp_path_factory.mktemp("sso")
        with Server(folder, "--no-worker", database=new_database(), **running.settings()) as running.server:
            running.home = Tenant(running.server, "staff")
            yield running


@pytest.fixture
def tenant(server):
    logged = server.log.stat().st_size
    made = Tenant(server)
    yield made
    made.close()
    added = server.log.read_bytes()[logged:].decode()
    assert "Traceback" not in added, added


@pytest.fixture
def api(tenant):
    """An unrestricted key."""
    return tenant.api()


@pytest.fixture
def live(tenant, api):
    return Live(tenant, api)


@pytest.fixture
def client(tenant):
    with Client(tenant.server.url, tenant.key()) as opened:
        yield opened


@pytest.fixture
def cli(tenant, tmp_path):
    """Runs the command in the test's folder, and checks its exit code."""
    env = tenant.env()

    def run(line, *arguments, code=0, how=in_process, **options):
        done = how(*shlex.split(line), *arguments, **{"env": env, "cwd": tmp_path} | options)
        assert done.returncode == code and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done

    run.env = env
    return run


@pytest.fixture
def register(tenant):
    """Starts a stub, and registers it as an endpoint: `bot` for an HTTP agent, or else as its kind."""
    with ExitStack() as stack:

        def start(kind, answer, key_env=None):
            stub = stack.enter_context(Stub(answer))
            tenant.endpoint("bot" if kind == "http" else kind, kind, f"{stub.url}/v1", key_env)
            return stub

        yield start
