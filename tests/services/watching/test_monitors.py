import json
import threading

import pytest

from evalshelf.rules.watching.monitoring import is_sampled
from evalshelf.services.watching.settling import settle
from tests.support import otlp
from tests.support.api import EVALS, cases, ok, refused, scores
from tests.support.judging import by_words, save
from tests.support.stub import completion, judged_case
from tests.support.waiting import until
from tests.support.watching import AGENT, MONITORS, NO_SORRY, counts

DAY = 86_400


@pytest.mark.both_databases
def test_a_check_scores_each_live_trace_of_its_agent_once(live, api):
    live.answer("Too early")
    monitor = live.add()
    good, bad, _ = live.answer("Hi", "So sorry", None)
    live.answer("So sorry", name="other")
    live.answer(None, status={"code": 2, "message": "Boom"})
    done = live.scored(monitor)
    assert counts(done) == [2, 0, 2, 0] and done["skipped_because"] == {"crashed": 1, "no_answer": 1}
    # A late span, and the answer that was lacking.
    api.spans(
        otlp.tool(2, 2, "look"),
        otlp.span(
            4,
            2,
            {"gen_ai.operation.name": "chat", "gen_ai.output.messages": otlp.messages("assistant", "Late")},
            1,
        ),
    )
    assert counts(live.scored(monitor)) == [3, 0, 1, 0]
    found = {score["trace_id"]: score for score in live.scores()}
    assert len(live.scores()) == 3 and (found[good]["passed"], found[bad]["passed"]) == (True, False)
    assert [found[bad][key] for key in ("source", "agent", "version", "run_id")] == [
        "harness",
        AGENT,
        "v1",
        None,
    ]
    assert "which it must not" in found[bad]["explanation"]
    api.create([])
    assert ok(api.from_traces(failing_evaluator="polite"))["added"] == 1


def test_the_sample_and_the_filters_choose_and_a_check_of_calls_needs_no_text(live):
    wanted = [{"field": "tier", "op": "eq", "value": "gold"}]
    monitor = live.add(sample=0.3, filters=wanted, check=[{"type": "calls", "value": "*", "negate": True}])
    gold = live.answer(*[None] * 60, values={"tier": "gold"})
    live.answer(*["Hi"] * 20)
    live.scored(monitor)
    sampled = {trace_id for trace_id in gold if is_sampled(trace_id, 0.3)}
    assert {score["trace_id"] for score in live.scores() if score["passed"]} == sampled and len(sampled) > 9
    assert len(live.scores()) == len(sampled)


@pytest.mark.both_databases
def test_since_takes_in_earlier_traces_whether_settled_or_not(live):
    live.answer("Too old", age=2 * DAY)
    live.answer(*["{}"] * 520, age=60)
    live.settle()
    live.answer("Not JSON")
    monitor = live.add(check="json", since="now-1d")
    assert counts(live.scored(monitor)) == [521, 0, 0, 0]
    assert counts(live.scored(live.change(monitor, since="now-3d"))) == [522, 0, 0, 0]


def test_a_trace_waits_until_it_is_quiet_and_longer_while_its_root_is_lacking(live, api):
    monitor, minute = live.add(), 60 * 10**9
    live.answer("Whole")
    live.answer("Of a caller that sends no spans", parent=9)
    parts = [{"type": "text", "content": "Let me look"}, {"type": "tool_call", "name": "look"}]
    asks = json.dumps([{"role": "assistant", "parts": parts}])
    api.spans(
        otlp.span(7, 2, {"gen_ai.operation.name": "chat", "gen_ai.output.messages": asks}, 1),
        service_name=AGENT,
    )
    seen = []
    for later in (0, 70, 130):
        live.at(later, settle, minute)
        taken = live.monitor(monitor)
        seen.append([taken["scored"] + taken["waiting"], taken["skipped"]])
    assert seen == [[0, 0], [1, 0], [2, 1]]
    api.spans(otlp.agent(7, answer="So sorry"))
    assert counts(live.scored(monitor)) == [3, 0, 0, 0] and live.scores()[0]["passed"] is False


def test_the_judge_sees_the_conversation_and_the_calls_and_follows_the_saved_version(live, api, judge):
    ok(api.post(f"{EVALS}/score-configs", json={"name": "tone", "pass_threshold": 0.8}), 201)
    session = {"session.id": "s"}
    api.spans(otlp.agent(90, "First", "Earlier answer", session, age=99))
    monitor = live.add(judge="tone")
    api.spans(otlp.agent(91, "Second", "good", session), otlp.tool(91, 2, "look", arguments={"id": 7}))
    done = live.scored(monitor)
    [shown] = map(judged_case, judge.seen)
    assert [said["content"] for said in shown["input"]] == ["First", "Earlier answer", "Second"]
    assert (shown["tools_called"], shown["output"]) == ([{"name": "look", "arguments": {"id": 7}}], "good")
    assert done["calls_today"] == 1 and done["cost_usd"] > 0
    save(api, "fine", name="tone")
    judge.answer = lambda _: completion('{"score": 0.7, "reasoning": "Nearly"}')
    live.answer("good")
    live.scored(monitor)
    said = [(s["source"], s["judge_version"], s["evaluator"], s["passed"]) for s in live.scores()]
    assert said == [("judge", 2, "gpt-4o-mini", False), ("judge", 1, "gpt-4o-mini", True)]


def test_a_draft_is_not_judged_for_an_agent_that_usually_sends_its_span(live, api):
    monitor = live.add()
    live.answer("Hi")
    draft = {"gen_ai.operation.name": "chat", "gen_ai.output.messages": otlp.messages("assistant", "sorry")}
    api.spans(otlp.span(7, 2, draft, 1), service_name=AGENT)
    assert live.scored(monitor)["skipped_because"] == {"unfinished": 1}
    api.spans(otlp.agent(7))
    assert live.scored(monitor)["skipped"] == 0 and [score["passed"] for score in live.scores()] == [True] * 2
    plain = live.add(agent="plain")
    assert plain["warnings"] == ["No trace is of the agent 'plain' yet."]
    api.spans(otlp.span(8, 2, draft, 1), service_name="plain")
    assert counts(live.scored(plain), "scored", "warnings") == [1, []]


def test_a_deleted_judge_holds_the_monitor_up_and_a_paused_one_takes_nothing(live, api, judge):
    monitor = live.add(judge="tone")
    ok(api.delete(f"{EVALS}/rubrics/{save(api, name='tone')['id']}"), 204)
    live.answer("good")
    live.settle()
    assert "no rubric is saved" in until(lambda: live.work(monitor) or live.monitor(monitor)["trouble"])
    assert "held up" in live.tenant.session("viewer").get(f"/evals/agents/{AGENT}").text
    assert "No rubric is saved" in live.change(monitor, enabled=False)["warnings"][0]
    live.answer("While paused")
    live.settle()
    changed = live.change(monitor, enabled=True, check=NO_SORRY)
    assert (changed["judge"], changed["check"]) == (None, NO_SORRY)
    assert counts(live.scored(monitor)) == [1, 0, 0, 0] and judge.seen == []
    ok(api.delete(f"{MONITORS}/{monitor['id']}"), 204)
    assert ok(api.get(MONITORS))["results"] == [] and len(live.scores()) == 1


@pytest.mark.both_databases
def test_replays_are_left_out_however_they_are_known(live, api, tenant, register, judge):
    monitor, reader = live.add(judge="tone"), tenant.api("traces:write")
    live.answer("marked", values={"evalshelf.replay": True})
    api.spans(live.spans("marked on its resource")[1], evalshelf_replay="true")
    reader.spans(live.spans("refused as a result", values=otlp.in_run("r0", "c1"))[1])
    [trial] = live.answer("named by a trial")
    api.create(cases("c1"))
    api.record("r1", [row | {"trace_id": trial} for row in scores(c1=1)])
    release = threading.Event()

    def bot(seen):
        reader.spans(otlp.agent(50) | {"traceId": seen.headers["traceparent"].split("-")[1]})
        release.wait(30)
        return {"output": "Hi"}

    register("http", bot)
    job = api.start()
    until(lambda: ok(api.get("/api/v1/traces"))["count"] == 5)
    [real] = live.answer("good", values={"evalshelf.replay": False})
    assert counts(live.scored(monitor)) == [1, 0, 0, 0] and len(judge.seen) == 1
    assert [t["trace_id"] for t in ok(api.get("/api/v1/traces?origin=production"))["results"]] == [real]
    release.set()
    assert api.ended(job)["done"] == 1 and live.health()["overall"]["traces"] == 1


def test_a_monitor_and_jobs_do_not_wait_for_each_other(live, api, register, judge):
    release = threading.Event()
    stuck = register("http", lambda _: release.wait(30) and {"output": "Hi"})
    api.create(cases("c1"))
    jobs = [api.start(run_name=f"r{n}") for n in range(5)]
    until(lambda: len(stuck.seen) == 4)
    monitor = live.add(judge="tone")
    live.answer("good")
    live.settle()
    until(lambda: live.monitor(monitor)["scored"])
    hung = threading.Event()
    judge.answer = lambda seen: hung.wait(30) and by_words(seen)
    live.answer(*["good"] * 20)
    live.settle()
    until(lambda: len(judge.seen) == 9)
    release.set()
    assert {api.ended(job)["status"] for job in jobs} == {"completed"} and len(judge.seen) == 9
    hung.set()
    assert live.scored(monitor)["scored"] == 21


@pytest.mark.both_databases
def test_a_preview_scores_five_estimates_a_day_and_stores_nothing(live, api, judge):
    for hours in range(48):
        live.answer("good", "bad", age=3600 * (hours + 1))
    live.answer("replay", values={"evalshelf.replay": True}, age=5)
    new = {"name": "polite", "agent": AGENT, "judge": "tone", "sample": 0.5, "daily_limit": 12}
    tried = ok(api.post(f"{MONITORS}/preview", json=new | {"since": "now-7d"}))
    assert len(judge.seen) == 5 and {(one["output"], one["passed"]) for one in tried["results"]} == {
        ("good", True),
        ("bad", False),
    }
    assert (tried["traces_per_day"], tried["calls_per_day"]) == (pytest.approx(24, rel=0.01), 12)
    assert tried["cost_per_day"]["cost_usd"] == pytest.approx(12 * (10 * 0.15 + 3 * 0.6) / 1e6)
    assert tried["earlier_traces"] == 48 and "over the daily limit" in tried["warnings"][0]
    assert live.scores() == [] == ok(api.get(MONITORS))["results"]
    assert AGENT in ok(api.post(f"{MONITORS}/preview", json=new | {"agent": "typo"}))["warnings"][0]


def test_what_cannot_work_is_refused_by_its_field(live, api):
    good = {"name": "polite", "agent": AGENT, "sample": 1, "check": "json"}
    for wrong, words in [
        ({"check": "exact"}, "check: exact needs a case"),
        ({"check": []}, 'check: must be "json"'),
        ({"check": {"type": "regex", "value": "("}}, "check: value"),
        ({"check": None}, "either judge or check"),
        ({"judge": "tone"}, "either judge or check"),
        ({"check": None, "judge": "tone"}, "judge: no rubric is saved"),
        ({"sample": 10}, "sample"),
        ({"daily_limit": -1}, "daily_limit"),
        ({"since": "yesterday"}, "since: must be like"),
        ({"since": "now+1d"}, "since: must not be in the future"),
        ({"filters": [{"field": "a", "op": "like"}]}, "filters[0].op"),
    ]:
        assert words in refused(api.post(MONITORS, json=good | wrong), 422)["error"]
    monitor = live.add()
    refused(api.post(MONITORS, json=good | {"name": "POLITE"}), 409)
    assert live.add(agent="other")["name"] == "polite"
    refused(api.patch(f"{MONITORS}/{monitor['id']}", json={"agent": "other"}), 409)
    assert live.change(monitor, sample=0.5) == monitor | {"sample": 0.5}
    api.headers["X-Dataset-ID"] = live.tenant.dataset("elsewhere")
    refused(api.delete(f"{MONITORS}/{monitor['id']}"), 404)
