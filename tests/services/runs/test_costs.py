import csv
import io

import pytest

from evalshelf.contracts.costs import ModelPrice
from evalshelf.services.common import prices
from tests.support import otlp
from tests.support.api import EVALS, cases, ok, run_path, scores
from tests.support.stub import completion

# gpt-4o is $2.50 for a million tokens in, half of that if they are cached, and $10 out.
USED = {"model": "gpt-4o", "input_tokens": 1000, "output_tokens": 100}
USAGE = "model", "input_tokens", "output_tokens", "cost_usd", "cost_partial"


def usage(record):
    return [record[key] for key in USAGE]


def call(trace, number, tokens=(1000, 100), model="gpt-4o", parent=1, **more):
    counts = dict(zip(("input_tokens", "output_tokens"), tokens, strict=False)) | more
    named = {"gen_ai.operation.name": "chat", "gen_ai.request.model": model}
    return otlp.span(trace, number, named | {f"gen_ai.usage.{key}": n for key, n in counts.items()}, parent)


@pytest.mark.both_databases
def test_a_runs_cost_follows_its_trials(api):
    rows = [row | USED for row in scores(a=1, b=1) + scores("tone", a=1)]
    assert usage(api.record("r", rows)) == ["gpt-4o", 2000, 200, 0.007, False]
    run = api.record("r", scores(c=1))
    assert (run["cost_usd"], run["cost_partial"]) == (0.007, True) and "for 1 trial" in run["cost_note"]
    api.record(
        "r", [{"case_id": "c", "cost_usd": 0.1}, {"case_id": "a", "cached_tokens": 400, "input_tokens": 1000}]
    )
    api.record("r", [scores(b=[1, 0])[1] | USED | {"rerun": True}])
    assert [trial["cost_usd"] for trial in api.trials("r")] == [0.003, 0.0035, 0.0035, 0.1]
    assert usage(ok(api.get(f"{EVALS}/runs"))["results"][0]) == ["gpt-4o", 3000, 300, 0.11, False]
    # A change of scale counts the run afresh.
    ok(api.post(f"{EVALS}/score-configs", json={"name": "correct", "pass_threshold": 0.9}), 201)
    assert api.run("r")["cost_usd"] == 0.11
    exported = api.get(run_path("r", "export")).text
    assert next(csv.DictReader(io.StringIO(exported)))["cost_usd"] == "0.003"
    assert usage(api.record("again", exported, media_type="text/csv")) == usage(api.run("r"))
    assert usage(api.record("bare", scores(a=1))) == [None, None, None, None, False]


@pytest.mark.both_databases
def test_an_admins_price_holds_for_the_past_and_for_that_tenant_alone(api, tenant, server):
    rows = [scores(a=1)[0] | USED | {"model": "Ours"}]
    assert api.record("r", rows)["cost_note"] == "No price is known for Ours."
    api.spans(otlp.agent(1), call(1, 2, model="ours"))
    tenant.as_admin(prices.put, ModelPrice(model="OURS ", input_usd=1, output_usd=10))
    priced = api.run("r"), api.trials("r")[0], api.trace(otlp.trace_id(1))
    assert [one["cost_usd"] for one in priced] == [0.002] * 3
    assert [price["model"] for price in ok(api.get(f"{EVALS}/prices"))["items"]] == ["ours"]
    other = type(tenant)(server)
    assert other.api().record("r", rows)["cost_usd"] is None
    other.close()
    tenant.as_admin(prices.remove, "ours")
    assert api.run("r")["cost_usd"] is None


@pytest.mark.both_databases
def test_a_trace_gives_its_cost_to_its_session_and_its_trial(api):
    session, total = {"gen_ai.conversation.id": "s"}, {"gen_ai.usage.input_tokens": 2000}
    api.record("r", [scores(a=1)[0] | {"trace_id": otlp.trace_id(1)}])
    api.spans(otlp.agent(1, values=session | total), call(1, 2, **{"cache_read.input_tokens": 400}))
    api.spans(call(1, 3, model="ours", cost=0.01))
    for priced in (api.trace(otlp.trace_id(1)), api.trials("r")[0], api.run("r")):
        assert usage(priced)[1:] == [2000, 200, 0.013, False]
    api.spans(otlp.agent(2, values=session), call(2, 2), call(2, 3, tokens=()))
    assert usage(api.trace(otlp.trace_id(2)))[1:] == [1000, 100, 0.0035, True]
    whole = ok(api.get("/api/v1/traces/session", params={"id": "s", "limit": 1}))
    assert usage(whole)[1:] == [3000, 300, 0.0165, True]
    # What the harness reports stands.
    assert usage(api.record("r", [{"case_id": "a", "cost_usd": 0.5}]))[1:] == [2000, 200, 0.5, False]


def test_a_call_without_its_output_tokens_is_partial_unless_it_is_an_embedding(api):
    embedded = {"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "text-embedding-3-small"}
    api.spans(otlp.agent(1), call(1, 2, tokens=(1000,)))
    api.spans(otlp.agent(2), otlp.span(2, 2, embedded | {"gen_ai.usage.input_tokens": 1000}, 1))
    assert [usage(api.trace(otlp.trace_id(n)))[3:] for n in (1, 2)] == [[0.0025, True], [0.00002, False]]
    api.record("r", [scores(a=1)[0] | {"usage": [USED, USED | {"model": "ours"}]}])
    assert (
        api.record("again", api.get(run_path("r", "export")).text, media_type="text/csv")["cost_usd"] is None
    )


def test_anthropics_columns_count_cached_tokens_beside_the_input(api):
    row = scores(a=1)[0] | USED | {"cache_read_input_tokens": 400}
    assert usage(api.record("r", [row]))[1:] == [1400, 100, 0.004, False]


def test_wrappers_that_repeat_a_call_do_not_add_to_its_cost(api):
    api.spans(otlp.agent(1), call(1, 2), call(1, 3, parent=2), call(1, 4, tokens=()), call(1, 5, parent=4))
    only_total = {"gen_ai.usage.input_tokens": 1000, "gen_ai.usage.output_tokens": 100}
    api.spans(otlp.agent(2, values=only_total), call(2, 2, tokens=()))
    assert [usage(api.trace(otlp.trace_id(n)))[3:] for n in (1, 2)] == [[0.007, False], [0.0035, False]]


@pytest.mark.both_databases
def test_a_job_costs_its_agent_and_its_judges_and_a_run_only_its_agent(api, register):
    api.create([*cases("a"), {"id": "b", "input": "Hi", "follow_ups": ["And?"]}])
    used = {"prompt_tokens": 1000, "completion_tokens": 100}
    register("openai", lambda _: completion('{"score": 1}') | {"model": "gpt-4o-2024-08-06", "usage": used})
    register("http", lambda seen: {"output": "Hi", "cost_usd": 0.25, "input_tokens": "many"})
    rubric = {"name": "ok", "criteria": "Kind", "llm_name": "judge"}
    ok(api.post(f"{EVALS}/rubrics", json=rubric))
    job = api.ended(api.start(endpoint="openai", model="deployment", judges=["ok"]))
    assert usage(api.run("r")) == ["gpt-4o-2024-08-06", 3000, 300, 0.0105, False]
    assert (job["cost_usd"], job["input_tokens"]) == (0.0175, 5000)
    assert api.ended(api.start(run_name="h"))["cost_usd"] == api.run("h")["cost_usd"] == 0.75
    assert ok(api.judge("h", "try"))["cost_usd"] == api.ended(ok(api.judge("h"), 202))["cost_usd"] == 0.007
    assert api.run("h")["cost_usd"] == 0.75


def test_a_model_server_that_counts_nothing_has_no_known_cost(api, register):
    api.create(cases("a"))
    register("openai", lambda _: completion("Hi") | {"usage": {"prompt_tokens": 0, "completion_tokens": 0}})
    assert api.ended(api.start(endpoint="openai", model="gpt-4o"))["cost_usd"] is None
    assert usage(api.trials("r")[0]) == ["gpt-4o", None, None, None, False]


@pytest.mark.both_databases
def test_compare_gives_the_cost_and_latency_of_the_paired_cases(api):
    def rows(count, dollars):
        given = scores(**{f"c{n}": 1 for n in range(count)})
        return [row | {"latency_ms": 10 * (n + 1), "cost_usd": dollars} for n, row in enumerate(given)]

    api.record("a", rows(20, 0.01))
    api.record("b", [*rows(25, 0.03)[1:], *scores(c0=1)])
    before, after = (api.compare()[f"{side}_cost"] for side in ("baseline", "candidate"))
    assert [before[key] for key in ("mean_cost_usd", "p50_latency_ms", "p95_latency_ms", "partial")] == [
        0.01,
        100,
        190,
        [],
    ]
    assert (after["mean_cost_usd"], after["p95_latency_ms"], after["mean_tokens"]) == (0.03, 200, None)
    assert after["partial"] == ["mean_cost_usd", "p50_latency_ms", "p95_latency_ms"]


def test_usage_as_people_write_it_in_a_table(api):
    text = (
        "Case ID;Name;Score;Model;Prompt Tokens;completion_tokens;Cost (USD)\n"
        "a;ok;1;gpt-4o;1.000;100;n/a\nb;ok;1;;;;$0,25\nc;ok;1;;;;€3\nc;tone;1;;5;;\nc;size;1;;6;;\n"
    )
    run = api.record("r", text, media_type="text/csv")
    assert [trial["cost_usd"] for trial in api.trials("r")] == [0.0035, 0.25, None]
    assert run["warnings"] == [
        "1 cell under Cost (USD) could not be read, such as '€3' on line 4.",
        "The rows of one trial differ under Prompt Tokens, and only the last one counts.",
    ]
    misspelt = api.send_results("x", "case_id,verdcit,cost\na,splendid,2\n", media_type="text/csv")
    assert "No column holds a result" in ok(misspelt, 400)["error"]
