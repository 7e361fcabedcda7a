import pytest

from evalshelf.contracts.errors import Invalid
from evalshelf.settings import Settings
from tests.support.api import EVALS, SETS, Api, ok
from tests.support.command import COMMAND, as_process
from tests.support.server import Server

PERSON = {"email": "first@example.com", "password": "a long password"}


def test_the_first_start_prints_a_key_and_each_start_a_link_until_it_is_used(tmp_path):
    with Server(tmp_path, command=[COMMAND]) as server, server.api() as api:
        assert ok(api.get(SETS))["items"] == [] and ok(api.get("/healthz"))
        old = server.setup_link.removeprefix(server.url)
    assert server.file.parent.stat().st_mode & 0o077 == 0
    with Server(tmp_path) as server, Api(server.url) as browser:
        assert "API key" not in server.printed and browser.get(old).status_code == 404
        assert browser.post(server.setup_link, data=PERSON | {"password": "short"}).status_code == 422
        assert browser.post(server.setup_link, data=PERSON).headers["Location"] == "/evals/sets"
        assert "instance admin" in browser.get("/settings").text
        assert browser.post(server.setup_link, data=PERSON).status_code == 404
    with Server(tmp_path) as server:
        assert "setup" not in server.printed


def test_the_demo_is_filled_once_and_shows_regressions_a_crash_and_a_flaky_case(tmp_path):
    with Server(tmp_path, "--demo") as server:
        key = server.first_key
    with Server(tmp_path, "--demo") as server, server.api(key) as api:
        api.headers["X-Dataset-ID"] = "demo"
        assert ok(api.get(f"{EVALS}/runs"))["count"] == 7
        comparison = api.compare("baseline", "nightly-v2.0")
        assert (comparison["verdict"], comparison["problems"][0]["kind"]) == ("worse", "agent_errors")
        assert comparison["confirmed"]["regression"] == 13
        assert [(cause["kind"], len(cause["case_ids"])) for cause in comparison["causes"]] == [
            ("tool_skipped", 9),
            ("crash", 3),
        ]
        choice = ok(
            api.get(f"{EVALS}/matrix", params={"runs": ["baseline", "nightly-v1.2-small", "nightly-v2.0"]})
        )
        usual, small, broken = choice["runs"]
        assert (small["is_cleared"], broken["verdict"]) == (True, "worse")
        assert small["mean_cost_usd"] < usual["mean_cost_usd"] / 4
        quiet = api.compare("previous", "nightly-v1.2", margin=0.1)
        assert (quiet["verdict"], quiet["within_margin"]) == ("unclear", True)
        assert any(case["flaky"] for case in comparison["cases"]["results"])
        in_cents = api.compare("chats-v1.2", "chats-v1.3")
        assert (in_cents["verdict"], in_cents["counts"]["regression"]) == ("worse", 9)
        assert ok(api.get(f"{EVALS}/runs/chats-v1.3"))["warnings"] == []
        assert in_cents["cases"]["results"][0]["tools"][-1]["changed_arguments"][0]["argument"] == "amount"
        assert ok(api.get("/api/v1/traces/session?id=chat-801"))["count"] == 3
        [alert] = ok(api.get(f"{EVALS}/alerts"))["results"]
        shown = ok(api.get(alert["_links"]["self"]["href"]))
        assert (shown["evaluator"], shown["causes"][0]["subject"]) == ("Valid JSON", "JSON cut off")
        made = {case["source"]["trace_id"] for case in api.pull("returns-cut-off")["cases"]}
        assert len(made) == 8 and made < set(shown["trace_ids"])
        assert (
            api.post(server.setup_link, data=PERSON).headers["Location"]
            == "/evals/sets/support-core?dataset=demo"
        )


def test_a_port_in_use_is_a_plain_message(tmp_path, server):
    result = as_process("serve", "--port", server.url.rpartition(":")[2], env=Server(tmp_path).env)
    assert result.returncode == 3 and "Try another --port" in result.stderr


@pytest.mark.parametrize("name", ["EVALSHELF_JOB_LEASE", "EVALSHELF_TRACE_RETENTION"])
def test_a_wrong_length_of_time_stops_a_worker_by_name_and_no_client(cli, tmp_path, name):
    env = cli.env | Server(tmp_path).env | {name: "soon"}
    assert f"{name}: must be a length of time" in cli("worker", env=env, code=2, how=as_process).stderr
    cli("eval-sets list", env=env)


def test_a_wrong_address_or_size_is_named(monkeypatch):
    monkeypatch.setenv("EVALSHELF_PUBLIC_URL", "evals.example.com")
    monkeypatch.setenv("EVALSHELF_OTLP_BODY_LIMIT", "64")
    for read, name in ((Settings().link_base, "PUBLIC_URL"), (Settings().otlp_body_bytes, "OTLP_BODY_LIMIT")):
        with pytest.raises(Invalid, match=f"EVALSHELF_{name}: must be"):
            read()
