import threading

from playwright.sync_api import expect

from e2e.steps import button, confirm, field, fill, follow, navigating, open_dialog, pick, stat, submit
from tests.support.api import EVALS, cases, ok, run_path
from tests.support.judging import DOWN, answered, by_words, figures, judged, save, versions
from tests.support.stub import completion


def test_a_rubric_is_tested_reworded_and_saved(page, api, register):
    answered(api, a="good", b="fair", c="poor")
    for case_id, value in (("a", 1), ("b", 1), ("c", 0)):
        ok(api.score(run_id="r", case_id=case_id, value=value, comment=f"My view of {case_id}"), 201)
    release = threading.Event()
    register("openai", lambda seen: (not seen.body or release.wait(60)) and by_words(seen))
    save(api, "good fair poor")
    follow(page, "Evaluators")
    follow(page, "ok")
    expect(page.locator("#models option")).to_have_count(2)
    button(page, "Test against people's scores").click()
    expect(page.get_by_role("alert")).to_contain_text("name the model")

    fill(page, llm_name="tiny")
    submit(page, page, "Test against people's scores")
    fill(page, criteria="good fair")
    release.set()
    expect(stat(page, "Agreement")).to_contain_text("66.7%")
    expect(page.get_by_label("Test", exact=True)).to_contain_text("The judge passes everything")
    expect(page.get_by_label("Disagreements").locator("tbody td")).to_contain_text(
        ["poor", "My view of c", "poor is listed"]
    )
    expect(field(page, "criteria")).to_have_value("good fair")

    submit(page, page, "Test against people's scores")
    expect(page.get_by_label("Versions").locator("tbody tr")).to_contain_text(
        ["100% of 3", "66.7% of 3", "not tested"]
    )
    button(page, "Save rubric").click()
    button(page.locator("#confirm"), "Cancel").click()
    assert [one["saved"] for one in versions(api)] == [False, False, True]
    confirm(page, page, "Save rubric", "as version 3")
    button(page, "Edit from this").last.click()
    expect(field(page, "criteria")).to_have_value("good fair poor")


def test_a_starter_is_saved_and_the_judge_dialog_asks_for_a_model_and_before_saving_over(page, api, register):
    answered(api, a="good")
    register("openai", by_words)
    follow(page, "Evaluators")
    dialog = open_dialog(page, "New rubric…")
    button(dialog, "Tone").click()
    submit(page, dialog, "Save rubric", "as version 1")
    assert versions(api, "Tone")[0]["criteria"].startswith("The output is polite")

    page.goto("/evals/runs/r")
    dialog = open_dialog(page, "Judge…")
    fill(dialog, score_name="tone", criteria="good")
    button(dialog, "Start judge").click()
    expect(field(dialog, "llm_name")).to_be_focused()
    fill(dialog, llm_name="tiny")
    confirm(page, dialog, "Start judge", "Started the judge")
    expect(page.get_by_text("judge version 2")).to_be_visible()


def test_one_button_judges_the_other_run_alike(page, api, register):
    register("openai", by_words)
    for run_id, criteria in (("a", "good"), ("b", "stricter")):
        answered(api, run_id, x="good", y="good")
        judged(api, run_id, criteria)
    ok(api.post(run_path("a", "baseline")))
    follow(page, "Compare")
    expect(page.get_by_label("Verdict")).to_contain_text("not scored by the same judge")
    button(page, "Judge the baseline with version 2").click()
    expect(page.get_by_label("Verdict")).to_contain_text("Same: none of 2")
    assert figures(api, "a") == [1, 2, 0, 0]


def test_a_run_with_a_judge_shows_its_wait_and_is_resumed(page, api, register):
    api.create(cases("a"))
    faults = [(429, {"error": {"message": "Slow down"}}, {"Retry-After": "1"})]

    def answer(seen):
        is_run = seen.body and "temperature" not in seen.body
        return by_words(seen) if not is_run else faults[0] if faults else completion("<think>Hm</think>good")

    register("openai", answer)
    save(api)
    page.goto("/evals/sets/core")
    dialog = open_dialog(page, "Run…")
    expect(dialog).to_contain_text("It serves large, tiny")
    fill(dialog, model="tiny")
    dialog.get_by_label("ok · gpt-4o-mini").check()
    submit(page, dialog, "Start run")
    expect(page.get_by_label("Jobs")).to_contain_text("Slow down. Waiting")
    faults[0] = DOWN
    expect(page.get_by_label("Jobs")).to_contain_text("Back in an hour")
    faults.clear()
    page.wait_for_load_state()
    button(page, "Resume").click()
    expect(stat(page, "Pass rate")).to_contain_text("100%")
    page.locator(".trial > summary").click()
    page.get_by_text("Reasoning, which is not scored").click()
    expect(page.get_by_text("Hm", exact=True)).to_be_visible()


def test_review_shows_the_rubric_and_a_second_reviewer_starts_afresh(sign_in, api):
    answered(api, a="good", b="poor")
    save(api, "Is it kind?")
    ok(api.score(run_id="r", case_id="a", comment="The first view"), 201)
    page = sign_in("member")
    page.goto("/evals/runs/r/review?name=Review&case_id=a")
    pick(page, "Score to give", "ok")
    expect(page.get_by_label("Your score")).to_contain_text("Is it kind?")
    expect(page.get_by_label("Score to give")).to_be_focused()
    navigating(page, lambda: page.keyboard.press("f"))
    [score] = ok(api.get(f"{EVALS}/scores"))["results"]
    assert (score["value"], score["comment"]) == (0, None)


def test_classify_offers_the_runs_own_definitions_which_can_be_mended(page, api):
    api.create(cases("a", tags=["done"]))
    api.record("r", [{"case_id": "a", "output": {"done": True}}])
    config = {"prediction": {"field": "done"}, "groundTruth": {"tag": "typo"}}
    for agent in ("another", "support-triage"):
        ok(api.post(f"{EVALS}/definitions", json={"agent": agent, "name": "closing", "config": config}), 201)
    page.goto("/evals/runs/r")
    dialog = open_dialog(page, "Classify…")
    expect(field(dialog, "eval_id").locator("option")).to_have_text(["closing · support-triage"])
    expect(dialog).to_contain_text("No case has the tag 'typo'")

    page.goto("/evals/classification")
    confirm(page, page.locator("tr", has_text="another"), "Delete", "Deleted")
    dialog = open_dialog(page, "Edit…")
    fill(dialog, tag="done")
    submit(page, dialog, "Save definition", "Changed closing")
    submit(page, open_dialog(page, "Classify a run…"), "Classify")
    expect(stat(page, "F1")).to_have_text("1")
