import random

import pytest

from tests.support import otlp
from tests.support.api import EVALS, ok, scores
from tests.support.judging import by_words, save
from tests.support.watching import AGENT, ALERTS, FALLEN, STEADY, first_alert, stream

CRASH = {"code": 2, "message": "Timed out after 30 s"}


def answers(passing):
    return ["good" if passed else "sorry" for passed in passing]


@pytest.mark.both_databases
def test_one_episode_is_one_alert_which_says_why_and_recovers(live, api):
    alert = live.alarm()
    assert [alert[key] for key in ("agent", "evaluator", "status")] == [AGENT, "correct", "open"]
    assert alert["before"] == pytest.approx(0.9, abs=0.01) and alert["after"] == pytest.approx(
        1 / 3, abs=0.05
    )
    live.verdicts(FALLEN, version="v2")
    [later] = live.alerts(status="open")
    assert (later["id"], later["after_count"]) == (alert["id"], alert["after_count"] + len(FALLEN))

    shown = ok(api.get(later["_links"]["self"]["href"]))
    assert [(one["kind"], one["before"], one["after"]) for one in shown["changes"]] == [
        ("version", "v1", "v2")
    ]
    assert [(one["kind"], one["subject"]) for one in shown["causes"]] == [("same_answer", "I am sorry")]
    assert sum(one["passes"] + one["failures"] for one in shown["trend"]) == len(STEADY) + 2 * len(FALLEN)
    api.create([])
    assert ok(api.from_traces(trace_ids=shown["trace_ids"]))["added"] == 61
    blind = ok(live.tenant.api("evals:read").get(later["_links"]["self"]["href"]))
    assert (blind["causes"], blind["trace_ids"], blind["trend"]) == ([], [], shown["trend"])

    live.verdicts([True] * 120, version="v3")
    shown = ok(api.get(live.alerts()[0]["_links"]["self"]["href"]))
    assert [one["after"] for one in shown["changes"]] == ["v2"] and len(shown["causes"]) == 1
    [ended] = live.alerts()
    assert (ended["status"], ended["closed_because"]) == ("closed", "recovered") and live.alerts(
        status="open"
    ) == []
    live.verdicts(FALLEN)
    assert [one["status"] for one in live.alerts(evaluator="CORRECT")] == ["open", "closed"]


def test_it_opens_at_just_the_score_at_which_the_rule_does_however_they_are_batched(live):
    rng = random.Random(5)
    failures = list(stream(rng, (0.85, 700), (0.7, 600)))
    tipping, sent = first_alert(failures), 0
    while sent < tipping:
        size = min(rng.randrange(1, 400), tipping - sent)
        live.verdicts([not failed for failed in failures[sent : sent + size]])
        sent += size
        assert live.alerts() == []
    live.verdicts([not failures[tipping]])
    assert len(live.alerts()) == 1 and tipping > 700


def test_closing_by_hand_starts_the_learning_anew(live, api):
    alert = live.alarm()
    closed = ok(api.post(alert["_links"]["close"]["href"]))
    assert (closed["closed_because"], closed["closed_by"]) == ("by_hand", "harness")
    live.verdicts(FALLEN * 6)
    assert ok(api.post(f"{ALERTS}/{alert['id']}/close")) == closed and live.alerts(status="open") == []
    live.verdicts([False] * 120)
    assert live.alerts(status="open")[0]["before"] == pytest.approx(1 / 3, abs=0.02)


@pytest.mark.both_databases
def test_crashes_are_watched_too_even_if_the_root_comes_late(live, api):
    live.answer(*["Hi"] * 200)
    late = range(1000, 1020)
    chat = {"gen_ai.operation.name": "chat"}
    api.spans(*(otlp.span(n, 2, chat, parent=1) for n in late), service_name=AGENT)
    assert live.alerts() == []
    api.spans(*(otlp.agent(n, answer=None, status=CRASH) for n in late))
    [alert] = live.alerts()
    assert (alert["evaluator"], alert["before"], alert["after"]) == (None, 1, 0)
    [cause] = ok(api.get(f"{ALERTS}/{alert['id']}"))["causes"]
    assert (cause["subject"], len(cause["trace_ids"])) == ("Timed out after … s", 20)
    assert live.health()["overall"]["traces"] == 220


@pytest.mark.both_databases
def test_what_is_not_the_agents_failure_in_production_counts_for_nothing(live, api):
    numbers = live.verdicts(STEADY)
    live.settle()
    for number in numbers[:25]:
        ok(api.score(trace_id=otlp.trace_id(number), name="correct", value=0), 201)
    [one] = live.verdicts([True])
    api.logs(*(otlp.score(number, 0.0, age=age) for number in (one, numbers[0]) for age in range(1, 40)))
    api.logs(
        *(otlp.score(n, values={"error.type": "Timeout"}) for n in range(2000, 2040)), service_name=AGENT
    )
    live.verdicts(FALLEN, values={"evalshelf.replay": True})
    live.answer(*[None] * 40, values={"evalshelf.replay": True}, status=CRASH)
    untraced = [otlp.score(1, 0.0, age=age) | {"traceId": "", "spanId": ""} for age in range(1, 40)]
    api.logs(*untraced, service_name=AGENT, evalshelf_replay="true")
    tried = live.verdicts(FALLEN)
    api.record("ci", [{"case_id": str(n), "trace_id": otlp.trace_id(n), "output": "x"} for n in tried])
    api.record("other", scores(**dict.fromkeys(map(str, range(40)), 0)))
    assert live.alerts() == []
    [correct] = live.health()["evaluators"]
    assert (correct["overall"]["passes"], correct["overall"]["failures"]) == (198, 23)


def test_a_score_on_a_model_call_is_its_agents_whichever_span_comes_first(live, api):
    for trace, order in ((1, 1), (2, -1)):
        spans = otlp.span(trace, 2, {"gen_ai.operation.name": "chat"}, 1), otlp.agent(trace)
        api.logs(otlp.score(trace, 0.0) | {"spanId": f"{2:016x}"}, service_name="shop")
        for span in spans[::order]:
            api.spans(span, service_name="shop")
    assert live.health()["evaluators"][0]["overall"]["failures"] == 2


def test_a_stray_number_or_clock_changes_no_alert(live, api):
    live.verdicts(STEADY[:-1])
    live.settle()
    api.logs(otlp.score(5000, 0.0, age=-3600), service_name=AGENT)
    live.verdicts(FALLEN)
    api.logs(otlp.score(5001, -1.0), service_name=AGENT)
    [alert] = live.alerts(status="open")
    assert len(ok(api.get(f"{ALERTS}/{alert['id']}"))["trace_ids"]) == 30


def test_scores_without_spans_count_for_the_agent_that_they_name(live, api):
    api.logs(
        *(otlp.score(n + 1, float(passed), age=999 - n) for n, passed in enumerate(STEADY + FALLEN)),
        service_name="shop",
    )
    [alert] = live.alerts(agent="shop")
    assert "No spans are stored of 31 failing traces" in ok(api.get(f"{ALERTS}/{alert['id']}"))["note"]
    assert "No spans are stored" in live.tenant.session("viewer").get(alert["_links"]["page"]["href"]).text


def test_a_monitors_earlier_traces_only_teach(live):
    live.answer(*answers(STEADY + FALLEN))
    monitor = live.add(since="now-1d")
    assert live.scored(monitor)["scored"] == len(STEADY + FALLEN) and live.alerts() == []
    live.answer(*answers(FALLEN * 2))
    live.scored(monitor)
    [alert] = live.alerts()
    assert (alert["evaluator"], alert["before_count"]) == ("polite", len(STEADY + FALLEN))
    assert live.change(monitor, sample=0.5) and live.alerts()[0]["status"] == "open"
    live.change(monitor, check="json")
    assert live.alerts()[0]["closed_because"] == "evaluator_changed"


def test_a_new_version_of_the_judge_starts_afresh(live, api, register):
    register("openai", by_words)
    save(api, name="tone")
    monitor = live.add(judge="tone")
    live.answer(*answers(STEADY[:200]))
    live.scored(monitor)
    assert live.health()["evaluators"][0]["unwatched"] is None
    save(api, "nothing", name="tone")
    live.answer(*["good"] * 30)
    live.scored(monitor)
    [polite] = live.health()["evaluators"]
    assert live.alerts() == [] and "30 of 200" in polite["unwatched"]
    assert [polite["overall"][key] for key in ("judge_version", "passes", "failures")] == [2, 0, 30]


def test_a_number_is_watched_only_by_a_scale_that_is_known_and_a_new_one_starts_afresh(live, api):
    live.alarm()
    for name, usual, fallen in (("toxicity", 0.9, 0.1), ("stars", 5.0, 0.0)):
        values = [usual] * 220 + [fallen] * 45
        api.logs(*(otlp.score(n + 1, value, name=name, age=999 - n) for n, value in enumerate(values)))
    assert [one["evaluator"] for one in live.alerts()] == ["correct"]
    assert ["threshold or direction" in (e["unwatched"] or "") for e in live.health()["evaluators"]] == [
        False,
        True,
        True,
    ]
    ok(api.post(f"{EVALS}/score-configs", json={"name": "correct", "pass_threshold": 0.9}), 201)
    live.verdicts([False])
    assert [one["closed_because"] for one in live.alerts()] == ["evaluator_changed"]
