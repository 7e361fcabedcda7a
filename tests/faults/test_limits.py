"""Under a memory cap, every stated limit is refused, and large input within them is served.

`make growth` times both.
"""

import csv
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import chats, otlp
from tests.support.api import SETS, ok, run_path
from tests.support.command import COMMAND
from tests.support.memory import peak_mib, taking_at_most
from tests.support.oversized import OVERSIZED, spans_with, wide_results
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


def test_a_span_with_too_many_parts_is_left_out_alone(capped):
    _, api = capped
    answer = api.post(**spans_with(b"\x4a\0" * 100_001, b""))
    assert answer.status_code == 200 and "1 × it has more than the limit of 100,000 attributes" in answer.text
    said = api.spans(otlp.span(1, events=[{}] * 100_001), otlp.span(2))["partialSuccess"]
    assert "1 × it has more than the limit of 100,000 events" in said["errorMessage"]
    assert [api.get(f"/api/v1/traces/{byte * 16}").status_code for byte in ("01", "02")] == [404, 200]


def test_a_wide_run_is_recorded_and_exported_in_little_memory(capped):
    server, api = capped
    with taking_at_most(server.process, 100):
        ok(api.send_results("wide", wide_results(200, 400), "text/csv", set="unstored"), 201)
    with taking_at_most(server.process, 30):
        header, *rows = csv.reader(api.get(run_path("wide", "export")).text.splitlines())
    assert len(header) == 407 and [row[0] for row in rows] == [f"c{n}" for n in range(200)]
    assert all(row[5:405] == ["1.0"] * 400 for row in rows)


def test_compares_of_long_outputs_take_turns_in_little_memory(capped):
    server, api = capped
    for run, passes in (("a", 1), ("b", 0)):
        said = {"name": "ok", "score": passes, "output": f"{run} " * 50_000, "tools_called": []}
        api.record(run, [said | {"case_id": f"c{n}"} for n in range(250)], set="unstored")
    with taking_at_most(server.process, 50), ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda _: api.compare(), range(6)))
    assert all(len(one["causes"][0]["case_ids"]) == 250 for one in found)


def test_a_long_chat_has_a_small_page_and_takes_little_room(capped):
    server, api = capped
    messages, before = chats.said(200, words=75), server.rows("PRAGMA page_count")[0][0]
    for start in range(0, 200, 20):
        api.spans(*(chats.call(7, turn, messages) for turn in range(start, start + 20)))
    api.spans(otlp.agent(7, None, None))
    assert (server.rows("PRAGMA page_count")[0][0] - before) * server.rows("PRAGMA page_size")[0][
        0
    ] < 3 * 2**20
    with taking_at_most(server.process, 40):
        assert len(api.get(f"/traces/{otlp.trace_id(7)}").raise_for_status().content) < 2**18
        whole = api.get(f"/api/v1/traces/{otlp.trace_id(7)}")
    assert len(whole.content) > 40 * 2**20 and len(whole.json()["spans"][-1]["messages"]) == 400
