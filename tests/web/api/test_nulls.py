"""Generated clients send null for every field that was not set."""

from typing import get_args

import pytest

from evalshelf.contracts.base import Input
from evalshelf.web.api.routes import GROUPS
from evalshelf.web.mcp.tools import TOOLS
from tests.support.api import EVALS, SETS, cases, ok, refused, scores
from tests.support.mcp import rpc


def contracts_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Input):
        yield annotation
        inner = [field.annotation for field in annotation.model_fields.values()]
    else:
        inner = get_args(annotation)
    for part in inner:
        yield from contracts_in(part)


def nulls(api, schema):
    described = ok(api.get("/openapi.json"))["components"]["schemas"][schema]
    return dict.fromkeys(described["properties"].keys() - described.get("required", []))


def test_in_every_body_and_tool_null_is_as_good_as_left_out():
    def outcome(contract, body):
        try:
            return contract.model_validate(body).model_dump(exclude_unset=True)
        except ValueError as error:
            return [(item["loc"], item["msg"]) for item in error.errors()]

    taken = [e.hints.get("body") for group in GROUPS.values() for e in group]
    contracts = {c for one in taken + [tool.arguments for tool in TOOLS.values()] for c in contracts_in(one)}
    assert len(contracts) > 50
    for contract in contracts:
        fields = contract.model_fields.items()
        unset = [
            f.alias or name for name, f in fields if not (f.is_required() or name in contract.null_clears)
        ]
        assert outcome(contract, dict.fromkeys(unset)) == outcome(contract, {}), contract


def test_a_set_is_made_changed_and_scored_with_nulls(api):
    check = {"type": "contains", "value": "x"}
    case = nulls(api, "Case") | {"id": "a", "input": "Q"}
    first = case | {"tags": ["t"], "reference": "R", "checks": [nulls(api, "CaseCheck") | check]}
    ok(api.post(SETS, json=nulls(api, "NewSet") | {"name": "core", "agent": "x", "cases": [first]}), 201)
    [made] = api.pull()["cases"]
    assert (made["source"], made["expected_tools"], made["checks"]) == ({"kind": "hand_written"}, [], [check])

    del made["reference"]
    assert api.edit("a", **nulls(api, "CasePatch")) == made
    ok(api.put(f"{SETS}/core", json={"agent": "x", "cases": [case]}))
    assert api.pull()["cases"][0]["checks"] == [check]

    api.record("r", [row | {"trial": None, "model": None} for row in scores(a=1)])
    listing = {"dataset": "default", "tenant": None, "name": "core", "offset": None, "limit": None}
    got = rpc(api, "tools/call", name="get_eval_set", arguments=listing).json()["result"]
    assert got["structuredContent"]["returned"] == 1


def test_null_still_clears(api):
    api.create(metadata={"a": 1})
    assert "metadata" not in ok(api.put(f"{SETS}/core", json={"agent": "x", "metadata": None}))
    config = {"name": "cost", "pass_threshold": 3, "higher_is_better": False}
    made = ok(api.post(f"{EVALS}/score-configs", json=config), 201)
    patched = ok(api.patch(f"{EVALS}/score-configs/{made['id']}", json=nulls(api, "ScoreConfigPatch")))
    assert (patched["pass_threshold"], patched["higher_is_better"]) == (None, False)


@pytest.mark.parametrize("field", ["agent", "misspelt"])
def test_a_required_or_unknown_field_may_not_be_null(api, field):
    body = {"name": "core", "agent": "x", "cases": cases("a"), field: None}
    assert refused(api.post(SETS, json=body), 422)["details"][0]["field"] == field
