import random

import pytest

from tests.support.api import SETS, cases, ok, refused

CORE = f"{SETS}/core"


def test_revisions_say_who_changed_what(tenant, api):
    api.create(cases("a", "b"))
    admin = tenant.session("admin")
    admin.edit("a", reference="new")
    admin.edit("a", reference="new")
    revisions = ok(api.get(f"{CORE}/revisions"))["results"]
    assert [(r["revision"], r["username"], r["added"], r["changed"]) for r in revisions] == [
        (2, admin.email, 0, 1),
        (1, "harness", 2, 0),
    ]


def test_a_diff_goes_field_by_field_in_either_direction(api):
    api.create(cases("a", "b"))
    ok(api.put(CORE, json={"agent": "other", "cases": cases("a", reference="r") + cases("c")}))
    diff = ok(api.get(f"{CORE}/diff?from=1&to=2"))
    assert ([c["id"] for c in diff["added"]], [c["id"] for c in diff["removed"]]) == (["c"], ["b"])
    assert diff["changed"] == [{"id": "a", "fields": [{"field": "reference", "before": None, "after": "r"}]}]
    assert [change["field"] for change in diff["set_fields"]] == ["agent"]
    assert ok(api.get(f"{CORE}/diff?from=2&to=1"))["added"] == diff["removed"]
    refused(api.get(f"{CORE}/diff?from=1&to=3"), 404)


@pytest.mark.both_databases
def test_every_revision_stays_as_it_was_and_can_be_restored(api):
    chance, ids = random.Random(3), list("abcdefgh")
    api.create(cases("a"))
    states = {1: api.pull()["cases"]}
    for step in range(40):
        some, held = chance.sample(ids, chance.randrange(1, 6)), api.ids()
        match chance.randrange(5) if held else 0:
            case 0:
                ok(api.put(CORE, json={"agent": "a", "cases": cases(*some)}))
                assert api.ids() == some
            case 1:
                ok(api.post(f"{CORE}/cases", json={"cases": cases(*some)}))
            case 2:
                api.edit(chance.choice(held), reference=step, status=chance.choice(["ACTIVE", "ARCHIVED"]))
            case 3:
                ok(api.delete(f"{CORE}/case?id={chance.choice(held)}"), 204)
            case 4:
                number = chance.choice(list(states))
                assert ok(api.post(f"{CORE}/restore", json={"revision": number}))["cases"] == states[number]
        now = api.pull()
        assert states.setdefault(now["revision"], now["cases"]) == now["cases"]
        assert now["case_count"] == len(now["cases"])
    assert {number: api.pull(revision=number)["cases"] for number in states} == states
