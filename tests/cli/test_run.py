import json
import os
import signal
import subprocess

import pytest

from tests.support.api import cases, run_path
from tests.support.command import COMMAND, as_process
from tests.support.waiting import until

RUN = "evals run core --version v1 --run-id r --target"


def by_case(api):
    return {trial["case_id"]: trial for trial in api.trials("r")}


def said(trial):
    return {score["name"]: score["error"] or score["label"] or score["value"] for score in trial["scores"]}


@pytest.mark.parametrize(
    ("kind", "sleep"), [("def", "time.sleep(600)"), ("async def", "await asyncio.sleep(600)")]
)
def test_crashes_and_timeouts_are_agent_errors_and_the_run_goes_on(cli, api, tmp_path, kind, sleep):
    names = ["hangs", "raises", "exits", "odd", "huge", "fine"]
    api.create([{"id": name, "input": name, "reference": "fine"} for name in names])
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "bot.py").write_text(f"""
import asyncio, sys, time
{kind} answer(text):
    print("chatter")
    if text == "hangs": {sleep}
    if text == "raises": raise KeyError("order")
    if text == "exits": sys.exit(4)
    return {{"odd": {{"n": float("nan"), "t": "\\0", "o": {{1}}}}, "huge": "x" * 5_000_000}}.get(text, text)
""")
    done = cli(f"{RUN} app.bot:answer --check exact --timeout 3 --concurrency 1 --json", how=as_process)
    run = json.loads(done.stdout)["run"]
    assert (run["status"], run["agent_errors"], run["passes"], run["failures"]) == ("completed", 4, 1, 5)
    assert {name: trial["agent_error"] for name, trial in by_case(api).items()} == {
        "hangs": "Timed out after 3 s",
        "raises": "KeyError: 'order'",
        "exits": "SystemExit: 4",
        "huge": "The answer is larger than the limit of 4 MiB.",
        "odd": None,
        "fine": None,
    }


def test_own_checks_and_trials(cli, api, tmp_path):
    api.create([{"id": "a", "input": ["hi"], "reference": "r", "expected_tools": ["find"]}])
    (tmp_path / "bot.py").write_text("""
def answer(messages):
    messages.append("more")
    return {"output": len(messages), "tools_called": ["greet", "find"], "tokens": 3}
def truth(output, reference): return output == 2 and reference == "r"
async def graded(case, **rest): return {"score": 0.25, "explanation": case.id}
def asserts(output): assert output == 3
def broken(output): return 1 / 0
def silent(output): pass
""")
    checks = [f"--check bot:{name}" for name in ("truth", "graded", "asserts", "broken", "silent")]
    cli(f"{RUN} bot:answer --trials 3 --check tools --check tools:exact {' '.join(checks)}")
    assert [said(trial) for trial in api.trials("r")] == 3 * [
        {
            "truth": "pass",
            "graded": 0.25,
            "asserts": "fail",
            "broken": "ZeroDivisionError: division by zero",
            "silent": "None is not a score. Return True, False or a number.",
            "tools": "pass",
            "tools:exact": "fail",
        }
    ]


def test_trials_run_side_by_side(cli, api, tmp_path):
    api.create(cases(*"abcdefgh"))
    (tmp_path / "bot.py").write_text(
        "import threading\nall = threading.Barrier(8)\nanswer = lambda _: all.wait()"
    )
    cli(f"{RUN} bot.py:answer --concurrency 8 --timeout 20")
    assert sorted(trial["output"] for trial in api.trials("r")) == list(range(8))


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("nope:answer", "No module named 'nope'"),
        ("bot", "MODULE:FUNCTION"),
        ("bot:two", "one argument"),
        ("bot:answer --check exactly", "no check 'exactly'"),
        ("bot:answer --check bot:two", "A check can take: output"),
    ],
)
def test_mistakes_are_named_before_a_run_begins(cli, api, tmp_path, flags, says):
    api.create(cases("a"))
    (tmp_path / "bot.py").write_text("answer = lambda text: text\ntwo = lambda a, b: 1")
    assert says in cli(f"{RUN} {flags}", code=2).stderr
    assert api.get(run_path("r")).status_code == 404


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_resumes_on_its_own_revision(cli, api, tmp_path, stop):
    api.create(cases("a", "b", "c"))
    (tmp_path / "bot.py").write_text("""
import os, time
def answer(text):
    with open("calls", "a") as calls: calls.write(text[-1])
    if text[-1] == "c" and os.environ.get("HANG"): time.sleep(600)
    return text
""")
    command = [COMMAND, *RUN.split(), "bot:answer", "--concurrency", "1"]
    env, calls = os.environ | cli.env | {"HANG": "1"}, tmp_path / "calls"
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=env, cwd=tmp_path, **options) as process:
        until(lambda: calls.exists() and calls.read_text() == "abc")
        process.send_signal(stop)
        assert process.wait(60) == 130 and b"--run-id 'r'" in process.stderr.read()
    assert (list(by_case(api)), api.run("r")["status"]) == (["a", "b"], "in_progress")

    api.edit("c", input="Edited x")
    cli(f"{RUN} bot:answer")
    assert (calls.read_text(), api.run("r")["status"], api.run("r")["set_revision"]) == (
        "abcc",
        "completed",
        1,
    )
    assert "another run id" in cli(f"{RUN} bot:answer --version v2", code=3).stderr


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_traced_agent_links_each_trial_and_shows_its_tools(cli, api, tmp_path, kind):
    api.create([{"id": name, "input": name, "expected_tools": ["find"]} for name in ("find", "guess")])
    (tmp_path / "bot.py").write_text(f"""
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider, export
provider = TracerProvider()
provider.add_span_processor(export.BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
span = trace.get_tracer("bot").start_as_current_span
{kind} answer(text):
    with span("agent", attributes={{"gen_ai.operation.name": "invoke_agent"}}):
        with span("tool", attributes={{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": text}}):
            return "done"
""")
    exporter = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": cli.env["EVALSHELF_URL"],
        "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{api.key}",
    }
    cli(f"{RUN} bot:answer --check tools", env=cli.env | exporter, how=as_process)
    for name, label in (("find", "pass"), ("guess", "fail")):
        trial = by_case(api)[name]
        assert said(trial) == {"tools": label}
        assert trial["tools_called"] == api.trace(trial["trace_id"])["tools"] == [name]
        assert all(span["attributes"]["evalshelf.replay"] for span in api.trace(trial["trace_id"])["spans"])


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_streamed_answer_is_joined(cli, api, tmp_path, kind):
    names = ["fine", "breaks", "events", "endless"]
    api.create([{"id": name, "input": name, "reference": "It is fine"} for name in names])
    (tmp_path / "bot.py").write_text(f"""
{kind} answer(text):
    for piece in ("It ", None, "is "): yield piece
    if text == "breaks": raise ConnectionError("cut")
    while text == "endless": yield ""
    yield {{}} if text == "events" else text
""")
    cli(f"{RUN} bot:answer --check exact --timeout 1 --concurrency 1")
    assert {name: trial["agent_error"] or trial["output"] for name, trial in by_case(api).items()} == {
        "fine": "It is fine",
        "breaks": "ConnectionError: cut",
        "events": "TypeError: a target that streams must yield text, not dict",
        "endless": "Timed out after 1 s",
    }


def test_follow_ups_are_played_with_the_calls_of_each_turns_spans(cli, api, tmp_path):
    calls = [{"name": "look", "arguments": {"heard": heard}} for heard in (1, 3)]
    played = {"input": "Broken", "expected_calls": calls, "checks": [{"type": "number", "value": 3}]}
    api.create([played | {"id": last, "follow_ups": [last]} for last in ("Yes", "Crash")])
    (tmp_path / "bot.py").write_text("""
import json
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
trace.set_tracer_provider(TracerProvider())
span = trace.get_tracer("bot").start_as_current_span
def answer(chat):
    assert chat.pop()["content"] != "Crash"
    heard = len(chat) + 1
    with span("bot", attributes={"gen_ai.operation.name": "invoke_agent"}):
        called = {"gen_ai.tool.name": "look", "gen_ai.tool.call.arguments": json.dumps({"heard": heard})}
        with span("look", attributes=called):
            return f"Heard {heard}"
def own(chat, tool_calls, expected_calls):
    return len(chat) == 4 and tool_calls[1]["arguments"] == expected_calls[1]["arguments"]
""")
    cli(f"{RUN} bot:answer --check tools:exact --check case --check bot:own", how=as_process)
    done, crashed = by_case(api)["Yes"], by_case(api)["Crash"]
    assert [one["content"] for one in done["chat"]] == ["Broken", "Heard 1", "Yes", "Heard 3"]
    assert (done["output"], set(said(done).values()), len(done["scores"])) == ("Heard 3", {"pass"}, 3)
    assert (crashed["agent_error"], len(crashed["chat"]), crashed["output"]) == ("AssertionError", 3, None)


def test_a_targets_usage_is_kept_from_its_answer_or_its_spans(cli, api, tmp_path):
    api.create([{"id": name, "input": name} for name in ("said", "spans", "silent")])
    (tmp_path / "bot.py").write_text("""
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from pydantic import BaseModel
trace.set_tracer_provider(TracerProvider())
class Usage(BaseModel):
    prompt_tokens: int = 2000
    completion_tokens: int = 0
def answer(text):
    if text == "said":
        return {"output": "Hi", "model": "gpt-4o", "usage": Usage()}
    used = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 1000}
    for model in ("gpt-4o", "gpt-4o-mini") if text == "spans" else ():
        trace.get_tracer("bot").start_span("chat", attributes=used | {"gen_ai.request.model": model}).end()
    return "Hi"
""")
    assert "The run cost at least $0.00765" in cli(f"{RUN} bot:answer", how=as_process).stdout
    costs = {case: trial["cost_usd"] for case, trial in by_case(api).items()}
    assert costs == {"said": 0.005, "spans": 0.00265, "silent": None}


def test_a_check_that_no_case_gives_anything_to_is_named(cli, api, tmp_path):
    api.create(cases("a", "b"))
    (tmp_path / "bot.py").write_text("answer = lambda text: text")
    assert "tools gave no verdict on 2 of 2 results" in cli(f"{RUN} bot:answer --check tools").stdout
