"""The fixtures that tests/ and e2e/ share."""

import pytest
from hypothesis import HealthCheck, settings

from tests.support.server import Server
from tests.support.tenant import Tenant

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def tenant(server):
    logged = server.log.stat().st_size
    own = Tenant(server)
    yield own
    own.close()
    news = server.log.read_bytes()[logged:].decode()
    assert "Traceback" not in news, news


@pytest.fixture
def api(tenant):
    """An unrestricted key."""
    return tenant.api()
