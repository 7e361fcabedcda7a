import asyncio
import subprocess
import sys

import pytest

from evalshelf import AsyncClient, Case, Client, errors
from evalshelf.web.api.routes import GROUPS
from tests.support import otlp
from tests.support.api import cases, scores
from tests.support.stub import Stub


def test_every_endpoint_has_a_method():
    assert [
        endpoint.function.__name__
        for g in GROUPS.values()
        for endpoint in g
        if not hasattr(Client, endpoint.function.__name__)
    ] == []


def test_sets_and_cases(client, api, tmp_path):
    made = client.create_eval_set("core", "support-triage", [Case(id="a/b", input={"n": 2**63}), *cases("c")])
    assert made.cases[0].input == {"n": 2**63}
    assert client.append_eval_cases("core", cases("c", "d"), if_match=made.etag).added_ids == ["d"]
    with pytest.raises(errors.PreconditionFailed):
        client.replace_eval_set("core", "bot", [], if_match=made.etag)
    (tmp_path / "more.csv").write_text("id,q\ne,Hello\n")
    assert client.upload_eval_cases("core", tmp_path / "more.csv", mapping={"input": "q"}).added == 1
    client.change_eval_case("core", "a/b", reference="r")
    assert client.change_eval_cases("core", ["c", "d"], add_tags=["t"]).changed == 2
    client.delete_eval_case("core", "d")
    assert client.get_eval_case("core", "a/b").reference == "r"
    assert [case.id for case in client.get_eval_set("core", tag="t").cases] == ["c"]
    api.spans(otlp.agent(1))
    assert client.append_eval_cases_from_traces("core").added == 1
    [trace] = client.iter_traces()
    assert client.get_trace(trace.trace_id).answer == "Hi"
    assert client.list_eval_sets().items[0].case_count == 4
    assert client.delete_eval_set("core") is None


def test_runs(client):
    client.create_eval_set("core", "bot", cases("a"))
    for run_id, score in (("a/1", 1), ("b", 0.6)):
        client.upload_eval_results(scores(a=score), agent="bot", version="v", set="core", run_id=run_id)
    config = client.create_score_config("correct")
    client.change_score_config(config.id, pass_threshold=0.7)
    assert [config.pass_threshold for config in client.iter_score_configs()] == [0.7]
    assert client.compare_eval_case("a/1", "b", "a").comparison.kind == "regression"
    assert [outcome.result.failing for outcome in client.list_case_results("core", "a").items] == [1, 0]
    assert [point.pass_rate for point in client.list_evaluators().items[0].runs] == [1, 0]


def test_both_clients_page_through_everything(client, tenant):
    ids, key = [f"c{number}" for number in range(450, 0, -1)], tenant.key()
    client.create_eval_set("core", "bot", cases(*ids))

    async def awaited():
        async with AsyncClient(tenant.server.url, key) as awaiting:
            assert (await awaiting.get_eval_set("core")).case_count == 450
            with pytest.raises(errors.NotFound):
                await awaiting.get_eval_set("other")
            return [case.id async for case in awaiting.iter_eval_cases("core")]

    assert [case.id for case in client.iter_eval_cases("core")] == asyncio.run(awaited()) == ids


def test_errors_are_typed_and_name_the_field(client):
    with pytest.raises(errors.Invalid) as raised:
        client.create_eval_set("core", "bot", [{"id": "a", "input": float("nan")}])
    assert raised.value.details[0].field == "cases[0].input"
    client.create_eval_set("core", "bot")
    with pytest.raises(errors.Conflict):
        client.create_eval_set("core", "bot")


@pytest.mark.parametrize("fault", [(503, b"busy", {"Retry-After": "0"}), None])
@pytest.mark.parametrize(
    ("call", "sent"),
    [
        (lambda client: client.list_eval_sets(), 2),
        (lambda client: client.upload_eval_results(scores(a=1), agent="a", version="v", set="s"), 2),
        (lambda client: client.create_eval_set("core", "bot"), 1),
        (lambda client: client.append_eval_cases_from_traces("core"), 1),
        (lambda client: client.delete_eval_set("core"), 1),
    ],
)
def test_only_what_is_safe_is_sent_again(call, sent, fault):
    with (
        Stub(lambda _: fault) as stub,
        Client(stub.url, retries=1) as client,
        pytest.raises(errors.Unreachable),
    ):
        call(client)
    assert [seen.path for seen in stub.seen] == [stub.seen[0].path] * sent


def test_a_retry_succeeds_and_new_fields_are_ignored():
    answers = iter([(429, b"", {"Retry-After": "0"}), {"id": "a", "input": "x", "added_later": 1}])

    async def awaited(url):
        async with AsyncClient(url) as client:
            return await client.get_eval_case("core", "a")

    with Stub(lambda _: next(answers)) as stub:
        assert asyncio.run(awaited(stub.url)).input == "x"


def test_a_type_checker_sees_arguments_and_results(tmp_path):
    (tmp_path / "use.py").write_text("""
from evalshelf import AsyncClient, Client
count: int = Client().get_eval_set("core").case_count
async def main() -> list[str]:
    return [run.run_id async for run in AsyncClient().iter_eval_runs(set="core")]
Client().get_eval_set("core", revision="1")
AsyncClient().get_eval_set("core").case_count
""")
    command = [sys.executable, "-m", "mypy", tmp_path / "use.py"]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    assert [line.split(":")[1] for line in lines if ": error:" in line] == ["6", "7"]
