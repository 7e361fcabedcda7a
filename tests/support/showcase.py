"""A tenant with a little of everything, for tests that visit every page or read every table."""

from tests.support import otlp
from tests.support.api import EVALS, SETS, cases, ok, run_path, scores
from tests.support.mcp import App
from tests.support.stub import Stub, completion

DEFINITION = {
    "type": "classification",
    "prediction": {"source": "timeline_last_agent_json", "field": "resolved"},
    "groundTruth": {"source": "tags_contains", "tag": "refunds"},
    "metrics": ["f1", "accuracy"],
    "primaryMetric": "f1",
}


def fill(tenant, api):
    """Returns the ids of the classification result and the job."""
    chat = [{"role": "user", "content": "Où est ma commande ? 📦"}]
    first = [*cases("c1", "c2", reference="Yes", tags=["refunds"]), {"id": "c3", "input": chat}]
    api.create([*first, *cases("gone")], description="Refund questions", metadata={"team": "support"})
    api.edit("c2", expected_tools=["lookup_order"], metadata={"level": 2.5})
    api.edit("gone", status="ARCHIVED")

    api.spans(otlp.agent(1), otlp.tool(1, 2, "lookup_order"), otlp.agent(2, None, None), service_name="shop")
    logged = otlp.attributes({"gen_ai.input.messages": otlp.messages("user", "Sent as a log record")})
    content = otlp.score(2) | {"eventName": "gen_ai.client.inference.operation.details", "attributes": logged}
    api.logs(otlp.score(1, 0.0), otlp.score(2, 1.0), content)
    ok(api.from_traces(trace_ids=[otlp.trace_id(1)]))

    answer = {"output": "Yes", "tools_called": ["lookup_order"], "latency_ms": 120}
    api.record("a", [row | answer for row in scores(c1=[1, 1], c2=[1, 0], c3=1)])
    ok(api.post(run_path("a", "baseline")))
    crash = {"case_id": "c3", "agent_error": "timeout"}
    api.record("b", [crash, *(row | {"output": "No", "explanation": "Wrong"} for row in scores(c1=0, c2=1))])

    verdict = completion('{"score": 0.9, "reasoning": "Warm"}')
    with Stub(lambda seen: verdict if "messages" in seen.body else {"output": {"resolved": True}}) as stub:
        tenant.endpoint("bot", "http", stub.url)
        tenant.endpoint("openai", "openai", stub.url)
        job = api.ended(api.start(checks=["exact"]))
        api.ended(ok(api.judge(llm_name="tiny"), 202))
    ok(api.post(f"{EVALS}/rubrics", json={"name": "tone", "criteria": "Is it kind?"}))
    ok(api.post(f"{EVALS}/score-configs", json={"name": "useful", "data_type": "BOOLEAN"}), 201)
    ok(api.score(run_id="r", case_id="c1", value=0, comment="Too curt"), 201)
    new = {"agent": "support-triage", "name": "resolution", "config": DEFINITION}
    definition = ok(api.post(f"{EVALS}/definitions", json=new), 201)["id"]
    classified = ok(api.post(f"{EVALS}/definitions/{definition}/run", json={"snapshot": "r"}))

    api.create(cases("c1"), name="deleted")
    api.record("of-deleted", scores(c1=1), set="deleted")
    ok(api.delete(f"{SETS}/deleted"), 204)
    App(tenant).connect(tenant.session("member"))
    return classified["id"], job["id"]
