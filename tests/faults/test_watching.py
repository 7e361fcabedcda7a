"""From a span to a webhook through real workers alone, one of which is killed."""

import threading
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.support.api import ok
from tests.support.judging import by_words, save
from tests.support.server import Server
from tests.support.stub import Stub, judged_case
from tests.support.tenant import Tenant
from tests.support.waiting import until
from tests.support.watching import ALERTS, FALLEN, STEADY, Live


@pytest.mark.both_databases
def test_each_trace_is_scored_once_and_one_alert_is_told_though_a_worker_dies(tmp_path, new_database):
    settings = {"lease": "2s", "trace_quiet": "1s", "public_url": "https://evals.example.com/"}
    server, passing = Server(tmp_path, "--no-worker", database=new_database(), **settings), STEADY + FALLEN
    halfway, killed = threading.Event(), threading.Event()

    def slowly(seen):
        if len(judge.seen) > 100:
            halfway.set()
            killed.wait(30)
        return by_words(seen)

    with server, ExitStack() as stack:
        judge, hook = (stack.enter_context(Stub(answer)) for answer in (slowly, lambda _: {}))
        stack.callback((tenant := Tenant(server)).close)
        tenant.endpoint("openai", "openai", judge.url)
        tenant.endpoint("hook", "webhook", hook.url)
        live = Live(tenant, api := tenant.api())
        save(api, name="tone")
        monitor = live.add(judge="tone")
        live.answer(*("good" if passed else "bad" for passed in passing))
        doomed = stack.enter_context(server.worker())
        assert halfway.wait(60)
        for _ in range(2):
            stack.enter_context(server.worker())
        doomed.kill()
        killed.set()
        [told] = until(lambda: hook.seen)
        done = until(lambda: (found := live.monitor(monitor))["scored"] == len(passing) and found)
        asked = Counter(judged_case(seen)["input"] for seen in judge.seen)
        # Only the calls in flight are made again, and all are counted.
        assert len(asked) == len(passing) < len(judge.seen) <= done["calls_today"] <= len(passing) + 8
        assert ok(api.get("/api/v1/evals/scores"))["count"] == len(passing)
        [alert] = ok(api.get(ALERTS))["results"]
        assert told.body["data"]["url"].startswith(f"https://evals.example.com/evals/alerts/{alert['id']}")
    assert len(hook.seen) == 1 and server.log.read_text() == ""
