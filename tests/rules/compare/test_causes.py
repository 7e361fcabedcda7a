import random

import pytest

from evalshelf.contracts.calls import ToolCall
from evalshelf.rules.compare.causes.crashes import without_ids
from tests.support import planted
from tests.support.data import needs_public_data
from tests.support.planted import causes_of, trial

IDS = [f"c{n:02}" for n in range(40)]
TOOLS = ["lookup", "refund"]
PROSE = "We have looked into your order, and it should be with you by the end of this week at the latest"


def run(changed=None, count=0, usual=None):
    """The first cases have the `changed` trial. Each is a function of the case's id."""
    usual = usual or (lambda case: trial(1, TOOLS, output=f"About {case}."))
    return {case: [(changed if n < count else usual)(case)] for n, case in enumerate(IDS)}


def said(causes):
    return [(cause.kind, cause.subject, len(cause.case_ids), cause.others) for cause in causes]


def with_amount(amount):
    return ["lookup", ToolCall("refund", {"amount": amount, "to": {"card": [1]}})]


@pytest.mark.parametrize(
    ("before", "after", "kind", "subject"),
    [
        ({}, lambda c: {"crash": f"KeyError: 'x' in {c}"}, "crash", "KeyError: 'x' in …"),
        ({}, lambda c: {"tools": ["refund"]}, "tool_skipped", "lookup"),
        ({}, lambda c: {"tools": [*TOOLS, "ask"]}, "tool_added", "ask"),
        ({}, lambda c: {"tools": [ToolCall("lookup", error="503")]}, "tool_failed", "lookup"),
        ({"tools": with_amount(5)}, lambda c: {"tools": with_amount(c)}, "argument", "refund.amount"),
        ({"output": {"a": 1}}, lambda c: {"output": f"It is {c}"}, "format", "no longer JSON"),
        ({"output": "[1]"}, lambda c: {"output": f"```json\n[{c!r}]\n```"}, "format", "no longer JSON"),
        ({"output": '{"a": 1}'}, lambda c: {"output": f'{{"a": "{c}'}, "format", "JSON cut off"),
        ({"output": "```json\n{}\n```"}, lambda c: {"output": c}, "format", "no longer JSON"),
        (
            {},
            lambda c: {"output": f"I can't help with {c}. Sorry."},
            "same_answer",
            "I can't help with c…. …",
        ),
        ({}, lambda c: {"output": {"text": c}}, "format", "now JSON"),
        ({"output": {"a": 1}}, lambda c: {"output": " \n"}, "format", "empty"),
        ({}, lambda c: {"output": c, "cut_off": True}, "format", "cut off"),
        ({}, lambda c: {"output": f"{c}: {PROSE}"}, "format", "cut off"),
        ({"output": PROSE}, lambda c: {"output": PROSE[:30]}, "format", "cut off"),
        ({}, lambda c: {"output": "I can't  help\nwith that"}, "same_answer", "I can't help with that"),
        ({}, lambda c: {"output": f"I can't help you. Not {c}."}, "same_answer", "I can't help you. …"),
        ({}, lambda c: {"output": "Sorry.", "tools": []}, "same_answer", "Sorry."),
    ],
)
def test_each_kind_is_found_with_its_subject(before, after, kind, subject):
    def usual(case):
        return trial(1, **{"tools": TOOLS, "output": f"About {case}."} | before)

    def changed(case):
        return trial(
            0, **{"tools": before.get("tools", TOOLS), "output": usual(case)[1]["output"]} | after(case)
        )

    causes, _ = causes_of(run(usual=usual), run(changed, 4, usual))
    assert said(causes) == [(kind, subject, 4, 0)] and causes[0].case_ids == IDS[:4]


@pytest.mark.parametrize(
    "after",
    [
        lambda c: trial(0, None),
        lambda c: trial(0, TOOLS[::-1], output=f"Wrong for {c}"),
        lambda c: trial(0, with_amount(5.0), output=f"Wrong for {c}"),
        lambda c: trial(0, TOOLS, output=f"{c}. {PROSE}.\nBest regards,\nAcme Support"),
        lambda c: trial(0, TOOLS, output=f"{c}: {PROSE}, see https://example.com/help"),
    ],
    ids=["nothing recorded", "another order", "an equal number", "a signature", "a link"],
)
def test_what_has_not_changed_is_no_cause(after):
    def usual(case):
        return trial(1, with_amount(5), output=f"About {case}.")

    assert causes_of(run(usual=usual), run(after, 10, usual))[0] == []


def test_what_the_agent_did_goes_before_what_the_case_is():
    tags, metadata = dict.fromkeys(IDS[:9], ("french",)), {case: {"tier": [2]} for case in IDS[10:15]}
    candidate = run(lambda case: trial(0, ["refund"]), 8) | {case: [trial(0)] for case in IDS[10:14]}
    causes, _ = causes_of(run(), candidate, tags, metadata)
    assert said(causes) == [("tool_skipped", "lookup", 8, 0), ("tag", "tier=2", 4, 1)]
    assert causes[1].summary == "4 of the 5 cases with tier=2"
    [cause], _ = causes_of(run(), run(lambda case: trial(0), 8), tags)
    assert cause.summary == "8 of the 9 cases tagged french"


def test_a_release_in_which_every_case_crashes_has_a_cause():
    baseline = run(lambda case: trial(0, TOOLS), 15)
    causes, _ = causes_of(baseline, run(lambda case: trial(0, crash="Boom"), 40))
    assert said(causes) == [("crash", "Boom", 25, 15)]


def test_an_outage_or_a_wrong_argument_in_every_case_has_a_cause():
    down = run(lambda case: trial(0, [ToolCall("lookup", error="503")]), 40)
    [cause], _ = causes_of(run(), down)
    assert (cause.id, cause.also) == ("tool_failed:lookup", ["no longer call refund"])

    def refunding(score, total):
        return lambda case: trial(
            score, [ToolCall("refund", {"reason": f"Item {case} {total}", "total": total})]
        )

    for count in (12, 40):
        [cause], _ = causes_of(run(usual=refunding(1, 5)), run(refunding(0, 500), count, refunding(1, 5)))
        assert (cause.id, cause.also) == ("argument:refund.total", ["pass another reason to refund"])


def test_a_tool_that_is_called_at_random_is_no_cause_of_a_worse_verdict():
    baseline = {case: [trial(1, ["think"] * (n % 2))] for n, case in enumerate(IDS)}
    candidate = {case: [trial(float(n > 11), ["think"] * (n % 4 > 1))] for n, case in enumerate(IDS)}
    causes, decision = causes_of(baseline, candidate)
    assert (decision.verdict, causes) == ("worse", [])


def test_a_change_that_every_case_has_explains_only_what_nothing_else_does():
    candidate = run(lambda case: trial(0, ["refund"]), 12, lambda case: trial(1, ["refund"]))
    causes, _ = causes_of(run(), candidate, dict.fromkeys(IDS[:8], ("french",)))
    assert said(causes) == [("tag", "french", 8, 0), ("tool_skipped", "lookup", 4, 28)]
    added = run(lambda case: trial(0, [*TOOLS, "log"]), 12, lambda case: trial(1, [*TOOLS, "log"]))
    assert causes_of(run(), added, dict.fromkeys(IDS, ("all",)))[0] == []


def test_noise_that_mends_as_many_cases_as_it_breaks_is_no_cause():
    def skips(case):
        return trial(0, ["refund"])

    candidate = run() | {case: [skips(case)] for case in IDS[6:12]}
    assert causes_of(run(skips, 6), candidate, dict.fromkeys(IDS[:12], ("flaky",)))[0] == []


def test_with_repeats_a_trial_that_failed_must_show_it():
    baseline, fine = {case: [trial(1, TOOLS)] * 3 for case in IDS}, trial(1, TOOLS)
    guilty = baseline | {case: [fine, trial(0, ["refund"]), fine] for case in IDS[:10]}
    assert said(causes_of(baseline, guilty)[0]) == [("tool_skipped", "lookup", 10, 0)]
    innocent = baseline | {case: [fine, trial(1, ["refund"]), trial(0, TOOLS)] for case in IDS[:10]}
    assert causes_of(baseline, innocent)[0] == []


@pytest.mark.parametrize(
    ("error", "subject"),
    [
        ("Timeout after 30.2s for A-1234", "Timeout after … for …"),
        ("OAuth2Error: 550e8400-e29b-41d4-a716-446655440000 at 0x7f3a", "OAuth2Error: … at …"),
        ("No user ann@example.com, at 2026-01-02 10:11:12\nMore", "No user …, at …"),
        ("Traceback (most recent call last):\n  File 'a.py'\nKeyError: 'customer'\n", "KeyError: 'customer'"),
        ("Traceback:\n  File 'a.py'\nHTTPError: 503\nSee the manual", "HTTPError: …"),
        (" ", "(no message)"),
    ],
)
def test_an_error_loses_its_ids_and_numbers(error, subject):
    assert without_ids(error) == subject


def test_each_regression_is_in_one_cause_at_most_and_the_largest_come_first():
    for seed in range(15):
        agent = planted.Noisy(random.Random(seed), 60)
        ids = list(agent.rates)
        candidate = agent.run(2, "tool_skipped", ids[:25])
        candidate |= {case: each for case, each in agent.run(2, "crash", ids).items() if case in ids[20:32]}
        causes, decision = causes_of(agent.run(2), candidate, agent.tags, agent.metadata)
        explained, sizes = (
            [i for cause in causes for i in cause.case_ids],
            [len(one.case_ids) for one in causes],
        )
        regressed = {pair.case_id for pair in decision.pairs if pair.kind == "regression"}
        assert len(set(explained)) == len(explained) and regressed.issuperset(explained)
        assert sizes == sorted(sizes, reverse=True) and sizes[-1] >= 2


@pytest.mark.parametrize(("trials", "size"), [(1, 10), (3, 6)])
def test_nine_in_ten_planted_causes_are_found(trials, size):
    found = [planted.is_found(seed, kind, 50, trials, size) for seed in range(8) for kind in planted.SUBJECTS]
    assert sum(found) >= 0.9 * len(found)


@needs_public_data
def test_two_runs_of_one_real_agent_seldom_show_a_cause():
    data, splits = planted.tau_bench(), planted.splits()
    assert sum(planted.tau_shows_any(data, *split) for split in splits) <= len(splits) / 10
