import csv
import json
import threading

from playwright.sync_api import expect

from e2e.steps import (
    button,
    choose_file,
    confirm,
    field,
    fill,
    follow,
    link,
    navigating,
    open_dialog,
    stat,
    submit,
)
from tests.support import otlp
from tests.support.api import cases, scores
from tests.support.stub import Stub, completion, judged_case


def press(page, key):
    navigating(page, lambda: page.keyboard.press(key))


def judge(seen):
    if not seen.body:
        return {"data": [{"id": "tiny"}]}
    case = judged_case(seen)
    return completion(
        json.dumps({"score": int(case["output"] == case["reference"]), "reasoning": "Compared"})
    )


def test_from_a_csv_through_run_judge_and_review_to_a_csv(sign_in):
    page = sign_in("instance_admin")
    with Stub(lambda _: {"output": "Paris"}) as agent, Stub(judge) as model:
        follow(page, "Settings")
        for name, kind, stub in (("bot", "http", agent), ("local", "openai", model)):
            dialog = open_dialog(page, "Add endpoint…")
            fill(dialog, name=name, url=stub.url)
            dialog.get_by_label("Kind").select_option(kind)
            submit(page, dialog, "Add endpoint")
            submit(page, page.locator("#endpoints tr", has_text=stub.url), "Test connection", f"{name} works")

        follow(page, "Eval sets")
        dialog = open_dialog(page, "New eval set…")
        choose_file(dialog, "capitals.csv", "id,input,expected_output\nfr,France?,Paris\nit,Italy?,Rome\n")
        fill(dialog, agent="atlas")
        submit(page, dialog, "Create eval set")
        dialog = open_dialog(page, "Run…")
        dialog.get_by_label("Equals the reference").check()
        submit(page, dialog, "Start run")
        expect(stat(page, "Pass rate")).to_contain_text("1 of 2")
        expect(page.get_by_role("heading", level=1)).to_contain_text("completed")
        page.wait_for_load_state()

        dialog = open_dialog(page, "Judge…")
        fill(dialog, score_name="Correct", criteria="Names the capital", llm_name="tiny")
        button(dialog, "Try on five cases").click()
        expect(dialog.get_by_text("Compared")).to_have_count(2)
        submit(page, dialog, "Start judge")
        expect(stat(page, "Pass rate")).to_contain_text("2 of 4")
        expect(page.get_by_text("20 tokens in, 6 out")).to_be_visible()
        page.wait_for_load_state()

    dialog = open_dialog(page, "Judge…")
    button(dialog, "Correct").click()
    expect(field(dialog, "criteria")).to_have_value("Names the capital")
    page.keyboard.press("Escape")
    follow(page, "Review")
    page.keyboard.type("cToo terse, frankly")
    page.keyboard.press("Escape")
    press(page, "f")
    expect(page.get_by_text("1 of 2 trials reviewed")).to_be_visible()
    press(page, "f")
    follow(page, "Back to the run")
    agreement = page.get_by_label("Agreement on Correct")
    expect(agreement).to_contain_text("They agree on 1 of 2 trials. Cohen's kappa: 0")
    expect(agreement).to_contain_text("Too terse, frankly")

    with page.expect_download() as download:
        link(page, "Export CSV").click()
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    assert [(r["item_id"], r["actual_output"], r["score_exact"], r["score_Correct"]) for r in rows] == [
        ("fr", "Paris", "1.0", "0.0"),
        ("it", "Paris", "0.0", "0.0"),
    ]


def test_progress_is_live_and_a_job_can_be_cancelled(page, api, register):
    api.create(cases(*"abcd"))
    turn = threading.Semaphore(0)
    register("openai", lambda seen: (not seen.body or turn.acquire(timeout=30)) and completion("Hi"))
    page.goto("/evals/sets/core")
    dialog = open_dialog(page, "Run…")
    fill(dialog, model="tiny")
    submit(page, dialog, "Start run")
    turn.release(2)
    expect(page.get_by_label("Jobs")).to_contain_text("2 of 4")
    follow(page, "Jobs")
    submit(page, page, "Cancel job", "after 2 of 4")
    expect(page.get_by_text("Cancelled", exact=True)).to_be_visible()


def test_a_member_reviews_regressions_and_a_trace_by_a_config(page, sign_in, api):
    api.create(cases(*"abc"))
    api.record("old", scores(a=1, b=1, c=1))
    api.record("new", scores(a=0, b=1, c=0))
    api.spans(otlp.agent(1))
    follow(page, "Evaluators")
    dialog = open_dialog(page, "New score config…")
    dialog.get_by_label("Type").select_option("CATEGORICAL")
    fill(dialog, name="Tone", categories="rude = 0\nkind = 1")
    submit(page, dialog, "Save scale")

    member = sign_in("member")
    follow(member, "Compare")
    follow(member, "Review regressions")
    press(member, "p")
    expect(member.get_by_role("heading", name="c", exact=True)).to_be_visible()
    assert api.compare("old", "new")["counts"]["regression"] == 1

    member.goto(f"/traces/{otlp.trace_id(1)}")
    dialog = open_dialog(member, "Add score…")
    dialog.get_by_label("Score", exact=True).select_option("Tone")
    navigating(member, dialog.get_by_role("button", name="kind").click)
    expect(member.get_by_label("Scores")).to_contain_text("kind · 1")
    confirm(member, member, "Delete score", "Deleted")


def test_a_cell_of_the_matrix_opens_its_cases(page, api):
    api.create(cases("hit", "miss", tags=["done"]) + cases("alarm"))
    api.record("r", [{"case_id": i, "output": {"done": i != "miss"}} for i in ("hit", "miss", "alarm")])
    follow(page, "Classification")
    dialog = open_dialog(page, "New definition…")
    fill(dialog, name="closing", field="done", tag="done")
    submit(page, dialog, "Create definition")
    submit(page, open_dialog(page, "Classify a run…"), "Classify")
    expect(stat(page, "F1")).to_have_text("0.5")
    expect(page.locator(".trial summary .mono")).to_have_text(["miss"])
    follow(page, "1 false positive")
    expect(page.locator(".trial summary .mono")).to_have_text(["alarm"])
    follow(page, "Classification")
    expect(link(page, "r")).to_be_visible()
