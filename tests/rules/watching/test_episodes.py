import random

import pytest

from evalshelf.contracts.calls import ToolCall
from evalshelf.rules.compare.causes.traits import Attempt
from evalshelf.rules.watching.episodes import Sighted, causes, changes

LOOK = ToolCall("lookup")
FAULTS = {
    ("crash", "Timed out after … s"): lambda n: Attempt(crash=f"Timed out after {n} s"),
    ("tool_failed", "lookup"): lambda n: Attempt(output=f"No {n}", calls=[ToolCall("lookup", error="Down")]),
    ("tool_skipped", "lookup"): lambda n: Attempt(output=f"No {n}", calls=[]),
    ("tool_called", "escalate"): lambda n: Attempt(output=f"No {n}", calls=[LOOK, ToolCall("escalate")]),
    ("format", "JSON cut off"): lambda n: Attempt(output=f'{{"order": {n}, "sta', calls=[LOOK]),
    ("same_answer", "I cannot help."): lambda n: Attempt(output="I cannot help.", calls=[LOOK]),
}


def traffic(rng, start, count, failing, fault=None, versions=("v1",), guesses=False):
    """Its tools are skewed, and with `guesses` a third of its usual failures call `guess`."""
    found = []
    for n in range(start, start + count):
        is_faulty, failed = fault and rng.random() < 0.2, rng.random() < failing
        calls = [LOOK, ToolCall(f"tool-{int(rng.paretovariate(1))}")]
        calls += [ToolCall("guess")] * (guesses and failed and rng.random() < 0.3)
        attempt = fault(n) if is_faulty else Attempt(output=f"Answer {n}", calls=calls)
        found.append(Sighted(str(n), n, bool(is_faulty or failed), rng.choice(versions), "", attempt))
    return found


@pytest.mark.parametrize("planted", FAULTS)
def test_a_planted_fault_is_the_cause_and_the_usual_failures_are_not(planted):
    rng = random.Random(1)
    before, since = (
        traffic(rng, 0, 600, 0.15, guesses=True),
        traffic(rng, 600, 120, 0.15, FAULTS[planted], guesses=True),
    )
    [cause] = causes(before, since)
    assert (cause.kind, cause.subject, cause.others) == (*planted, 0) and len(cause.trace_ids) > 15


def test_a_rise_that_has_no_cause_in_the_traces_seldom_shows_one():
    rng, versions = random.Random(2), ("v1", "v1", "v1", "v2")
    pairs = [
        [traffic(rng, 0, n, rate, versions=versions) for n, rate in ((300, 0.15), (120, 0.3))]
        for _ in range(60)
    ]
    assert sum(bool(causes(*pair)) for pair in pairs) <= 6
    assert sum(bool(changes(*pair)) for pair in pairs) <= 1


def test_a_version_is_named_whether_it_came_just_before_the_start_or_as_a_canary_after():
    rng = random.Random(3)
    old, new = traffic(rng, 0, 300, 0.1), traffic(rng, 300, 200, 0.3, versions=["v2"])
    canary = traffic(rng, 300, 200, 0.3, versions=["v1", "v1", "v1", "v2"])
    for before, since in ((old + new[:40], new[40:]), (old, canary)):
        [change] = changes(before, since)
        assert (change.kind, change.before, change.after) == ("version", "v1", "v2")


def test_a_version_is_a_cause_only_against_another_of_the_same_time():
    rng = random.Random(4)
    before, refusing = traffic(rng, 0, 600, 0.1), FAULTS["same_answer", "I cannot help."]
    assert [one.kind for one in causes(before, traffic(rng, 600, 200, 0.1, refusing, ["v2"]))] == [
        "same_answer"
    ]
    canary = traffic(rng, 600, 150, 0.1) + traffic(rng, 800, 50, 0.7, versions=["v2"])
    assert [(one.kind, one.subject) for one in causes(before, canary)] == [("version", "v2")]
