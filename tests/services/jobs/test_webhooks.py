import pytest
from standardwebhooks import Webhook

from evalshelf.contracts.errors import Invalid
from evalshelf.services.jobs import endpoints, webhooks
from evalshelf.services.watching import reviews
from tests.support import otlp
from tests.support.api import EVALS, cases, ok, refused, run_path, scores
from tests.support.judging import by_words, judged
from tests.support.server import HOOK_KEY
from tests.support.stub import Stub
from tests.support.waiting import until

IDS = [f"c{n}" for n in range(20)]
BROKEN = 500, {"error": "Nothing is at /secret-path"}, {}


def each(value):
    return scores(**dict.fromkeys(IDS, value))


def work(live, find, later=0):
    """Does what is due so much later, in this tenant."""

    async def once(db, caller):
        async with db.read() as tx:
            found = await find(db, tx)
        for key, piece in found.items():
            if not isinstance(key, tuple) or key[0] == caller.tenant_id:
                await piece()

    live.at(later, once)


def deliver(live, later):
    work(live, lambda db, tx: webhooks.find_due(db, live.tenant.server.url, tx), later)


def deliveries(tenant):
    return tenant.as_admin(webhooks.last_deliveries)


@pytest.mark.both_databases
def test_an_alert_is_told_signed_and_with_users_text_as_text(live, api, register):
    stub, agent = register("webhook", lambda _: {}, "HOOK_KEY"), "<!channel> `x`\n<https://a.example|b> &"
    made = [live.spans(name=agent) for _ in range(200)] + [
        live.spans(None, name=agent, status={"code": 2}) for _ in range(20)
    ]
    api.spans(*(span for _, span in made))
    [alert] = live.alerts()
    ok(api.post(alert["_links"]["close"]["href"]))
    opened, closed = until(lambda: len(stub.seen) == 2 and stub.seen)
    link = f"{live.tenant.server.url}/evals/alerts/{alert['id']}?tenant={live.tenant.name}"
    for seen, kind in ((opened, "alert.opened"), (closed, "alert.closed")):
        event = Webhook(HOOK_KEY).verify(seen.raw, dict(seen.headers))
        assert list(event) == ["type", "timestamp", "text", "data"] and event["type"] == kind
        assert (event["data"]["id"], event["data"]["agent"], event["data"]["url"]) == (
            alert["id"],
            agent,
            link,
        )
        assert (
            HOOK_KEY[6:] not in str(seen.headers) + seen.raw.decode() and "Authorization" not in seen.headers
        )
    quoted = "`&lt;!channel&gt; 'x' &lt;https://a.example|b&gt; &amp;`"
    assert opened.body["text"] == f"Alert: Crashes of {quoted} rose from 0% to 100%. {link}"
    assert opened.headers["webhook-id"] != closed.headers["webhook-id"]


@pytest.mark.both_databases
def test_a_run_that_is_worse_than_the_baseline_is_told_once_it_has_completed(live, api, tenant, register):
    stub = register("webhook", lambda _: {})
    api.create(cases(*IDS))
    api.record("a", each(1))
    api.record("without-baseline", each(0))
    ok(api.post(run_path("a", "baseline")))
    api.record("same", each(1))
    api.record("open", each(0), partial=True)
    ok(api.send_results("dry", each(0), dry_run=True))
    api.record("worse", each(0))
    [seen] = until(lambda: stub.seen)
    data = seen.body["data"]
    assert (seen.body["type"], data["run_id"], data["baseline"], data["regressions"]) == (
        "run.worse",
        "worse",
        "a",
        20,
    )
    assert "webhook-signature" not in seen.headers
    assert "Worse" in tenant.session("viewer").get(seen.body["text"].split()[-1]).text

    ok(api.post(run_path("worse", "finish")))
    ok(api.post(run_path("open", "finish")))
    # It was worse than the baseline of its time, though it is the next.
    ok(api.post(run_path("open", "baseline")))
    work(live, reviews.find_due)
    until(lambda: len(stub.seen) == 2)
    assert [one.body["data"]["run_id"] for one in stub.seen] == ["worse", "open"] and len(
        deliveries(tenant)
    ) == 2


def test_so_is_one_that_went_quiet_or_that_a_judge_showed_to_be_worse(live, api, tenant, register):
    register("webhook", lambda _: {})
    register("openai", by_words)
    api.create(cases(*IDS))
    api.record("a", [row | {"output": "good"} for row in each(1)])
    judged(api, "a")
    ok(api.post(run_path("a", "baseline")))
    api.record("b", [row | {"output": "bad"} for row in each(1)])
    named = {"gen_ai.agent.name": "support-triage"}
    api.logs(*(otlp.score(n + 1, 0.0, values=otlp.in_run("quiet", i) | named) for n, i in enumerate(IDS)))
    work(live, reviews.find_due)
    assert deliveries(tenant) == []
    judged(api, "b")
    work(live, reviews.find_due, later=601)
    told = until(lambda: len(found := deliveries(tenant)) == 2 and found)
    assert sorted(one.text.split()[8] for one in told) == ["b", "quiet"]


def test_an_event_is_sent_again_under_one_id_for_a_day_and_its_url_is_never_told(live, api, tenant):
    with Stub(lambda _: BROKEN) as stub:
        tenant.endpoint("slack", "webhook", f"{stub.url}/secret-path")
        alert = live.alarm()
        until(lambda: deliveries(tenant)[0].outcome)
        deliver(live, 3600)
        stub.answer = lambda _: {}
        deliver(live, 7300)
        [done] = until(lambda: (found := deliveries(tenant))[0].status == "delivered" and found)
        assert (
            done.tries == len(stub.seen) >= 3
            and len({(s.headers["webhook-id"], s.raw) for s in stub.seen}) == 1
        )
        stub.answer = lambda _: BROKEN
        ok(api.post(alert["_links"]["close"]["href"]))
        until(lambda: deliveries(tenant)[0].outcome)
        deliver(live, 82_000)
        assert (deliveries(tenant)[0].status, deliveries(tenant)[0].outcome) == ("waiting", "HTTP 500")
    deliver(live, 86_500)
    assert (deliveries(tenant)[0].status, deliveries(tenant)[0].outcome) == (
        "failed",
        "The connection failed: ConnectionRefusedError",
    )
    page = tenant.session("instance_admin").get("/settings").text
    listed = tenant.server.manage("endpoint", "list", "--tenant", tenant.name).stdout
    assert "alert.closed" in page and "slack" in listed
    assert "secret-path" not in page + listed + tenant.server.log.read_text()


def test_the_test_button_follows_no_redirect_and_names_a_key_that_is_lacking(tenant, register, monkeypatch):
    def test(name="webhook"):
        return tenant.as_admin(endpoints.test, name, "https://evals.example.com")

    with Stub(lambda _: {}) as elsewhere:
        stub = register("webhook", lambda _: (307, b"", {"Location": elsewhere.url}))
        with pytest.raises(Invalid, match="HTTP 307: a redirect"):
            test()
    stub.answer = lambda _: (204, b"", {})
    assert "took a test event" in test() and elsewhere.seen == []
    assert stub.seen[-1].body["text"].endswith(f"https://evals.example.com/settings?tenant={tenant.name}")
    tenant.endpoint("signed", "webhook", stub.url, "A_KEY")
    for key, words in (("", "set A_KEY"), ("short", "must be base64"), ("whsec_", "must be base64")):
        monkeypatch.setenv("A_KEY", key)
        with pytest.raises(Invalid, match=words):
            test("signed")
    assert len(stub.seen) == 2 and [one.status for one in deliveries(tenant)] == ["failed"] * 3 + [
        "delivered",
        "failed",
    ]


def test_runs_and_judges_neither_list_nor_call_a_webhook(api, tenant, register):
    stub = register("webhook", lambda _: {})
    api.create(cases("c1"))
    api.record("r", [{"case_id": "c1", "output": "Hi"}])
    assert ok(api.get(f"{EVALS}/endpoints"))["items"] == []
    for response in (
        api.post("/api/v1/eval-sets/core/runs", json={"endpoint": "webhook"}),
        api.judge(llm_provider="webhook"),
        api.get(f"{EVALS}/endpoints/webhook/models"),
    ):
        assert "there is no endpoint named 'webhook'" in refused(response, 422)["error"]
    fields = {"name": "hook", "kind": "webhook", "url": stub.url}
    assert tenant.session("admin").post("/settings/endpoints", data=fields).status_code == 403
    signed = fields | {"key_env": "HOOK_KEY", "key_header": "x-key"}
    assert "never sent" in tenant.session("instance_admin").post("/settings/endpoints", data=signed).text
    assert stub.seen == []
