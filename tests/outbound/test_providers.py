"""Jobs against servers that answer as providers document it."""

import threading
import time

import pytest

from tests.support.api import EVALS, cases, ok, refused, run_path
from tests.support.judging import DOWN, answered, by_words, figures, judged
from tests.support.stub import Stub, completion, judged_case
from tests.support.waiting import until

SOON = {"retry-after-ms": "10"}


def error(message, **fields):
    return {"error": {"message": message, **fields}}


def ending(reason, content, **message):
    body = completion(content, **message)
    body["choices"][0]["finish_reason"] = reason
    return body


def asked(seen):
    return seen.body["messages"][-1]["content"].removeprefix("Question ")


def run(api, **fields):
    return api.ended(api.start(**{"endpoint": "openai", "model": "tiny", "max_concurrency": 1} | fields))


def resumed(api, job):
    ok(api.post(f"{EVALS}/jobs/{job['id']}/resume"), 202)
    return api.ended(job)


LASTING = {
    "OpenRouter": ((402, error("Insufficient credits", code=402), {}), "Insufficient credits"),
    "a proxy": ((407, b"Proxy Authentication Required", {}), "proxy that wants credentials"),
    "Anthropic": (
        (400, error("Your credit balance is too low to access the API.", type="invalid_request_error"), {}),
        "credit balance is too low",
    ),
    "Gemini": (
        (400, [error("API key not valid. Please pass a valid API key.", status="INVALID_ARGUMENT")], {}),
        "HTTP 400: API key not valid.",
    ),
    "OpenAI": ((429, error("You exceeded your quota", code="insufficient_quota"), {}), "no quota"),
    "a key's limit": ((403, error("Key limit exceeded"), {}), "Key limit exceeded"),
    "Azure": ((404, error("No such deployment", code="DeploymentNotFound"), {}), "does not know this model"),
    "a long wait": (DOWN, "asks to wait 60 min"),
    "an error with 200": (error("Insufficient credits", code=402), "HTTP 402: Insufficient credits"),
    "one of no kind": ((200, {"error": "Something broke"}, {"Retry-After": "0"}), "Something broke"),
    "Groq": ((400, error("The model has been retired", code="model_decommissioned"), {}), "does not know"),
    "a page": (b"<html>Sign in</html>", "not a chat completion"),
}


@pytest.mark.parametrize(("fault", "says"), LASTING.values(), ids=LASTING)
def test_a_providers_fault_ends_the_job_and_the_rest_is_resumed(api, register, fault, says):
    api.create(cases(*"abc"))
    broken = {"b"}
    stub = register("openai", lambda seen: fault if asked(seen) in broken else completion("{}"))
    job = run(api, checks=["json"])
    assert (job["status"], job["done"]) == ("failed", 1) and says in job["error"]
    assert [api.run("r")[key] for key in ("agent_errors", "missing_cases", "status")] == [0, 2, "failed"]
    broken.clear()
    job = resumed(api, job)
    assert (job["status"], job["done"], job["error"]) == ("completed", 3, None)
    assert (api.run("r")["status"], api.run("r")["passes"]) == ("completed", 3)
    assert list(map(asked, stub.seen)).count("a") == 1


@pytest.mark.parametrize("count", [2, 20])
def test_a_failure_in_unknown_words_is_the_agents_only_if_other_calls_work(api, register, count):
    api.create(cases(*map(str, range(count))))
    working = set()
    stub = register("openai", lambda s: completion("Hi") if asked(s) in working else (400, b"Nope", {}))
    job = run(api)
    assert "has worked. HTTP 400: Nope" in job["error"]
    assert (api.trials("r"), len(stub.seen)) == ([], min(count, 5))
    working.add("1")
    assert (resumed(api, job)["done"], api.run("r")["agent_errors"]) == (count, count - 1)


def test_a_provider_that_never_answers_is_no_crash(api, register):
    api.create(cases("a"))
    register("openai", lambda _: time.sleep(3))
    assert "Timed out" in run(api, timeout=1)["error"] and api.trials("r") == []


@pytest.mark.parametrize("status", [200, 500])
def test_an_option_that_is_refused_like_a_crash_is_dropped_too(api, register, status):
    fault = status, error("response_format type must be one of text or json_object"), {}
    answered(api, a="good")
    stub = register("openai", lambda seen: fault if "response_format" in seen.body else by_words(seen))
    assert (judged(api)["status"], stub.seen[-1].body["temperature"]) == ("completed", 0)


def test_an_outage_is_waited_out_and_is_not_the_agents_time(api, register):
    api.create(cases("a"))
    late = completion("Half")
    late["choices"][0] |= {"finish_reason": "error", "error": {"code": 502, "message": "Upstream died"}}
    faults = [
        None,
        (529, error("Overloaded"), SOON),
        (200, error("Slow down", type="rate_limit_error"), SOON),
    ]
    faults += [(200, late, SOON), (200, ending("insufficient_system_resource", ""), SOON)]
    began = time.monotonic()
    register("openai", lambda _: faults.pop(0) if faults else completion("Hi") | {"error": None})
    assert run(api)["status"] == "completed"
    [trial] = api.trials("r")
    assert (trial["output"], trial["agent_error"]) == ("Hi", None)
    assert trial["latency_ms"] < (time.monotonic() - began - 2) * 1000


def test_a_rate_limit_gets_fewer_calls_at_once_and_shows_on_the_job(api, register):
    api.create(cases(*map(str, range(8))))
    release, together = threading.Event(), threading.Barrier(8)
    held, is_limited = [], [True]

    def answer(seen):
        if len(stub.seen) <= 8:
            together.wait(60)
        if is_limited:
            return 429, error("Rate limit reached"), {}
        held.append(seen)
        return release.wait(60) and completion("Hi")

    stub = register("openai", answer)
    job = api.start(endpoint="openai", model="tiny", max_concurrency=8)
    waiting = until(lambda: "1 call at once" in (said := api.job(job)["waiting"] or "") and said)
    assert "HTTP 429: Rate limit reached" in waiting and "another 5 min" in waiting
    is_limited.clear()
    until(lambda: held)
    time.sleep(0.5)
    assert len(held) == 1
    release.set()
    assert [api.ended(job)[key] for key in ("status", "done", "waiting")] == ["completed", 8, None]
    assert api.run("r")["agent_errors"] == 0


def test_patience_ends_and_a_restarted_server_waits_for_its_endpoint(own_server):
    server, is_down = own_server, [True]
    server.env["EVALSHELF_PROVIDER_PATIENCE"] = "1s"
    with (
        Stub(lambda _: (500, b"Boom", {}) if is_down else completion("Hi")) as stub,
        server,
        server.api() as api,
    ):
        for name, kind in (("openai", "openai"), ("bot", "http")):
            server.manage("endpoint", "add", name, "--kind", kind, "--url", stub.url)
        api.create(cases("a"))
        job = run(api)
        assert "HTTP 500: Boom (Still so after 1 s.)" in job["error"] and api.trials("r") == []
    server.flags, server.env["EVALSHELF_PROVIDER_PATIENCE"] = ["--no-worker"], ""
    with server, server.api() as api:
        ok(api.post(job["_links"]["resume"]["href"]), 202)
        jobs = [job, api.start(run_name="of-bot")]
        with server.worker():
            until(lambda: all("connection" in (api.job(job)["waiting"] or "") for job in jobs))
            with Stub(lambda _: completion("Hi") | {"output": "Hi"}, stub.server_port):
                assert [api.ended(job)["status"] for job in jobs] == ["completed"] * 2
        assert [api.trials(run_id)[0]["output"] for run_id in ("r", "of-bot")] == ["Hi"] * 2


def test_an_agents_crash_is_never_resumed_away(api, register):
    api.create(cases("crash", "locked", "fine"))
    faults = {"crash": (500, b"Boom", {"Retry-After": "0"}), "locked": (401, b"", {})}
    register("http", lambda seen: faults.get(seen.body["case_id"], {"output": "Hi"}))
    job = api.ended(api.start(max_concurrency=1))
    faults.clear()
    assert resumed(api, job)["status"] == "completed"
    assert [trial["agent_error"] for trial in api.trials("r")] == ["HTTP 500: Boom", None, None]


def test_an_approved_baseline_is_not_resumed_into(api, register):
    api.create(cases("a"))
    register("openai", lambda _: DOWN)
    job = run(api)
    for action in ("finish", "baseline"):
        ok(api.post(run_path("r", action)))
    refused(api.post(job["_links"]["resume"]["href"]), 409)


@pytest.mark.both_databases
def test_reasoning_is_kept_apart_and_an_answer_that_was_stopped_says_so(api, register):
    answers = {
        "block": completion('<think>Paris? No.</think> {"city": "Lyon"}'),
        "field": completion("Lyon", reasoning_content="Paris? No."),
        "cut": ending("length", "Paris is the"),
        "empty": ending("length", ""),
        "filtered": ending("content_filter", None),
        "musing": ending("length", "<think>Paris, or"),
        "refused": (400, error("Too long", code="context_length_exceeded"), {}),
    }
    api.create(cases(*answers, reference="Paris"))
    stub = register("openai", lambda s: by_words(s) if "temperature" in s.body else answers[asked(s)])
    assert run(api, checks=["contains", "json"])["input_tokens"] == 60
    found = {trial["case_id"]: trial for trial in api.trials("r")}
    assert [found["block"][key] for key in ("output", "reasoning")] == ['{"city": "Lyon"}', "Paris? No."]
    assert [score["passed"] for score in found["block"]["scores"]] == [False, True]
    assert (found["field"]["reasoning"], found["musing"]["reasoning"]) == ("Paris? No.", "Paris, or")
    assert [case_id for case_id, trial in found.items() if trial["cut_off"]] == ["cut"]
    crashes = {case_id: trial["agent_error"] for case_id, trial in found.items() if trial["agent_error"]}
    assert [said.split()[-1] for said in crashes.values()] == [
        "length).",
        "content_filter).",
        "length).",
        "long",
    ]
    judged(api)
    assert {judged_case(seen)["output"] for seen in stub.seen[7:]} == {
        '{"city": "Lyon"}',
        "Lyon",
        "Paris is the",
    }
    api.record("r", [{"case_id": "cut", "output": "Paris"}], version="tiny")
    assert not api.trials("r", case_id="cut")[0]["cut_off"]


def test_a_judge_that_was_stopped_gives_an_evaluator_error_with_the_reason(api, register):
    answers = {
        "empty": ending("content_filter", ""),
        "half": ending("length", '{"reasoning": "It'),
        "musing": ending("length", '<think>Perhaps {"score": 0}'),
        "whole": completion('<think>Perhaps {"score": 0}</think>{"score": 1}'),
    }
    answered(api, **{name: f"<think>Hm</think>{name}" for name in answers})
    register("openai", lambda seen: answers[judged_case(seen)["output"]])
    judged(api)
    assert figures(api) == [1, 1, 0, 3]
    errors = [trial["scores"][0]["error"].split()[-1] for trial in api.trials("r", show="evaluator_errors")]
    assert errors == ["content_filter).", "length).", "length)."]


@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize(
    "refuses", [["temperature"], ["response_format"], ["temperature", "response_format"]]
)
def test_only_what_a_server_refuses_is_dropped(api, register, refuses, is_named):
    def answer(seen):
        for name in seen.body.keys() & refuses:
            return 400, error(f"Unsupported value: '{name}'" if is_named else "Bad request"), {}
        return by_words(seen)

    answered(api, a="good", b="good")
    stub = register("openai", answer)
    judged(api, max_concurrency=1)
    assert figures(api) == [1, 2, 0, 0]
    kept = {"model", "messages", "temperature", "response_format"} - set(refuses)
    assert [seen.body.keys() for seen in stub.seen[-2:]] == [kept, kept]
    assert len(stub.seen) == 3 or not is_named or len(refuses) == 2


@pytest.mark.both_databases
def test_azure(api, tenant):
    path = "/openai/deployments/mini/chat/completions?api-version=2024-10-21"

    def azure(seen):
        if (seen.headers["api-key"], seen.headers["Authorization"]) != ("stub-secret", None):
            return 401, error("Access denied due to invalid subscription key.", code="401"), {}
        return completion("Hi") if seen.path == path else (404, error("Resource not found", code="404"), {})

    def manage(*arguments):
        return tenant.server.manage("endpoint", *arguments, "--tenant", tenant.name)

    api.create(cases("a"))
    with Stub(azure) as stub:
        add = "add", "openai", "--kind", "openai", "--url", stub.url + path.replace("/chat/completions", "")
        assert manage(*add, "--key-header", "api-key").returncode == 2
        assert manage(*add, "--key-env", "STUB_KEY", "--key-header", "a b").returncode == 2
        manage(*add, "--key-env", "STUB_KEY", "--key-header", "api-key")
        assert "1 model: mini" in manage("test", "openai").stderr and len(stub.seen) == 1
        assert ok(api.get(f"{EVALS}/endpoints/openai/models"))["items"] == ["mini"]
        assert run(api)["status"] == "completed"
