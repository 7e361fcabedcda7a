import pytest

from evalshelf.rules.scoring.names import respellings, spelling, suggests_less


@pytest.mark.parametrize(
    "name",
    [
        "toxicity",
        "HallucinationMetric",
        "gender-bias",
        "Error rate",
        "p95LatencyMs",
        "cost_usd",
        "WER",
        "response_time_s",
        "time_to_first_token",
        "token_count",
    ],
)
def test_names_that_suggest_less(name):
    assert suggests_less(name)


@pytest.mark.parametrize(
    "name",
    [
        "answer",
        "no_errors",
        "unbiased",
        "harmlessness",
        "non-toxic",
        "error_handling",
        "costume",
        "on_time",
        "token_f1",
        "tools",
    ],
)
def test_names_that_do_not(name):
    assert not suggests_less(name)


def test_the_exact_spelling_comes_first_and_then_the_oldest():
    known = ["Qualité", "QUALITÉ"]
    asked = ["QUALITÉ", "qualite\u0301", "ｑｕａｌｉｔé", "qualite"]
    assert [spelling(name, known) for name in asked] == ["QUALITÉ", "Qualité", "Qualité", "qualite"]


def test_two_spellings_side_by_side_stay_apart():
    assert respellings(["tone", "STRASSE", "tone"], ["Tone", "Straße"]) == {
        "tone": "Tone",
        "STRASSE": "Straße",
    }
    assert respellings(["tone", "Tone"], ["Tone"]) == respellings(["tone", "TONE"], ["Tone"]) == {}
