"""A monitor's daily limit and its provider's faults, by a clock that only the tests move."""

import time
from itertools import count

import pytest

from evalshelf.services.watching.settling import settle
from tests.support import otlp
from tests.support.judging import DOWN, NO_CREDIT, by_words
from tests.support.server import Server
from tests.support.stub import completion, judged_case
from tests.support.waiting import until
from tests.support.watching import counts

DAY = 86_400


@pytest.fixture(scope="module")
def server(tmp_path_factory, new_database):
    with Server(tmp_path_factory.mktemp("idle"), "--no-worker", database=new_database()) as running:
        yield running


@pytest.fixture(autouse=True)
def early_tomorrow(live):
    live.ahead = DAY - time.time() % DAY + 3600


@pytest.mark.both_databases
def test_the_daily_limit_is_never_passed_and_a_higher_one_or_a_new_day_lets_more_in(live, judge):
    monitor = live.add(judge="tone", daily_limit=5)
    live.answer(*["good"] * 12)
    done = live.scored(monitor)
    assert (len(judge.seen), done["calls_today"], done["skipped_because"]) == (5, 5, {"over_limit": 7})
    live.change(monitor, daily_limit=8)
    until(lambda: live.scored(monitor)["scored"] == 8)
    live.answer("good")
    assert counts(live.scored(monitor)) == [8, 0, 5, 0] and len(judge.seen) == 8

    live.answer("good", "good")
    live.at(DAY, settle, 0)
    until(lambda: live.work(monitor, later=DAY) or live.monitor(monitor)["scored"] == 10)
    assert len(judge.seen) == 10


@pytest.mark.parametrize("fault", [DOWN, NO_CREDIT, None, (200, b"<html>", {}), (400, {"error": "Eh"}, {})])
def test_a_providers_fault_delays_scores_and_loses_none(live, judge, fault):
    judge.answer = lambda _: fault
    monitor = live.add(judge="tone", daily_limit=60)
    live.answer(*["good"] * 10)
    live.settle()
    for later in (0, 400, 800):
        live.work(monitor, later)
    held = until(lambda: (found := live.monitor(monitor))["trouble"] and found)
    assert counts(held) == [0, 10, 0, 0] and live.scores() == []
    judge.answer = by_words
    until(lambda: live.work(monitor, 2000) or not live.monitor(monitor)["waiting"])
    done = live.monitor(monitor)
    assert counts(done) == [10, 0, 0, 0] and done["trouble"] is None
    # A refused call costs nothing. One that was cut short or garbled may have.
    assert (done["calls_today"] == 10) == (fault is not None and fault[0] != 200)


def test_traces_on_which_the_provider_always_fails_go_behind_the_others(live, judge):
    judge.answer = lambda seen: (500, {}, {}) if judged_case(seen)["output"] == "odd" else by_words(seen)
    monitor = live.add(judge="tone")
    live.answer(*["odd"] * 8, *["good"] * 10)
    live.settle()
    later = count(0, 20)
    until(lambda: live.work(monitor, next(later)) or live.monitor(monitor)["scored"] == 10)
    assert counts(live.monitor(monitor)) == [10, 8, 0, 0]


def test_calls_that_an_outage_used_up_cost_no_trace_its_turn(live, judge):
    judge.answer = lambda _: None
    monitor = live.add(judge="tone", daily_limit=6)
    live.answer("good", "good", None)
    live.settle()
    later = count(0, 100)
    until(lambda: live.work(monitor, next(later)) or len(judge.seen) == 6)
    live.answer("good", "good")
    live.settle()
    judge.answer = by_words
    live.work(monitor, 9000)
    assert counts(live.monitor(monitor)) == [0, 4, 1, 0] and len(judge.seen) == 6
    # What is late leaves half of a day's calls to that day's traces.
    for days, scored in ((1, 3), (2, 4)):
        live.work(monitor, days * DAY)
        assert counts(live.monitor(monitor)) == [scored, 4 - scored, 1, 0]


def test_earlier_traces_leave_room_for_the_live_ones_that_usually_come(live, judge):
    at_noon = time.time() // DAY * DAY + DAY / 2
    live.answer(*["good"] * 12, age=otlp.NOW / 1e9 - at_noon)
    monitor = live.add(judge="tone", daily_limit=10, since="now-2d")
    assert counts(live.scored(monitor)) == [5, 0, 7, 0]
    live.answer(*["good"] * 5)
    assert counts(live.scored(monitor)) == [10, 0, 7, 0]


def test_a_traces_own_fault_is_an_evaluator_error_and_holds_up_no_other(live, judge):
    faults = {
        "long": (400, {"error": {"message": "The context length is exceeded"}}, {}),
        "odd": (400, {"error": {"message": "Eh"}}, {}),
        "vague": completion("Hard to say"),
    }
    judge.answer = lambda seen: faults.get(judged_case(seen)["output"]) or by_words(seen)
    monitor = live.add(judge="tone")
    live.answer(*faults, "good")
    live.settle()
    until(lambda: live.work(monitor) or live.monitor(monitor)["errors"] >= 2)
    for later in (400, 800, 1200, 1600):
        live.answer("good")
        live.at(later, settle, 0)
        live.work(monitor, later)
        live.work(monitor, later + 390)
    done = until(lambda: not (found := live.monitor(monitor))["waiting"] and found)
    assert counts(done) == [5, 0, 0, 3] and "Eh" in done["last_error"]
    assert sorted(str(score["passed"]) for score in live.scores()) == ["None"] * 3 + ["True"] * 5
