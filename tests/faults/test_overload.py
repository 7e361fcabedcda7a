"""More than a server can hold is told to come back."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from evalshelf.contracts import limits
from evalshelf.web import admission
from tests.support.api import SETS, cases, ok, refused
from tests.support.command import COMMAND
from tests.support.memory import peak_mib
from tests.support.waiting import until


def stalled(api, size, sent=0, path=SETS):
    """A client that promises a body, and stops sending it."""
    head = f"POST {path} HTTP/1.1\nHost: x\nAuthorization: Bearer {api.key}\nContent-Length: {size}\n"
    head += "Content-Type: application/x-www-form-urlencoded\n\n"
    client = socket.create_connection(("127.0.0.1", api.base_url.port), timeout=60)
    client.sendall(head.replace("\n", "\r\n").encode() + bytes(sent))
    return client


def test_too_many_writes_get_503_and_the_server_recovers(own_server):
    with own_server, own_server.api() as api:
        with ExitStack() as stack:
            for _ in range(admission.REQUESTS + 4):
                stack.enter_context(stalled(api, 9))
            busy = until(lambda: (answer := api.post(SETS, json={})).status_code == 503 and answer)
            assert "busy" in refused(busy, 503)["error"] and int(busy.headers["Retry-After"]) > 0
            ok(api.get("/healthz"))
            ok(api.get(SETS))
        until(lambda: api.post(SETS, json={}).status_code == 422)
    assert "Traceback" not in own_server.log.read_text()


def test_stalled_uploads_keep_no_small_request_out_and_are_dropped(own_server):
    large, most = cases("a", reference="x" * 2**21), limits.BODY_BYTES
    with own_server, own_server.api() as api, ExitStack() as stack:
        idle = [stack.enter_context(stalled(api, most, 100, path)) for path in (SETS, "/mcp", "/login")]
        api.create(large, name="beside-announced")
        filling = [stack.enter_context(stalled(api, most, most - 1000)) for _ in range(3)]
        until(lambda: api.post(SETS, json={"cases": large}).status_code == 503)
        api.create(cases("a", reference="x" * 2**19), name="small")
        assert api.post("/login", data={"email": "a@example.com", "password": "wrong"}).status_code == 401

        for client in (*idle, *filling):
            answer = b"".join(iter(lambda client=client: client.recv(2**16), b""))
            assert answer.startswith(b"HTTP/1.1 408") and b"stopped coming" in answer
        api.create(large, name="afterwards")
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
