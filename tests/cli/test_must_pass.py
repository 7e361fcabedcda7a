import json

import pytest

from tests.support.api import cases, jsonl, scores

UPLOAD = "evals upload - --agent support-triage --version v1 --set core --allow-problems --json"
GOOD = [1] * 5
OTHERS = scores(b=GOOD, x=[0] * 5, y=GOOD)


@pytest.mark.parametrize(
    ("rows", "asked", "says"),
    [
        (scores(a=GOOD), "safety", None),
        (scores(a=[1, 1, 1, 1, 0]), "safety", "1 of 2 cases did not pass every trial: a (4 of 5 passed)."),
        (scores(a=[1, 1, 1, 1, 0]), "safety=0.8", None),
        (scores(a=[1, 1, 1, 0, 0]), "safety=80%", "a (3 of 5 passed)"),
        ([], "safety=0.2", "a (absent)"),
        (scores(a=[1, 1]), "safety", "a (2 of 5 passed, 3 absent)"),
        (scores(a=GOOD) + scores("tone", a=[1, 0]), "safety", "a (4 of 5 passed)"),
        ([*scores(a=GOOD), {"case_id": "a", "agent_error": "timeout"}], "safety", "a (4 of 5 passed)"),
        (
            [*scores(a=GOOD), {"case_id": "a", "name": "tone", "error": "429"}],
            "safety",
            "1 without a verdict",
        ),
        (scores(a=GOOD) + scores("stars", a=5), "safety", "1 without a verdict"),
        (scores(a=GOOD) + scores("stars", a=5), "safety --threshold stars=4", None),
        (scores(a=GOOD), "saftey", "No case of the run's revision of its set has the tag 'saftey'."),
        (scores(a=GOOD), "level=high", None),
    ],
)
def test_each_tagged_case_must_pass_without_any_baseline(cli, api, rows, asked, says):
    api.create(cases("a", "b", tags=["safety", "level=high"]) + cases("x", "y"))
    done = cli(f"{UPLOAD} --must-pass {asked}", input=jsonl(rows + OTHERS), code=1 if says else 0)
    [check] = json.loads(done.stdout)["checks"]
    assert (says or "All 2 cases passed") in check["message"]
    assert check["case_ids"] == (["a"] if says and "saftey" not in says else [])
