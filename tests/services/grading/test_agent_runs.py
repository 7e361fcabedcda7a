import gzip
import re
import threading
from collections import Counter

import pytest

from tests.support.api import EVALS, SETS, cases, ok, refused, scores
from tests.support.stub import Stub, completion

AT_ONCE = {"Retry-After": "0"}


@pytest.mark.both_databases
def test_every_case_and_trial_goes_to_the_agent(api, register):
    api.create(cases("a", "b", reference="question", expected_tools=["find"]))
    stub = register(
        "http", lambda seen: {"output": seen.body["input"], "tools_called": ["find"], "x": 1}, "STUB_KEY"
    )
    job = api.start(trials=2, checks=["contains", "tools", "exact"], version="v2", metadata={"commit": "abc"})
    assert (job["run_id"], job["status"], job["done"], job["total"]) == ("r", "pending", 0, 4)
    api.edit("a", input="Edited after the start")
    assert [api.ended(job)[key] for key in ("status", "done", "error")] == ["completed", 4, None]

    run = api.run("r")
    assert [run[key] for key in ("status", "version", "set_revision")] == ["completed", "v2", 1]
    assert run["metadata"] == {"commit": "abc"}
    assert {evaluator["name"]: evaluator["passes"] for evaluator in run["evaluators"]} == {
        "contains": 4,
        "tools": 4,
        "exact": 0,
    }
    sent = {(seen.body["case_id"], seen.body["trial"]): seen for seen in stub.seen}
    for trial in api.trials("r"):
        seen = sent[trial["case_id"], trial["trial"]]
        assert trial["output"] == f"Question {trial['case_id']}"
        assert re.fullmatch(f"00-{trial['trace_id']}-[0-9a-f]{{16}}-01", seen.headers["traceparent"])
        assert seen.headers["Authorization"] == "Bearer stub-secret"
    assert ok(api.get(f"{EVALS}/jobs?kind=run&status=completed&set=core&run_id=r"))["count"] == 1
    assert ok(api.get(f"{EVALS}/jobs?kind=judge"))["count"] == 0


def test_a_model_gets_the_system_prompt_and_chats_and_no_stray_key(api, register):
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    api.create([{"id": "a", "input": "Hi"}, {"id": "b", "input": chat}])
    stub = register("openai", lambda _: completion(None, tool_calls=[{"function": {"name": "find"}}]))
    job = api.ended(api.start(endpoint="openai", model="tiny", system_prompt="Be brief", max_concurrency=1))
    assert (job["input_tokens"], job["output_tokens"], api.run("r")["version"]) == (20, 6, "tiny")
    system = [{"role": "system", "content": "Be brief"}]
    assert [seen.body["messages"] for seen in stub.seen] == [system + chat[:1], system + chat]
    assert (stub.seen[0].path, stub.seen[0].headers["Authorization"]) == ("/v1/chat/completions", None)
    assert api.trials("r")[0]["tools_called"] == ["find"]


def test_failed_calls_are_agent_errors_and_passing_faults_are_retried(api, register):
    calls, never = Counter(), threading.Event()
    answers = {
        "limited": lambda: (429, b"", AT_ONCE) if calls["limited"] < 3 else {"output": "fine"},
        "broken": lambda: (500, b"Boom", AT_ONCE),
        "refuses": lambda: (400, b"No", {}),
        "garbage": lambda: b"<html>\0\xff",
        "shapeless": lambda: {"answer": "fine"},
        "huge": lambda: {"output": "x" * 5_000_000},
        "packed": lambda: (200, gzip.compress(b"{}"), {"Content-Encoding": "gzip"}),
        "hangs-up": lambda: None,
        "slow": lambda: never.wait(20) or None,
    }

    def answer(seen):
        calls[seen.body["case_id"]] += 1
        return answers[seen.body["case_id"]]()

    api.create(cases(*answers))
    register("http", answer)
    assert api.ended(api.start(timeout=3, checks=["json"]))["status"] == "completed"
    errors = {trial["case_id"]: trial["agent_error"] for trial in api.trials("r")}
    assert errors.pop("limited") is None
    says = [
        "HTTP 500: Boom",
        "not of the form",
        "connection",
        "4 MiB",
        "compressed",
        "HTTP 400",
        "form",
        "Timed out",
    ]
    assert [text in error for text, error in zip(says, errors.values(), strict=True)] == [True] * 8, errors
    assert calls == dict.fromkeys(answers, 1) | {"limited": 3, "broken": 4}
    assert (api.run("r")["agent_errors"], api.run("r")["pass_rate"]) == (8, 0)


@pytest.mark.parametrize(
    ("answer", "key_env", "says"),
    [
        ((401, {"error": {"message": "Bad key stub-secret"}}, {}), "STUB_KEY", "refused the key in STUB_KEY"),
        ((404, {"error": {"message": "model 'tiny' not found"}}, {}), None, "does not know this model"),
        ((400, {"error": "Invalid model name"}, {}), None, "does not know this model"),
        ((429, {"error": {"code": "insufficient_quota"}}, {}), None, "no quota"),
        ((307, b"", {"Location": "/elsewhere"}), None, "redirects"),
        (completion("Hi"), "UNSET_KEY", "set UNSET_KEY"),
    ],
)
def test_a_job_whose_endpoint_is_unusable_fails_at_once(api, register, answer, key_env, says):
    api.create(cases(*"abcdef"))
    stub = register("openai", lambda _: answer, key_env)
    job = api.ended(api.start(endpoint="openai", model="tiny", max_concurrency=1))
    assert (job["status"], job["done"], api.run("r")["status"]) == ("failed", 0, "failed")
    assert says in job["error"] and "stub-secret" not in job["error"]
    assert len(stub.seen) <= 1
    api.ended(api.start(endpoint="openai", model="corrected"))


def test_what_cannot_run_is_refused_and_leaves_nothing(api, register):
    api.create(cases("a"))
    api.create(name="empty")
    api.record("taken", scores(a=1))
    register("http", dict)
    register("openai", dict)
    for name, body, status in [
        ("core", {"endpoint": "http://127.0.0.1:1"}, 422),
        ("core", {"endpoint": "openai"}, 422),
        ("core", {"endpoint": "bot", "model": "tiny"}, 422),
        ("core", {"endpoint": "bot", "checks": ["os:system"]}, 422),
        ("core", {"endpoint": "bot", "max_concurrency": 21}, 422),
        ("core", {"endpoint": "bot", "run_name": "taken"}, 409),
        ("empty", {"endpoint": "bot"}, 422),
    ]:
        refused(api.post(f"{SETS}/{name}/runs", json=body), status)
    assert ok(api.get(f"{EVALS}/runs"))["count"] == 1
    assert [endpoint["url"] for endpoint in ok(api.get(f"{EVALS}/endpoints"))["items"]] == [None, None]


def test_a_models_url_may_name_the_operation_and_keeps_its_query(api, tenant):
    api.create(cases("a"))
    with Stub(lambda _: completion("Hi")) as stub:
        tenant.endpoint("gateway", "openai", f"{stub.url}/v1/chat/completions?api-version=1")
        assert api.ended(api.start(endpoint="gateway", model="tiny"))["status"] == "completed"
    assert [seen.path for seen in stub.seen] == ["/v1/chat/completions?api-version=1"]
