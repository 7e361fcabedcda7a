"""Other tools' files. Their headline figures are checked through the server, in test_uploads.py."""

import io
import json
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalshelf.contracts import limits
from evalshelf.contracts.errors import BadData, TooLarge
from evalshelf.formats.results.reader import read_result_file
from tests.formats.test_any_bytes import VALUES, places
from tests.support.data import RESULTS


def read(name, edit=None):
    data = (RESULTS / name).read_bytes()
    if edit:
        edit(document := json.loads(data))
        data = json.dumps(document).encode()
    # The name says nothing of the tool.
    return read_result_file(data, "results")


def by_input(run):
    """Each input's first trial, and what each evaluator found there."""
    results, _ = run.results()
    found = {}
    for key, trial in results.trials.items():
        scores = {score.name: score.finding for score in results.scores if score.trial == key}
        asked = run.cases[key.case_id].input
        found.setdefault(asked["question"] if isinstance(asked, dict) else str(asked), (trial, scores))
    return found


def test_promptfoo_version_2_has_a_run_for_each_provider_and_prompt():
    file = read("promptfoo/version-2.json")
    assert file.about.variants == [
        f"shop-{provider} / {prompt} {{{{question}}}}"
        for provider in "ab"
        for prompt in ("Answer:", "Be brief.")
    ]
    first, _, broken, _ = file.runs
    assert "returns" in first.cases and first.cases.keys() == broken.cases.keys()
    trial, scores = by_input(first)["How long to return?"]
    assert (trial.output, list(scores)) == ("You have 30 days.", ["Correct", "not-contains"])
    assert [(use.input_tokens, use.output_tokens, use.paid) for use in trial.usage] == [(20, 8, 300_000_000)]
    assert by_input(broken)["Sell gift cards?"][0].agent_error == "target: 500 backend down"


def test_assertions_of_one_name_pass_only_if_all_do_and_a_sets_own_verdict_stands():
    cases = by_input(read("promptfoo/sets.json").one("shop-b"))
    both = cases["How long to return?"][1]["Correct"]
    assert both == (0.5, "fail", 'Expected output to contain "30 days"', None)
    nested = cases["How long is the warranty?"][1]
    assert {name: found.label for name, found in nested.items()} == {
        **dict.fromkeys(["Facts", "Number", "Style"], "pass"),
        **dict.fromkeys(["tone", "brevity"]),
    }


def test_what_promptfoo_counts_as_a_failure_is_an_evaluators_error_if_that_broke():
    cases = by_input(read("promptfoo/sets.json").one("shop-a"))
    assert cases["Ship to Norway?"][1]["Custom"].error == "Custom function threw error: assert: crashed"
    assert cases["Take PayPal?"][1]["Polite"].error == "grader: 503 unavailable"
    run = read("promptfoo/faults.jsonl").one("shop-b")
    cases = by_input(run)
    trial, scores = cases["Take PayPal?"]
    assert (trial.agent_error, scores["llm-rubric"].error) == (None, "Error: grader: threw")
    assert cases["Take Visa?"][1]["llm-rubric"][:2] == (0.2, "fail")
    assert cases["Why did the app crash?"][0].agent_error == "Error: target: threw"
    # The same description and variables, with other assertions.
    assert [case.input for case in run.cases.values()].count("Ship abroad?") == 2


def test_a_repeated_promptfoo_test_is_a_further_trial():
    run = read("promptfoo/v1.json", lambda d: d["results"]["results"].extend(d["results"]["results"][:])).one(
        None
    )
    results, warnings = run.results()
    assert (len(run.cases), {key.number for key in results.trials}, warnings) == (8, {0, 1}, [])


def test_inspect_tells_a_scorers_exception_from_the_solvers():
    run = read("inspect/faults.json").one(None)
    results, _ = run.results()
    assert [key.case_id for key, trial in results.trials.items() if trial.agent_error] == ["6"]
    scores = {(s.trial.case_id, s.name): s.finding for s in results.scores}
    assert [key for key, found in scores.items() if found.error] == [
        ("5", name) for name in ("graded", "polite", "brevity")
    ]
    assert (scores["5", "includes"].label, scores["2", "graded"][:2]) == ("fail", (0.5, "fail"))
    assert "any_of" in run.cases["1"].reference
    assert run.cases["2"].input[-1] == {"role": "user", "content": "Where is order A17?"}
    trial = results.trials["2", 0]
    assert [(call.name, call.arguments) for call in trial.tools_called] == [
        ("order_status", {"order_id": "A17"})
    ]
    assert (trial.latency_ms, trial.usage[0].tokens) == (77, 56)


def test_the_tokens_of_inspects_graders_are_not_the_agents():
    def with_grader(log):
        usage = {"input_tokens": 15, "output_tokens": 6}
        log["samples"][1]["events"].append(
            {"event": "model", "model": "mockllm/model", "output": {"usage": usage}}
        )

    [use] = read("inspect/faults.json", with_grader).one(None).results()[0].trials["2", 0].usage
    assert (use.input_tokens, use.output_tokens) == (25, 10)


def test_a_cancelled_log_says_so_and_blames_no_agent():
    results, warnings = read("inspect/cancelled.json").one(None).results()
    assert not any(trial.agent_error for trial in results.trials.values())
    assert warnings == ["Inspect did not finish this log (its status is cancelled). It holds 2 cases of 6."]


def test_a_log_without_scores_says_so_and_one_without_samples_is_refused():
    unscored = read("inspect/v1.json", lambda log: [sample.pop("scores") for sample in log["samples"]])
    assert unscored.one(None).warnings == ["The file holds outputs, but no scores."]
    with pytest.raises(BadData, match="holds no results"):
        read("inspect/v1.json", lambda log: log.pop("samples")).checked()


def test_a_log_that_unpacks_past_the_limit_is_refused(monkeypatch):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", "{}")
        archive.writestr("samples/1.json", " " * 5000)
    for limit in ("LOG_BYTES", "BODY_BYTES"):
        with monkeypatch.context() as patched, pytest.raises(TooLarge, match="Inspect log is over the limit"):
            patched.setattr(limits, limit, 4000)
            read_result_file(buffer.getvalue(), "a.eval")


def test_deepeval_brings_its_verdicts_tools_time_and_cost():
    run = read("deepeval/faults.json").one(None)
    trial, scores = by_input(run)["Where is A17?"]
    assert scores["Verbosity"][:2] == (0.1, "pass")
    assert (trial.latency_ms, trial.usage[0].paid, trial.tools_called[0].arguments) == (
        1250,
        3 * 10**8,
        {"id": "A17"},
    )
    assert not any(case_id.startswith("test_case") for case_id in run.cases)
    [case] = read("deepeval/conversation.json").one(None).cases.values()
    assert (case.input, case.follow_ups) == ("I want a refund", ["A17"])


def test_pydantic_evals_repeats_are_trials_and_its_failures_are_told_apart():
    run = read("pydantic-evals/repeats.json").one(None)
    results, _ = run.results()
    assert (len(run.cases), len(results.trials)) == (5, 10)
    assert sum(trial.agent_error is not None for trial in results.trials.values()) == 2
    trial, scores = by_input(run)["How long is the warranty?"]
    assert scores["Grader"].error == "ValueError: evaluator: grader crashed"
    assert (scores["Contains"][:2], scores["tone"].label, trial.usage[0].tokens) == (
        (0.5, "fail"),
        "sure",
        28,
    )


def test_lm_evals_filters_are_evaluators_of_one_trial():
    results, _ = read("lm-eval/v2.jsonl").one(None).results()
    means = {
        name: sum(score.finding.score for score in results.scores if score.name == name) / 5
        for name in {score.name for score in results.scores}
    }
    assert means == {"exact_match,strict-match": 0.6, "exact_match,flexible-extract": 0.8}
    assert sorted(results.trials) == [(str(n), 0) for n in range(5)]


def test_lm_evals_choices_give_the_likeliest_and_figures_of_the_corpus_are_named():
    run = read("lm-eval/choices.jsonl").one(None)
    results, warnings = run.results()
    assert (results.trials["0", 0].output, run.cases["0"].reference) == ("no", "no")
    assert {score.name for score in results.scores} == {"acc,none"}
    assert warnings == ["Left out, since no single case has a score: f1, mcc."]


def test_a_ragas_conversation_is_known_by_what_the_user_asked():
    [(asked, (trial, _))] = by_input(read("ragas/conversation.jsonl").one(None)).items()
    assert (asked, trial.output, trial.tools_called[0].name) == (
        "Where is A17?",
        "It has shipped.",
        "order_status",
    )


def test_older_layouts_keep_their_metrics_apart():
    case = {"input": "Hi", "actualOutput": "Hey", "success": True}
    older = {"testCases": [case | {"metricsMetadata": [{"metric": "Kind", "score": 0.6, "success": False}]}]}
    [row] = read_result_file(json.dumps(older).encode(), "f").one(None).rows
    assert (row.name, row.label) == ("Kind", "fail")
    unnamed = [{"doc_id": 0, "doc": "Hi", "filtered_resps": [], "exact_match": n} for n in (0, 1)]
    rows = list(read_result_file(json.dumps(unnamed).encode(), "f").one(None).each_row())
    assert [(row.name, row.trial) for row in rows] == [(f"exact_match,filter-{n}", 0) for n in (1, 2)]


def test_half_an_emoji_in_a_tools_file_costs_no_result():
    run = read("deepeval/v1.json", lambda d: d["testCases"][0].update(actualOutput="Hi \ud83d")).one(None)
    assert run.rows[0].output == "Hi \ufffd" and "1 result held" in run.warnings[0]
    with pytest.raises(BadData, match="lone surrogate"):
        read("deepeval/v1.json", lambda d: d["testCases"][0].update(order="\ud83d"))


def _first_of_each(value):
    if isinstance(value, dict):
        return {key: _first_of_each(item) for key, item in value.items() if key not in ("config", "stats")}
    return [_first_of_each(item) for item in value[:1]] if isinstance(value, list) else value


@pytest.mark.parametrize(
    "name",
    [
        *("promptfoo/version-2.json", "promptfoo/v2.json", "inspect/faults.json", "lm-eval/choices.jsonl"),
        *("deepeval/faults.json", "deepeval/conversation.json", "pydantic-evals/v2.json"),
        "ragas/conversation.jsonl",
    ],
)
def test_any_value_anywhere_is_read_or_refused(name):
    text = (RESULTS / name).read_text()
    small = json.dumps(_first_of_each(json.loads(text.splitlines()[0] if name.endswith("l") else text)))

    @settings(max_examples=settings.default.max_examples * 3 // 5)
    @given(st.integers(0, len(list(places(json.loads(small)))) - 1), VALUES)
    def survives(at, value):
        holder, key = list(places(document := json.loads(small)))[at]
        holder[key] = value
        with suppress(BadData):
            assert read_result_file(json.dumps(document).encode(), "f").checked()[0].results()

    survives()
