"""The client reads values and fields that came after its release."""

import json

import pytest

from evalshelf import Client
from tests.release import old_program, surface
from tests.support import showcase
from tests.support.api import SETS, cases, ok, refused, scores
from tests.support.stub import Stub

NEW = "added_later"


@pytest.fixture
def later(api):
    """Today's server, but every choice in a reply is a new one, and has a new field beside it."""
    offered, _ = surface.of_api(ok(api.get("/openapi.json")))
    fields = [line.rpartition(" = ")[0] for line in offered if " gives 2" in line and " = " in line]
    names, changed = {field.rpartition(".")[2].removesuffix("[]") for field in fields}, set()

    def renewed(value, name=None):
        if isinstance(value, list):
            return [renewed(item, name) for item in value]
        if isinstance(value, dict):
            added = {NEW: 1} if name not in ("metadata", "attributes") and names & value.keys() else {}
            return {key: renewed(item, key) for key, item in value.items()} | added
        if name in names and isinstance(value, str):
            changed.add(name)
            return NEW
        return value

    with Stub(lambda seen: renewed(ok(api.get(seen.path)))) as stub:
        stub.unchanged = lambda: names - changed
        yield stub


@pytest.mark.filterwarnings("error")
def test_every_reply_is_read_and_written_out_again(later, tenant, api, live):
    result, job = showcase.fill(tenant, api)
    with Client(later.url) as client:
        found = old_program.replies(client, result, job)
        assert client.compare_eval_runs("a", "b").problems[0].kind == NEW
        assert client.list_scores().results[0].source == client.list_endpoints().items[0].kind == NEW
        api.record("calm", scores("toxicity", **dict.fromkeys("abcdef", 0.1)), set="other")
        api.record("rude", scores("toxicity", **dict.fromkeys("abcdef", 0.9)), set="other")
        assert client.compare_eval_runs("calm", "rude").evaluators[0].reason == NEW
        assert client.get_next_trials("a", "r").outcome == NEW
        ok(api.post(live.alarm()["_links"]["close"]["href"]))
        assert client.list_alerts().results[0].closed_because == NEW
    # Only an upload's reply has these, and the stub passes on reads alone.
    assert later.unchanged() == {"paired_by", "decided_by"}
    assert sum(NEW in reply.model_dump_json() for reply in found) > 15


def test_an_unknown_verdict_fails_a_gate(later, api, cli):
    api.create(cases("c"))
    for run_id in "ab":
        api.record(run_id, scores(c=1))
    gate = "evals compare a b --gate --allow-problems --json"
    cli(gate)
    report = json.loads(cli(gate, "--url", later.url, code=1).stdout)
    assert (report["verdict"], [check["name"] for check in report["checks"]]) == (NEW, ["verdict"])


def test_the_server_still_refuses_an_unknown_value(api):
    new = {"name": "core", "agent": "a", "cases": cases("a", status=NEW)}
    assert (
        refused(api.post(SETS, json=new), 422)["error"] == "cases[0].status: should be 'ACTIVE' or 'ARCHIVED'"
    )
