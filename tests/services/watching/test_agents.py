import random
from collections import Counter

import pytest

from evalshelf.services.traces import retention
from tests.support import otlp
from tests.support.api import EVALS, cases, ok, refused, run_path, scores
from tests.support.tenant import Tenant
from tests.support.watching import AGENT, Live

DAY = 86_400


@pytest.mark.both_databases
def test_an_agents_days_with_what_is_new_its_costs_and_its_verdicts(live, api):
    used = {
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.usage.input_tokens": 1000,
        "gen_ai.usage.output_tokens": 0,
    }
    live.answer("Hi", "Hi", age=2 * DAY, values=used)
    live.verdicts([True, True, False], version="v2", age=DAY)
    live.answer(None, version="v2", age=DAY, status={"code": 2})
    ids = [f"c{n}" for n in range(20)]
    api.create(cases(*ids))
    for run_id, value in (("a", 1), ("b", 0), ("c", 0)):
        api.record(run_id, scores(**dict.fromkeys(ids, value)))
    ok(api.post(run_path("a", "baseline")))
    health = live.health(days=7)
    first, second = [day for day in health["days"] if day["traces"]]
    assert len(health["days"]) == 7 and (first["new_versions"], second["new_versions"]) == ([], ["v2"])
    assert (first["cost_usd"], second["cost_usd"], second["crash_rate"]) == (0.005, None, 0.25)
    overall = health["overall"]
    assert (overall["traces"], overall["cost_usd"], overall["cost_partial"]) == (6, 0.005, True)
    assert 1000 <= overall["p50_latency_ms"] <= 1020
    [correct] = health["evaluators"]
    assert correct["overall"]["interval"] == pytest.approx([0.208, 0.939], abs=0.001)
    assert [(one["run_id"], one["baseline"], one["verdict"]) for one in health["sets"]] == [
        ("c", "a", "worse")
    ]
    [listed] = ok(api.get(f"{EVALS}/agents"))["items"]
    assert [listed[key] for key in ("agent", "traces", "crashes")] == [AGENT, 6, 1]
    refused(api.get(f"{EVALS}/agents/nobody"), 404)


@pytest.mark.both_databases
def test_the_totals_stay_those_of_what_is_stored_whatever_happens(live, api, tenant):
    rng, agents = random.Random(1), ("a", "b")

    def some():
        return rng.sample(range(1, 30), 5)

    def send_spans():
        for n in some():
            ending = {"answer": None, "status": {"code": 2}} if n % 5 == 0 else {}
            child = otlp.span(n, 2, {"gen_ai.operation.name": "chat"}, 1, age=n % 3 * DAY + 60)
            api.spans(
                rng.choice([child, otlp.agent(n, name=agents[n % 2], age=n % 3 * DAY + 60, **ending)]),
                service_name="b",
            )

    def send_scores():
        api.logs(
            *(otlp.score(n, rng.choice([0.0, 0.25, 0.75, None]), age=n % 3 * DAY) for n in some()),
            service_name="a",
        )

    def review():
        given = api.score(trace_id=otlp.trace_id(rng.randrange(1, 4)), name="correct", value=rng.randrange(2))
        if given.is_success and rng.random() < 0.3:
            ok(api.delete(f"{EVALS}/scores/{given.json()['id']}"), 204)

    def rescale():
        ok(tenant.session("admin").post("/evals/scale?name=correct", data={"pass_threshold": rng.random()}))

    def replay():
        api.record(str(rng.random()), [{"case_id": "c", "trace_id": otlp.trace_id(some()[0]), "output": "x"}])

    def check():
        live.settle()
        stored = live.scores("correct")
        traces = ok(api.get("/api/v1/traces?origin=production&limit=200"))["results"]
        for agent in agents:
            [evaluator] = ok(api.get(f"{EVALS}/evaluators", params={"agent": agent}))["items"]
            own = [score for score in stored if score["agent"] == agent]
            days = evaluator["production"]
            assert {day["label"]: day["results"] for day in days} == Counter(
                s["created_at"][:10] for s in own
            )
            assert sum(day["passes"] for day in days) == sum(score["passed"] is True for score in own)
            for day in days:
                values = [
                    s["value"] for s in own if s["created_at"][:10] == day["label"] and s["value"] is not None
                ]
                assert day["mean"] == (pytest.approx(sum(values) / len(values)) if values else None)
            overall, made = live.health(agent)["overall"], [t for t in traces if t["agent"] == agent]
            assert (overall["traces"], overall["crashes"]) == (
                len(made),
                sum(bool(t["agent_error"]) for t in made),
            )

    for _ in range(2):
        send_scores()
        for action in rng.choices(
            [send_spans, send_scores, review, replay, live.settle], [4, 3, 2, 1, 2], k=20
        ):
            action()
        rescale()
        check()


@pytest.mark.both_databases
def test_pruned_traces_leave_the_totals_and_the_monitors(own_server):
    with own_server:
        live = Live(tenant := Tenant(own_server), tenant.api())
        monitor = live.add()
        live.verdicts([True, False], age=10 * DAY)
        live.answer(None, age=10 * DAY)
        live.verdicts([True])
        assert live.scored(monitor)["skipped"] == 1
        assert own_server.on_database(lambda db: retention.prune(db, 5 * DAY * 10**9)).traces == 3
        health = live.health()
        assert [health["overall"]["traces"], *(e["overall"]["results"] for e in health["evaluators"])] == [
            1,
            1,
            1,
        ]
        assert live.monitor(monitor)["skipped"] == 0
        tenant.close()
