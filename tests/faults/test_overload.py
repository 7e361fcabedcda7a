"""More than a server can hold is told to come back."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from evalshelf.web import admission
from tests.support.api import SETS, cases, ok, refused
from tests.support.command import COMMAND
from tests.support.memory import peak_mib
from tests.support.waiting import until


def test_too_many_requests_get_503_and_the_server_recovers(own_server):
    with own_server, own_server.api() as api:
        head = f"POST {SETS} HTTP/1.1\nHost: x\nAuthorization: Bearer {api.key}\nContent-Length: 9\n\n"
        with ExitStack() as stack:
            # Each promises a body and sends none.
            for _ in range(admission.REQUESTS + 4):
                slow = stack.enter_context(socket.create_connection(("127.0.0.1", api.base_url.port)))
                slow.sendall(head.replace("\n", "\r\n").encode())
            until(lambda: api.get(SETS).status_code != 200)
            busy = api.get(SETS)
            assert "busy" in refused(busy, 503)["error"] and int(busy.headers["Retry-After"]) > 0
            ok(api.get("/healthz"))
        until(lambda: api.get(SETS).status_code == 200)
    assert "Traceback" not in own_server.log.read_text()


def test_many_large_bodies_take_bounded_memory(own_server):
    listed = json.dumps(cases(*map(str, range(10_000)), reference="word " * 600))
    assert len(listed) > 29 * 2**20

    own_server.command = [COMMAND]

    def create(n):
        return api.post(SETS, content=f'{{"name": "s{n}", "agent": "a", "cases": {listed}}}').status_code

    with own_server, own_server.api() as api, ThreadPoolExecutor(12) as pool:
        statuses = list(pool.map(create, range(12)))
        assert set(statuses) == {201, 503}
        assert len(ok(api.get(SETS))["items"]) == statuses.count(201)
        assert peak_mib(own_server.process) < 600
