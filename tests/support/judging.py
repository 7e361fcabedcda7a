"""A judge for tests: it passes an output if its rubric holds that output as a word."""

import json

from tests.support.api import EVALS, cases, ok
from tests.support.stub import completion, judged_case

# A provider that asks for longer than any job waits.
DOWN = 503, {"error": {"message": "Back in an hour"}}, {"Retry-After": "3600"}
NO_CREDIT = 402, {"error": {"message": "Insufficient credits", "code": 402}}, {}


def rubric_of(seen):
    return seen.body["messages"][0]["content"].split("\n\n")[1]


def by_words(seen):
    if not seen.body:
        return {"object": "list", "data": [{"id": "tiny"}, {"id": "large"}]}
    output = judged_case(seen)["output"]
    is_listed = output in rubric_of(seen).split()
    reasoning = f"{output} is {'' if is_listed else 'not '}listed"
    return completion(json.dumps({"score": int(is_listed), "reasoning": reasoning}))


def answered(api, run_id="r", **outputs):
    """Makes the set `core` too, unless it is there."""
    if not ok(api.get("/api/v1/eval-sets"))["items"]:
        api.create(cases(*outputs))
    return api.record(run_id, [{"case_id": case_id, "output": said} for case_id, said in outputs.items()])


def judged(api, run_id="r", criteria="good", **fields):
    return api.ended(ok(api.judge(run_id, criteria=criteria, **fields), 202))


def save(api, criteria="good", name="ok", **fields):
    return ok(api.post(f"{EVALS}/rubrics", json={"name": name, "criteria": criteria} | fields))


def versions(api, name="ok"):
    return ok(api.get(f"{EVALS}/rubrics/versions", params={"name": name}))["items"]


def figures(api, run_id="r", name="ok"):
    """The version that they are by, passes, failures and errors."""
    [summary] = [evaluator for evaluator in api.run(run_id)["evaluators"] if evaluator["name"] == name]
    return [summary[key] for key in ("judge_version", "passes", "failures", "errors")]
