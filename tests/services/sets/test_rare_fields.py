"""Follow-ups, expected calls and checks, as a set keeps them."""

import pytest

from evalshelf import Case
from evalshelf.rules.sets.revisions import digest, version_of
from tests.support.api import SETS, ok, refused, scores

CALLS = [{"name": "refund", "arguments": {"amount": 5}}]
OTHER_CALLS = [{"name": "credit", "arguments": {}}]
RICH = {"follow_ups": ["Yes"], "expected_calls": CALLS, "checks": [{"type": "number", "value": 5}]}
PLAIN = {"id": "a", "input": "Q", "tags": [], "source": {"kind": "hand_written"}}
STORED = PLAIN | RICH | {"expected_tools": ["refund"]}


@pytest.fixture(autouse=True)
def core(api):
    api.create([PLAIN | RICH])


def put(api, case):
    return api.put(f"{SETS}/core", json={"agent": "support-triage", "cases": [case]})


def without(*names):
    return {name: value for name, value in STORED.items() if name not in names}


@pytest.mark.parametrize("way", ["PUT", "PUT what was pulled", "PATCH"])
@pytest.mark.parametrize(
    ("sent", "stored"),
    [
        ({}, STORED),
        ({"expected_tools": ["refund"]}, STORED),
        ({"follow_ups": [], "checks": []}, without("follow_ups", "checks")),
        ({"expected_calls": [], "expected_tools": ["refund"]}, without("expected_calls")),
        ({"expected_tools": ["look"]}, without("expected_calls") | {"expected_tools": ["look"]}),
        ({"expected_tools": []}, without("expected_calls") | {"expected_tools": []}),
        (
            {"expected_calls": OTHER_CALLS},
            STORED | {"expected_calls": OTHER_CALLS, "expected_tools": ["credit"]},
        ),
    ],
)
def test_what_is_not_sent_is_kept(api, way, sent, stored):
    if way == "PATCH":
        api.edit("a", **sent)
    else:
        ok(put(api, (PLAIN if way == "PUT" else STORED) | sent))
    assert (api.pull()["cases"], api.pull()["revision"]) == ([stored], 1 + (stored != STORED))


def test_tools_and_calls_that_contradict_each_other_are_refused(api):
    both = PLAIN | {"expected_tools": ["look"], "expected_calls": OTHER_CALLS}
    for response in (put(api, both), api.post(f"{SETS}/core/cases", json={"cases": [both | {"id": "b"}]})):
        assert "not the names of its expected_calls" in refused(response, 422)["error"]
    assert api.pull()["cases"] == [STORED]


def test_the_client_and_an_emptied_cell_can_clear_them(api, client, cli, tmp_path):
    [case] = client.get_eval_set("core").cases
    case.checks.clear()
    client.replace_eval_set("core", "support-triage", [case])
    assert api.pull()["cases"] == [without("checks")]
    (tmp_path / "a.csv").write_text("id,input,follow_ups\na,Q,\n")
    cli("admin eval-sets replace core --file a.csv")
    assert api.pull()["cases"][0].keys() == without("checks", "follow_ups").keys()


@pytest.mark.parametrize(
    "change",
    [{"follow_ups": ["No"]}, {"checks": []}, {"expected_calls": [CALLS[0] | {"arguments": {"amount": 6}}]}],
)
def test_a_change_to_one_makes_the_case_edited(api, change):
    api.record("a", scores(a=1))
    api.edit("a", **change)
    api.record("b", scores(a=1))
    assert api.compare()["counts"]["edited"] == 1


def test_a_case_without_them_keeps_its_hash():
    case = Case(id="a", input="Q", reference="A", expected_tools=["look"], follow_ups=[], checks=[])
    assert version_of(case).content_hash == digest(["Q", "A", ["look"]])
