"""Every stated limit is refused under a memory cap. `make growth` times the refusals."""

import resource

import pytest

from tests.support.api import SETS, ok
from tests.support.command import COMMAND
from tests.support.memory import peak_mib
from tests.support.oversized import OVERSIZED
from tests.support.server import Server


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("capped"), command=[COMMAND]) as server, server.api() as api:
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (2**30, 2**30))
        api.create()
        yield server, api


@pytest.mark.parametrize("name", OVERSIZED)
def test_input_past_a_limit_is_refused(capped, name):
    (server, api), (says, request) = capped, OVERSIZED[name]
    peak_mib(server.process, reset=True)
    answer = api.post(**request())
    assert answer.status_code in (400, 413, 422) and says in answer.text, answer.text[:300]
    assert peak_mib(server.process) < 500
    assert [listed["case_count"] for listed in ok(api.get(SETS))["items"]] == [0]
