"""SIGKILL in the middle of writes loses nothing acknowledged, and leaves nothing half-written."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import pytest

from tests.support import otlp
from tests.support.api import SETS, cases, ok, scores
from tests.support.waiting import until

BATCH = 100


def batch(number):
    return [f"{number}-{i}" for i in range(BATCH)]


class Ingest:
    def write(self, api, number):
        traces = range(number * BATCH + 1, (number + 1) * BATCH + 1)
        api.spans(*(span for t in traces for span in (otlp.agent(t), otlp.tool(t, 2, "look"))))

    def stored(self, api):
        count = ok(api.get("/api/v1/traces"))["count"]
        assert count % BATCH == 0
        assert len(api.trace(otlp.trace_id(count))["spans"]) == 2
        assert api.get(f"/api/v1/traces/{otlp.trace_id(count + 1)}").status_code == 404
        return count // BATCH


class Append:
    def write(self, api, number):
        ok(api.post(f"{SETS}/appended/cases", json={"cases": cases(*batch(number))}))

    def stored(self, api):
        found = api.pull("appended")
        writes = found["revision"] - 1
        assert [case["id"] for case in found["cases"]] == [i for n in range(writes) for i in batch(n)]
        assert found["case_count"] == writes * BATCH
        return writes


class Replace:
    def write(self, api, number):
        body = {"agent": "a", "description": str(number), "cases": cases(*batch(number))}
        ok(api.put(f"{SETS}/replaced", json=body))

    def stored(self, api):
        found = api.pull("replaced")
        last = found["revision"] - 2
        assert (found["description"], [case["id"] for case in found["cases"]]) == (str(last), batch(last))
        return last + 1


class Record:
    def write(self, api, number):
        api.record("r", scores(**dict.fromkeys(batch(number), 1)), set="elsewhere")

    def stored(self, api):
        run = api.run("r")
        assert run["cases"] % BATCH == 0 and run["evaluators"][0]["passes"] == run["cases"]
        return run["cases"] // BATCH


@pytest.mark.both_databases
def test_every_write_is_whole_or_absent(own_server):
    chance = random.Random(1)
    acknowledged = dict.fromkeys([Ingest(), Append(), Replace(), Record()], 0)

    def keep_writing(writer):
        with own_server.api() as api, suppress(httpx2.TransportError):
            while True:
                writer.write(api, acknowledged[writer])
                acknowledged[writer] += 1

    with own_server, own_server.api() as api:
        api.create(name="appended")
        api.create(name="replaced")
    for life in range(5):
        with own_server, own_server.api() as api, ThreadPoolExecutor(4) as pool:
            for writer, count in acknowledged.items() if life else ():
                acknowledged[writer] = writer.stored(api)
                # The last write may have been stored, with its answer lost.
                assert acknowledged[writer] in (count, count + 1), writer
            before = dict(acknowledged)
            writing = [pool.submit(keep_writing, writer) for writer in acknowledged]
            try:
                until(lambda was=before: all(acknowledged[w] > was[w] for w in was), every=0.01)
                time.sleep(chance.uniform(0, 0.15))
            finally:
                own_server.process.kill()
            for thread in writing:
                thread.result()
    assert own_server.troubles() == []
