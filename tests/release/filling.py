"""Puts a row into every table, for the record of a release."""

from tests.support import chats, otlp, people, showcase
from tests.support.api import scores
from tests.support.judging import NO_CREDIT, by_words, judged
from tests.support.provider import address
from tests.support.stub import Stub, judged_case
from tests.support.waiting import until
from tests.support.watching import Live

USAGE = {"model": "own-model", "input_tokens": 1000, "output_tokens": 100}


def fill(tenant, api, provider):
    """The server has no worker of its own, so that work is left waiting too."""
    live = Live(tenant, api)
    with tenant.server.worker():
        showcase.fill(tenant, api)
        with Stub(lambda _: {}) as hook:
            tenant.endpoint("hook", "webhook", hook.url)
            # Past the traces that are there.
            live.spans()
            live.spans()
            live.alarm()
            until(lambda: tenant.server.rows("SELECT id FROM delivery WHERE due_at IS NULL"))
        api.record("half", [{"case_id": "c1", "output": "good"}, {"case_id": "c2", "output": "stop"}])
        with Stub(
            lambda seen: NO_CREDIT if judged_case(seen)["output"] == "stop" else by_words(seen)
        ) as stub:
            tenant.endpoint("broke", "openai", stub.url)
            assert judged(api, "half", llm_provider="broke", max_concurrency=1)["status"] == "failed"

    monitor = live.add()
    live.answer("Waiting")
    live.settle()
    live.change(monitor, enabled=False)

    messages = chats.said(2, words=200)
    api.spans(otlp.agent(900), chats.call(900, 1, messages))
    api.logs(chats.record(900, 0, messages))
    api.spans(otlp.agent(901), evalshelf_replay="true")

    tenant.server.manage(
        "price", "set", "own-model", "--input", "2", "--output", "8", "--tenant", tenant.name
    )
    api.record("priced", [row | USAGE for row in scores(c1=1, c2=1, c3=1)])

    people.invite(tenant.session("admin"), "invited@example.com")
    provider.sign_in(tenant.client(), provider.person(address()))
    api.post("/login", data={"email": "nobody@example.com", "password": "wrong"})
