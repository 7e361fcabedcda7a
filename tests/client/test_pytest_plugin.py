import os
import subprocess
import sys

import pytest

from tests.support.api import run_path
from tests.support.command import as_process

SUITE = """
import pytest

@pytest.fixture
def judge(eval_case):
    if eval_case.id == "fixture": raise RuntimeError("no judge")

@pytest.mark.evalshelf("core", trials=2)
def test_answer(eval_case, eval_trial, judge):
    if eval_case.id == "crash": raise TimeoutError("slow")
    if eval_case.id == "skip": pytest.skip("later")
    eval_trial.output = eval_case.input
    eval_trial.score("length", 0.75, "Short")
    assert eval_trial.output == "right"

@pytest.mark.evalshelf("core")
def test_other(eval_case):
    pass

def test_plain():
    pass
"""
# Plugins that only slow each start down.
UNUSED = [f"-pno:{name}" for name in ("schemathesis", "hypothesispytest", "faker", "anyio")]


def run_pytest(folder, suite, env, *flags):
    (folder / "test_agent.py").write_text(suite)
    command = [sys.executable, "-m", "pytest", "-q", *UNUSED, *flags]
    return subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True)


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_outcomes_become_one_run(tenant, api, tmp_path, flags):
    api.create([{"id": name, "input": name} for name in ("right", "wrong", "crash", "skip", "fixture")])
    done = run_pytest(tmp_path, SUITE, tenant.env(), "--evalshelf-run-id=r", "--evalshelf-version=v2", *flags)
    assert "4 failed, 8 passed, 2 skipped, 2 errors" in done.stdout and "/evals/runs/r" in done.stdout
    run = api.run("r")
    assert [run[key] for key in ("version", "status", "trials", "agent_errors")] == ["v2", "completed", 10, 2]
    figures = {
        evaluator["name"]: (evaluator["passes"], evaluator["failures"], evaluator["errors"])
        for evaluator in run["evaluators"]
    }
    assert figures == {"test_answer": (2, 4, 2), "length": (4, 2, 0), "test_other": (4, 2, 0)}
    assert api.trials("r", case_id="wrong")[0]["output"] == "wrong"


def test_recording_can_be_off_and_cannot_fail_in_silence(tenant, api, tmp_path):
    api.create([{"id": "right", "input": "right"}])
    env = tenant.env("evals:read")
    assert run_pytest(tmp_path, SUITE, env, "--evalshelf-no-record", "--evalshelf-run-id=r").returncode == 0
    assert api.get(run_path("r")).status_code == 404
    refused = run_pytest(tmp_path, SUITE, env)
    assert refused.returncode == 3 and "lacks the scope evals:write" in refused.stdout
    assert "Cannot pull the set nope" in run_pytest(tmp_path, SUITE.replace("core", "nope"), env).stdout


def test_a_project_that_does_not_use_it_loads_nothing(tmp_path):
    suite = """
import sys
def test_light():
    loaded = {name for name in sys.modules if name.startswith("evalshelf")}
    assert loaded == {"evalshelf", "evalshelf.client", "evalshelf.client.pytest_plugin"}
"""
    done = run_pytest(tmp_path, suite, {})
    assert done.returncode == 0 and "evalshelf" not in done.stdout


def test_no_test_replaces_the_score_of_another(tenant, api, tmp_path):
    api.create([{"id": "é-1", "input": "x"}])
    suite = """
import pytest
@pytest.mark.parametrize("config", [{"ok": False}, {"ok": True}])
@pytest.mark.evalshelf("core")
def test_same(config):
    assert config["ok"]
"""
    (tmp_path / "test_other.py").write_text(suite)
    run_pytest(tmp_path, suite, tenant.env(), "--evalshelf-run-id=r")
    assert {evaluator["name"]: evaluator["passes"] for evaluator in api.run("r")["evaluators"]} == {
        f"{module}test_same[config{passes}]": passes
        for module in ("", "test_other.py::")
        for passes in (0, 1)
    }


def test_tests_whose_names_differ_only_in_letter_case_keep_their_own_scores(tenant, api, tmp_path):
    api.create([{"id": "a", "input": "a"}])
    suite = """
import time, pytest

@pytest.mark.evalshelf("core")
@pytest.mark.parametrize("word", ["hi", "Hi"])
def test_greets(eval_case, word):
    time.sleep(0.5 * (word == "Hi"))
    assert word == "Hi"
"""
    run_pytest(tmp_path, suite, tenant.env(), "--evalshelf-run-id=r")
    passes = {evaluator["name"]: evaluator["passes"] for evaluator in api.run("r")["evaluators"]}
    assert passes == {"test_greets[Hi]": 1, "test_greets[hi]": 0}


def test_a_test_plays_a_case_and_applies_its_checks(api, tenant, tmp_path):
    played = {"input": "Hi", "follow_ups": ["Yes"]}
    api.create(
        [played | {"id": str(n), "expected_calls": [{"name": "say", "arguments": {"n": n}}]} for n in (3, 4)]
    )
    suite = """
import pytest

@pytest.mark.evalshelf("core")
def test_chat(eval_trial):
    def agent(chat):
        return {"output": "Ok", "tools_called": [{"name": "say", "arguments": {"n": len(chat)}}]}
    eval_trial.play(agent)
    eval_trial.check("tools")
"""
    done = run_pytest(tmp_path, suite, tenant.env(), "--evalshelf-run-id=r")
    assert "1 failed, 1 passed" in done.stdout and "say: n is 1, not 4" in done.stdout
    assert [(len(one["chat"]), one["tools_called"], one["agent_error"]) for one in api.trials("r")] == [
        (4, ["say", "say"], None)
    ] * 2


GATED = """
import os, pytest

@pytest.mark.evalshelf("core")
def test_answer(eval_case, eval_trial):
    is_broken = int(eval_case.id) < int(os.environ["BROKEN"])
    eval_trial.output, eval_trial.cost_usd = "Sorry" if is_broken else eval_case.id, 0.01
    assert not is_broken

def test_plain():
    assert not os.environ.get("PLAIN_FAILS")
"""


def test_the_gate_decides_and_the_summary_has_the_verdict(tenant, api, tmp_path):
    def session(broken, *flags, **more):
        done = run_pytest(tmp_path, GATED, tenant.env() | {"BROKEN": str(broken)} | more, "--tb=no", *flags)
        return done.returncode, done.stdout + done.stderr

    api.create([{"id": str(n), "input": "Hi"} for n in range(25)])
    against = "--evalshelf-compare-to=old"
    assert session(1, "--evalshelf-run-id=old", "--evalshelf-fail-if=cost_usd > 1")[0] == 1
    code, said = session(1, against)
    assert code == 0 and "core: Same" in said and "1 failed trial does not fail the session" in said
    assert session(1, against, PLAIN_FAILS="1")[0] == 1
    code, said = session(9, against, "-n2", "--evalshelf-markdown=r.md", "--evalshelf-junit=r.xml")
    assert code == 1 and "core: Worse: 8 cases" in said and '8 cases now answer "Sorry"' in said
    assert (tmp_path / "r.md").read_text().startswith("### ❌ Worse")
    assert (tmp_path / "r.xml").read_text().count('classname="core.case"') == 25
    code, said = session(0, "--evalshelf-fail-if=cost_usd > 0.2")
    assert code == 1 and "It is 0.25." in said
    assert session(0, "--evalshelf-compare-to=absent")[0] == 3
    assert session(0, against, "-ktest_plain")[0] == 1
    code, said = session(0, "--evalshelf-margin=10")
    assert code == 4 and "margin" in said


TRACED = """
import pytest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider, export
provider = TracerProvider()
provider.add_span_processor(export.BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
span = trace.get_tracer("bot").start_as_current_span
USED = {"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 1400}

@pytest.mark.evalshelf("core")
def test_answer(eval_case, eval_trial):
    with span("chat", attributes={"gen_ai.operation.name": "chat"} | USED): pass
    with span("tool", attributes={"gen_ai.tool.name": eval_case.input}): pass
    eval_trial.check("tools")

@pytest.mark.evalshelf("core")
def test_without_spans(eval_case):
    pass
"""


def test_each_trial_is_linked_to_its_trace(tenant, api, tmp_path):
    api.create([{"id": name, "input": name, "expected_tools": ["find"]} for name in ("find", "guess")])
    exporter = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": tenant.server.url,
        "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{api.key}",
    }
    done = run_pytest(tmp_path, TRACED, tenant.env() | exporter, "--evalshelf-run-id=r")
    assert "1 failed, 3 passed" in done.stdout
    for trial in api.trials("r"):
        assert trial["tools_called"] == api.trace(trial["trace_id"])["tools"] == [trial["case_id"]]
        assert (trial["cost_usd"], trial["agent_error"]) == (0.0035, None)


OWN_PROVIDERS = """
import functools, pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider, export

@functools.cache
def tracer(name):
    provider = TracerProvider()
    provider.add_span_processor(export.SimpleSpanProcessor(OTLPSpanExporter()))
    return provider.get_tracer(name)

tracer("early")

def answer(text):
    for name in ("early", "lazy"):
        tracer(name).start_span(name, attributes={"gen_ai.operation.name": "invoke_agent"}).end()
    return "Hi"

@pytest.mark.evalshelf("core")
def test_answer(eval_case):
    answer(eval_case.input)
"""


def test_spans_are_replays_even_from_a_provider_that_is_lazy_or_not_global(tenant, api, cli, tmp_path):
    api.create([{"id": "c1", "input": "Hello"}])
    env = tenant.env() | {
        "OTEL_EXPORTER_OTLP_ENDPOINT": tenant.server.url,
        "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{api.key}",
    }
    assert "1 passed" in run_pytest(tmp_path, OWN_PROVIDERS, env).stdout
    (tmp_path / "bot.py").write_text(OWN_PROVIDERS)
    cli("evals run core --version ci --target bot:answer", env=env, how=as_process)
    assert [trace["origin"] for trace in api.get("/api/v1/traces").json()["results"]] == ["replay"] * 4
