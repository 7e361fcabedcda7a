"""The states that no flow in e2e/ passes through."""

import html
import re

import pytest

from tests.support import otlp, showcase
from tests.support.api import EVALS, SETS, cases, ok, scores

PAIR = "baseline=x&candidate=y"
SAYS = {
    "/evals/sets?name=none": "No sets match",
    "/evals/sets/core?q=none": "No cases match",
    "/evals/runs?name=none": "No runs match",
    "/evals/runs/a?case_id=none": "No trials match",
    "/evals/jobs?status=failed": "No jobs match",
    "/evals/jobs?run_id=latest:bot": "Run on bot",
    "/traces?q=none": "No traces match",
    "/evals/compare?baseline=a": "Choose two runs",
    "/evals/runs": "+3 more",
    "/evals/runs/y": "Mark completed",
    "/evals/runs/outputs": "Question 0",
    "/evals/runs/x/review?name=stars&case_id=0": "How good",
    "/evals/runs/x/review?name=length&case_id=0": "Only members, editors and admins",
    "/evals/evaluators": "No pass or fail verdicts to draw",
    f"/evals/compare?{PAIR}": "lower is better",
    f"/evals/compare?{PAIR}&kind=improvement": "No cases match",
    f"/evals/compare/case?{PAIR}&case_id=0": "evaluator error",
    f"/evals/compare/case?{PAIR}&case_id=1": "As the baseline replayed it",
    f"/evals/compare/case?{PAIR}&case_id=2": "no trial of the case",
    f"/evals/compare/case?{PAIR}&case_id=stray": "No stored set holds this case",
    "/evals/sets/odd?tab=history&from=1&to=1": "No differences",
    "/evals/sets/odd?tab=history&from=2&to=3": "The order of the cases changed",
    "/evals/sets/odd?tab=history&from=3&to=4": "more removed",
    "/evals/sets/odd/case?id=0": "Results across runs",
    f"/traces/{otlp.trace_id(7)}": "The API returns them all",
}


def fill_odd(api):
    listed = [case | {"tags": [f"t{case['id']}"]} for case in cases(*map(str, range(300)))]
    api.create(listed, name="odd")
    for config in (
        {"name": "stars", "min_value": 1, "max_value": 5, "description": "How good"},
        {"name": "length", "min_value": 0, "max_value": 99, "higher_is_better": False},
    ):
        ok(api.post(f"{EVALS}/score-configs", json=config), 201)
    event = {"name": "retry", "attributes": otlp.attributes({"attempt": 2})}
    root = otlp.agent(7, values={"gen_ai.usage.input_tokens": 9}, events=[event])
    api.spans(root, *(otlp.tool(7, n, "look") for n in range(2, 1_100)))

    first = {"case_id": "0", "output": "Hi", "tools_called": ["look"] * 9, "trace_id": otlp.trace_id(7)}
    both = scores("length", stray=0, **dict.fromkeys(map(str, range(3, 30)), 0))
    both += [row for n in range(5) for row in scores(f"e{n}", **{"0": 1, "1": 1})]
    both += [{"case_id": "0", "name": "mood", "label": "calm"}]
    api.record("x", [first, *both, *scores("e0", **{"2": 1})], set="odd")
    api.edit("1", name="odd", input="Changed")
    broken = [first | {"tools_called": ["look"] * 10}, {"case_id": "0", "name": "e0", "error": "Timed out"}]
    api.record("y", [*both, *broken], set="odd", partial=True)
    api.record("outputs", [first], set="odd")
    for kept in (listed[::-1], listed[:1]):
        ok(api.put(f"{SETS}/odd", json={"agent": "other", "cases": kept}))


@pytest.mark.both_databases
def test_each_says_what_it_should(tenant, api):
    result, _ = showcase.fill(tenant, api)
    fill_odd(api)
    viewer = tenant.session("viewer")
    for path, words in (SAYS | {f"/evals/classification/{result}?cell=tn": "None."}).items():
        page = viewer.get(path)
        text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.text)).split())
        assert page.status_code == 200 and words in text, (path, text[:1500])
