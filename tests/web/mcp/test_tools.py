"""The SDK's own client, against a real server."""

import asyncio
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

from tests.support import otlp
from tests.support.api import cases, ok, scores
from tests.support.judging import answered, by_words
from tests.support.mcp import CALLBACK, consent, rpc
from tests.support.planted import as_rows, trial


@asynccontextmanager
async def connected(tenant, mode="auto", **options):
    async with (
        httpx2.AsyncClient(trust_env=False, timeout=60, **options) as http,
        Client(streamable_http_client(f"{tenant.server.url}/mcp", http_client=http), mode=mode) as client,
    ):

        async def call(tool, fails=False, **arguments):
            result = await client.call_tool(tool, {"tenant": tenant.name, "dataset": "default"} | arguments)
            assert result.is_error == fails, result.content
            return result.content[0].text if fails else result.structured_content

        call.client = client
        yield call


def with_key(tenant, scenario, mode="auto"):
    headers = {"Authorization": f"Bearer {tenant.key()}"}

    async def run():
        async with connected(tenant, mode, headers=headers) as call:
            await scenario(call)

    asyncio.run(run())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_set_is_made_paged_changed_and_deleted(tenant, api, mode):
    tenant.dataset("staging")

    async def scenario(call):
        made = await call("create_eval_set", name="core", agent="bot", cases=cases(*range_of(250)))
        assert (made["case_count"], "cases" in made) == (250, False)
        first, rest = [await call("get_eval_set", name="core", offset=offset) for offset in (0, 200)]
        assert [first[key] for key in ("total_cases", "offset", "returned", "has_more")] == [
            250,
            0,
            200,
            True,
        ]
        assert (rest["returned"], rest["has_more"]) == (50, False)
        assert [case["id"] for case in first["cases"] + rest["cases"]] == range_of(250)
        assert "1000" in await call("get_eval_set", True, name="core", limit=1001)
        assert (await call("list_eval_sets", dataset="staging"))["items"] == []
        assert [listed["name"] for listed in (await call("list_eval_sets"))["items"]] == ["core"]

        await call("replace_eval_set", name="core", agent="bot", cases=[{"id": "a", "input": '{"text": 1}'}])
        appended = await call("append_eval_cases", name="core", cases=cases("a", "b"))
        assert (appended["added_ids"], appended["already_present_ids"]) == (["b"], ["a"])
        assert api.pull()["cases"][0]["input"] == '{"text": 1}'
        assert "cases[0].input: contains a NUL" in await call(
            "append_eval_cases", True, name="core", cases=[{"id": "n", "input": "\0"}]
        )
        await call("delete_eval_set", name="core")
        assert "no eval set" in await call("get_eval_set", True, name="core")

    with_key(tenant, scenario, mode)


def range_of(count):
    return [f"c{number}" for number in range(count)]


def test_traces_runs_and_regressions(tenant, api):
    api.create(cases("a", "b"))
    api.spans(otlp.agent(1, "Recent"), otlp.agent(2, "Old", age=30 * 86_400))

    async def scenario(call):
        for run_id, score in (("old", 1), ("new", 0)):
            target = {"agent": "support-triage", "version": run_id, "set": "core", "run_id": run_id}
            await call("upload_eval_results", results=scores(a=score, b=1), **target)
        listed = await call("list_eval_runs", set="core", limit=1)
        assert (listed["count"], listed["has_more"], listed["results"][0]["pass_rate"]) == (2, True, 0.5)
        compared = await call("compare_eval_runs", baseline="previous", candidate="new")
        assert (compared["counts"]["regression"], compared["cases"]["results"][0]["case_id"]) == (1, "a")
        await call("save_regressed_cases", baseline="old", candidate="new", name="broke")
        assert api.ids("broke") == ["a"]
        target |= {"set": "made", "run_id": "file", "create_set": True}
        recorded = await call("upload_eval_results", file="question,polite\nHi,yes\n", **target)
        assert (recorded["pass_rate"], api.pull("made")["cases"][0]["input"]) == (1, "Hi")
        assert (await call("append_eval_cases_from_traces", name="core"))["added"] == 1
        assert (await call("append_eval_cases_from_traces", name="core", **{"from": "now-60d"}))["added"] == 1

    with_key(tenant, scenario)


def test_a_rubric_is_tested_and_a_run_judged(tenant, api, register):
    answered(api, a="good")
    register("openai", by_words)
    ok(api.score(run_id="r", case_id="a"), 201)

    async def scenario(call):
        job = api.ended(await call("test_rubric", name="ok", criteria="good"))
        assert (await call("get_eval_job", job_id=job["id"]))["result"]["agreement"] == 1
        assert (await call("list_judge_versions", name="ok"))["items"][0]["test"]["count"] == 1
        assert (
            api.ended(await call("judge_eval_run", run_id="r", score_name="ok", judge_version=1))["done"] == 1
        )

    with_key(tenant, scenario)


def test_tools_carry_hints_and_need_a_dataset(tenant):
    async def scenario(call):
        tools = {tool.name: tool for tool in (await call.client.list_tools()).tools}
        assert all("dataset" in tool.input_schema["required"] for tool in tools.values())
        hints = {name: tool.annotations for name, tool in tools.items()}
        reading = {name for name, hint in hints.items() if hint.read_only_hint}
        assert reading == {name for name in tools if name.startswith(("list_", "get_", "compare_"))}
        assert hints["delete_eval_set"].destructive_hint and not hints["append_eval_cases"].destructive_hint
        assert "dataset: is required" in (await call.client.call_tool("list_eval_sets", {})).content[0].text

    with_key(tenant, scenario)


def test_a_large_set_and_another_host_name_work(api):
    api.headers["Host"] = "evals.example.com"
    large = [{"id": str(number), "input": "x" * 1000} for number in range(6000)]
    arguments = {"dataset": "default", "name": "big", "agent": "bot", "cases": large}
    result = rpc(api, "tools/call", name="create_eval_set", arguments=arguments).json()["result"]
    assert result["structuredContent"]["case_count"] == 6000
    api.headers["Origin"] = "https://elsewhere.example"
    assert rpc(api, "tools/list").status_code == 403


class Storage:
    tokens = info = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.info

    async def set_client_info(self, info):
        self.info = info


def test_the_oauth_flow_reads_refreshes_and_cannot_write(tenant, api):
    api.create(cases("a"))
    person, storage, answers = tenant.session("admin"), Storage(), []

    async def redirect(url):
        answers.append(consent(person, url))

    async def callback():
        return AuthorizationCodeResult(**answers[-1])

    metadata = OAuthClientMetadata(client_name="Editor", redirect_uris=[CALLBACK])
    auth = OAuthClientProvider(f"{tenant.server.url}/mcp", metadata, storage, redirect, callback)

    async def scenario():
        async with connected(tenant, auth=auth) as call:
            assert (await call("get_eval_set", name="core"))["total_cases"] == 1
            assert "read scopes only" in await call("delete_eval_set", True, name="core")
            first, auth.context.token_expiry_time = storage.tokens, 1
            await call("list_eval_sets")
            assert storage.tokens.refresh_token != first.refresh_token

    asyncio.run(scenario())
    assert len(answers) == 1
    assert storage.tokens.scope == "evals:read traces:read logs:read"


def test_a_failed_call_is_found_read_in_its_session_and_made_a_case(tenant, api):
    api.create()
    api.spans(*(otlp.agent(n, f"Turn {n}", values={"session.id": "s"}, age=90 - n) for n in (1, 2)))
    api.spans(otlp.tool(2, 2, "refund", arguments={"amount": 5}, status={"code": 2, "message": "Declined"}))

    async def scenario(call):
        [found] = (await call("list_traces", failed_tool="refund", **{"from": "now-1d"}))["results"]
        trace = await call("get_trace", trace_id=found["trace_id"])
        assert trace["tool_calls"][0]["error"] == "Declined" and "spans" not in trace
        assert (await call("list_session_turns", id=found["session_id"]))["results"][1] == trace
        wanted = {"trace_ids": [found["trace_id"]], "history": True, "expected_arguments": True}
        await call("append_eval_cases_from_traces", name="core", **wanted)
        row = {"case_id": "a", "tools_called": ["look", *trace["tool_calls"]]}
        await call("upload_eval_results", agent="bot", version="v", set="core", run_id="r", results=[row])
        await call("replace_eval_set", name="core", agent="bot", cases=cases(api.ids()[0]))

    with_key(tenant, scenario)
    assert len(api.pull(revision=2)["cases"][0]["input"]) == 3 and api.pull()["cases"][0]["expected_calls"]
    assert api.trials("r")[0]["tool_calls"][1]["arguments"] == {"amount": 5}


def test_a_coding_agent_goes_from_worse_to_the_case_that_shows_why(tenant, api):
    ids = range_of(20)
    api.create(cases(*ids))
    fine = {case: [trial(1, ["lookup"], output="Done")] * 2 for case in ids}
    api.record("a", as_rows(fine))
    api.record("b", as_rows(fine | {case: [trial(0, [], output=case)] * 2 for case in ids[:8]}))

    async def scenario(call):
        pair = {"baseline": "a", "candidate": "b"}
        [cause] = (await call("compare_eval_runs", **pair))["causes"]
        case = await call("compare_eval_case", case_id=cause["case_ids"][0], **pair)
        sides = [case[side]["telling_trial"] for side in pair]
        assert [(side["output"], side["tools_called"]) for side in sides] == [
            ("Done", ["lookup"]),
            (ids[0], []),
        ]
        assert case["candidate"]["other_trials"] == [
            {"trial": 1, "failed": True, "agent_error": None, "output": ids[0]}
        ]
        assert (await call("save_regressed_cases", cause=cause["id"], **pair))["case_count"] == 8
        found = await call("get_eval_matrix", runs=["a", "b"], show="differ")
        assert (found["runs"][1]["verdict"], found["cases"]["count"]) == ("worse", 8) and "_links" not in str(
            found
        )

    with_key(tenant, scenario)


def test_from_an_alert_to_cases(tenant, live, api):
    live.alarm()
    live.add()
    api.create([])

    async def scenario(call):
        [alert] = (await call("list_alerts", status="open"))["results"]
        shown = await call("get_alert", alert_id=alert["id"])
        assert (await call("append_eval_cases_from_traces", name="core", trace_ids=shown["trace_ids"]))[
            "added"
        ] == 31
        assert (await call("get_agent_health", agent=alert["agent"]))["alerts"] == [alert]
        assert (await call("list_monitors"))["results"][0]["name"] == "polite"

    with_key(tenant, scenario)
