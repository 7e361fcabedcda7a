"""Every page and dialog, full and empty: no serious axe-core finding, console error or sideways scroll.

Set SCREENSHOTS to a folder to get a picture of each, in every look, and to go through each with the Tab key.
"""

import os
import random
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from e2e.steps import choose_file, cookies_of, open_dialog
from tests.support import otlp, planted, showcase
from tests.support.api import EVALS, cases, ok, scores
from tests.support.data import RESULTS
from tests.support.judging import DOWN, answered, by_words, judged, rubric_of, save
from tests.support.mcp import App
from tests.support.people import invite, link_in
from tests.support.tenant import Tenant
from tests.support.waiting import until

AXE = Axe()
# A rule's impact is fixed, so the lesser rules need not run.
SERIOUS_FINDINGS = """async (selector) => {
    const lesser = axe._audit.rules.filter((rule) => ["minor", "moderate"].includes(rule.impact));
    const rules = Object.fromEntries(lesser.map((rule) => [rule.id, {enabled: false}]));
    const options = {rules, reporter: "no-passes", selectors: false};
    const {violations} = await axe.run(selector ?? document, options);
    return violations.map((found) => [found.id, found.nodes[0].html.slice(0, 200)]);
}"""
# Null once the focus has come round; else the control, if one cannot see that it has the focus.
UNSEEN_FOCUS = """() => {
    const at = document.activeElement;
    window.reached ??= new Set();
    if (at === document.body || (reached.has(at) && !/date|time/.test(at.type))) return null;
    reached.add(at);
    const marked = (one) => one && getComputedStyle(one).outlineStyle !== "none" && one.offsetWidth !== 0;
    const seen = [at, at.parentElement, at.nextElementSibling, at.closest("label, tr")].some(marked);
    return seen || /date|time/.test(at.type) ? "" : at.outerHTML.slice(0, 200);
}"""
MOUSE_ONLY = """() => [...document.querySelectorAll("[hx-get], [hx-post], [hx-put], [hx-patch], [hx-delete]")]
    .filter((one) => one.tabIndex < 0 && !one.matches("form, [hx-trigger]"))
    .map((one) => one.outerHTML.slice(0, 200))"""
LOOKS = {
    "wide-light": {"viewport": {"width": 1360, "height": 860}, "color_scheme": "light"},
    "narrow-dark": {"viewport": {"width": 390, "height": 800}, "color_scheme": "dark"},
}
LOOKS["wide-dark"] = LOOKS["wide-light"] | {"color_scheme": "dark"}
LOOKS["narrow-light"] = LOOKS["narrow-dark"] | {"color_scheme": "light"}
SCREENSHOTS = os.environ.get("SCREENSHOTS")
LISTS = [
    *(f"/evals/{name}" for name in ("sets", "runs", "compare", "evaluators", "classification", "jobs")),
    *("/traces", "/evals/agents", "/evals/monitors", "/evals/alerts", "/settings"),
]


def in_looks(*usual):
    return pytest.mark.parametrize("look", LOOKS if SCREENSHOTS else usual)


class Tour:
    def __init__(self, page, name, dialogs=False):
        self.page, self.name, self.findings, self.opened = page, name, [], set()
        self.dialogs = dialogs or SCREENSHOTS

    def check(self, title, dialog=False):
        if SCREENSHOTS:
            file = re.sub(r"(long-|Unbroken)+|tenant=.*|\W+", "-", title).strip("-")[:60]
            self.page.screenshot(path=f"{SCREENSHOTS}/{self.name}/{file}.png", full_page=not dialog)
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.axe_script)
        found = self.page.evaluate(SERIOUS_FINDINGS, "dialog[open]" if dialog else None)
        self.findings += [(title, *finding) for finding in found]
        if self.page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            self.findings.append((title, "scrolls sideways"))
        if SCREENSHOTS and self.name.endswith("wide-light"):
            self.tab_through(title)

    def tab_through(self, title):
        self.findings += [(title, "needs a mouse", one) for one in self.page.evaluate(MOUSE_ONLY)]
        self.page.evaluate("window.reached = null")
        for _ in range(80):
            self.page.keyboard.press("Tab")
            if (unseen := self.page.evaluate(UNSEEN_FOCUS)) is None:
                break
            if unseen:
                self.findings.append((title, "hides the focus", unseen))

    def visit(self, *paths):
        for path in paths:
            self.page.goto(path)
            expect(self.page.locator("[aria-busy=true]")).to_have_count(0)
            self.check(path)
            for opener in self.page.locator("main button:enabled:visible", has_text="…").all():
                if self.dialogs and (name := opener.text_content().strip()) not in self.opened:
                    self.opened.add(name)
                    opener.click()
                    self.look_at_dialog(name)

    def look_at_dialog(self, name):
        expect(self.page.get_by_role("dialog")).to_be_visible()
        expect(self.page.locator(".htmx-request")).to_have_count(0)
        self.check(f"dialog {name}", dialog=True)
        self.page.keyboard.press("Escape")


@in_looks("wide-light", "narrow-dark")
def test_full_pages(sign_in, tenant, api, look):
    result, _ = showcase.fill(tenant, api)
    page = sign_in("instance_admin", reduced_motion="reduce", **LOOKS[look])
    tour = Tour(page, f"full-{look}", dialogs=look == "narrow-dark")
    paths = [
        *LISTS,
        *(f"/evals/sets/core{rest}" for rest in ("", "?tab=history", "?tab=settings", "/case?id=c2")),
        *(f"/evals/runs/{rest}" for rest in ("b", "r", "r/review")),
        f"/evals/classification/{result}",
        f"/traces/{otlp.trace_id(1)}",
        "/evals/compare?candidate=of-deleted",
        "/evals/compare?baseline=a&candidate=b",
        "/evals/compare/case?baseline=a&candidate=b&case_id=c1",
    ]
    tour.visit(*(f"{path}{'&' if '?' in path else '?'}tenant={tenant.name}" for path in paths))
    page.go_back()
    page.get_by_role("button", name="regressed").first.click()
    tour.look_at_dialog("save")
    page.goto(App(tenant).url())
    tour.check("consent")
    assert len(tour.opened) >= (18 if tour.dialogs else 0) and tour.findings == []


@in_looks("wide-light", "narrow-dark")
def test_causes_and_several_runs(sign_in, api, look):
    agent = planted.Noisy(random.Random(1), 40)
    ids, long = list(agent.rates), "Unbroken" * 12
    api.create(cases(*ids))
    api.record("a", [row | {"cost_usd": 0.01} for row in planted.as_rows(agent.run(2))])
    broken = agent.run(2, "tool_skipped", ids[:14])
    api.record("b", planted.as_rows(broken | {case: [planted.trial(crash=long)] * 2 for case in ids[30:]}))
    api.record(long, [row | {"model": long, "input_tokens": 5} for row in planted.as_rows(agent.run(1))[3:]])
    tour = Tour(sign_in(reduced_motion="reduce", **LOOKS[look]), f"causes-{look}")
    tour.dialogs = False
    tour.visit("/evals/compare?baseline=a&candidate=b&cause=lookup_order", f"/evals/runs/{long}")
    tour.visit(f"/evals/matrix?runs=a&runs=b&runs={long}&limit=5")
    tour.page.locator("#cases tbody button").first.click()
    tour.look_at_dialog("outputs")
    assert tour.findings == []


@in_looks("narrow-dark")
def test_every_kind_of_verdict(sign_in, api, look):
    ids = [f"refund-{n:02}" for n in range(40)]
    api.create(cases(*ids))
    usual = {case_id: [int(n % 8 > 0 or t % 2) for t in range(8)] for n, case_id in enumerate(ids)}
    api.record("a", scores(**usual))
    reruns = [row | {"rerun": row["trial"] > 0} for row in scores(**{ids[1]: [0] * 5})]
    api.record("confirmed", scores(**dict.fromkeys(ids[2:], 1) | {ids[0]: 0}) + reruns)
    api.record("open", scores(**dict.fromkeys(ids, 1) | {ids[0]: 0, ids[8]: 0, ids[16]: 0}))
    api.record("within", scores(**usual | {ids[0]: [1] * 8, ids[3]: [1] * 7 + [0]}))
    api.record("lacking", scores(**{case_id: [1] * 8 for case_id in ids[:31]} | {ids[5]: 1}))
    for run_id, value in (("calm", 0.1), ("rude", 0.8)):
        each = dict.fromkeys(ids, value)
        api.record(run_id, scores("toxicity", **each) + scores("stars", **dict.fromkeys(ids, 5 - 2 * value)))
    tour = Tour(sign_in(reduced_motion="reduce", **LOOKS[look]), f"verdicts-{look}")
    tour.dialogs = False
    tour.visit(
        *(f"/evals/compare?baseline=a&candidate={run}" for run in ("confirmed", "open", "within", "lacking"))
    )
    tour.visit("/evals/compare?baseline=calm&candidate=rude", "/evals/runs/rude", "/evals/runs/lacking")
    tour.visit(
        f"/evals/compare/case?baseline=a&candidate=confirmed&case_id={ids[1]}",
        "/evals/runs",
        "/evals/sets/core",
    )
    assert tour.findings == []


@in_looks("narrow-dark")
def test_judges(sign_in, api, register, look):
    ids = [f"refund-{n:02}" for n in range(24)]
    outputs = {case_id: ("kind", "kind", "curt", "rude")[n % 4] for n, case_id in enumerate(ids)}
    limited = (
        429,
        {"error": {"message": "Rate limit reached for tiny on requests per min"}},
        {"Retry-After": "200"},
    )
    register("openai", lambda seen: limited if seen.body and "limited" in rubric_of(seen) else by_words(seen))
    rubrics = (
        "Pass an answer that is kind or curt or rude in tone.",
        "Pass an answer that is kind or curt in its tone.",
    )
    for run_id, criteria in zip("ab", rubrics, strict=True):
        answered(api, run_id, **outputs)
        judged(api, run_id, criteria, llm_name="tiny")
    for case_id, output in outputs.items():
        api.score(run_id="b", case_id=case_id, value=int(output == "kind"), comment=f"It reads as {output}.")
    for version in (1, 2):
        api.ended(ok(api.post(f"{EVALS}/rubrics/test", json={"name": "ok", "judge_version": version}), 202))
    save(api, rubrics[1], llm_name="large")
    ok(api.post(ok(api.judge("b", criteria="limited"), 202)["_links"]["cancel"]["href"]))
    waiting = ok(api.judge("b", criteria="limited"), 202)
    until(lambda: api.job(waiting)["waiting"])
    tour = Tour(sign_in(reduced_motion="reduce", **LOOKS[look]), f"judges-{look}")
    tour.dialogs = False
    tour.visit("/evals/evaluators/judge?name=ok", "/evals/evaluators/judge?name=new", "/evals/evaluators")
    tour.visit("/evals/compare?baseline=a&candidate=b", "/evals/runs/b", "/evals/jobs")
    tour.visit(f"/evals/runs/b/review?case_id={ids[2]}")
    ok(api.post(waiting["_links"]["cancel"]["href"]))
    assert tour.findings == []


@in_looks("narrow-dark")
def test_conversations(sign_in, api, look):
    said = ["The teapot in order 5310 came cracked.", "You paid $42.50. Shall I refund it?", "Yes, do that."]
    refund = {"name": "issue_refund", "arguments": {"order_id": "5310", "amount": 42.5}}
    session, failed = {"session.id": "chat-801"}, {"code": 2, "message": "The card has expired."}
    api.spans(otlp.agent(1, *said[:2], session, age=90), otlp.agent(2, said[2], "That failed.", session))
    api.spans(otlp.tool(2, 2, "issue_refund", arguments=refund["arguments"], status=failed))
    api.logs(otlp.score(2, 0.0))
    chat = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]
    checks = [
        {"type": "calls", "value": "create_ticket", "negate": True},
        {"type": "contains", "value": ["refunded", "credited"], "ignore_case": True},
        {"type": "json_schema", "value": {"type": "object"}},
    ]
    case = {
        "id": "c1",
        "input": chat,
        "follow_ups": ["Thanks!"],
        "expected_calls": [refund],
        "checks": checks,
    }
    api.create([case | {"reference": {"any_of": ["You are welcome.", "Gladly."]}}])
    api.edit("c1", input=[*chat[:2], chat[2] | {"content": "Yes please, do that."}])
    for run_id, amount in (("a", 42.5), ("b", 4250)):
        called = refund | {"arguments": refund["arguments"] | {"amount": amount}, "result": {"ok": True}}
        done = {"output": "Gladly.", "tools_called": ["lookup_order", called], "chat": chat}
        api.record(run_id, [row | done for row in scores("tools", c1=int(amount < 100))])
    tour = Tour(sign_in(reduced_motion="reduce", **LOOKS[look]), f"chats-{look}", dialogs=True)
    tour.visit("/traces/session?id=chat-801", "/evals/sets/core/case?id=c1")
    tour.dialogs = False
    tour.visit("/traces?tool=issue_refund", f"/traces/{otlp.trace_id(2)}", "/evals/runs/b/review")
    tour.visit("/evals/sets/core", "/evals/sets/core?tab=history", "/evals/runs/b?case_id=c1")
    pair = "baseline=a&candidate=b"
    tour.visit(f"/evals/compare?{pair}", f"/evals/compare/case?{pair}&case_id=c1")
    assert tour.findings == []


@in_looks("narrow-dark")
def test_watching(sign_in, live, api, register, look):
    register("openai", lambda _: DOWN)
    register("webhook", lambda _: DOWN)
    save(api, name="tone")
    long = "Unbroken" * 12
    held = live.add(
        long, judge="tone", daily_limit=20, filters=[{"field": long, "op": "exists", "value": False}]
    )
    live.add()
    live.answer("Hi", age=86_400)
    alert = live.alarm()
    until(lambda: live.monitor(held)["trouble"])
    api.record("a", scores(c1=1))
    api.record("b", scores(c1=0))
    tour = Tour(sign_in(reduced_motion="reduce", **LOOKS[look]), f"watching-{look}")
    tour.visit(
        f"/evals/agents/{alert['agent']}", "/evals/agents", "/evals/alerts", f"/evals/alerts/{alert['id']}"
    )
    tour.visit("/settings", "/evals/monitors")
    tour.page.get_by_role("button", name="Edit…").last.click()
    tour.page.get_by_role("button", name="Preview").click()
    expect(tour.page.locator("#tried table")).to_be_visible()
    tour.look_at_dialog("preview")
    assert tour.findings == []


@in_looks("narrow-dark")
def test_accounts(new_page, provider, look):
    home, page = provider.home, new_page(provider.server.url, reduced_motion="reduce", **LOOKS[look])
    tour, admin = Tour(page, f"accounts-{look}", dialogs=True), home.session("admin")
    App(home).connect(admin)
    reset = link_in(admin.post(f"{home.member_path(home.user('editor'))}/reset"))
    provider.sign_in(home.client(), provider.person(f"{look}@staff.example", name="Linked person"))
    known = invite(admin, Tenant(provider.server).user("viewer"))
    for title, path in {
        "login": "/login",
        "refused": "/login/oidc/callback",
        "join": invite(admin, "new@example.com", "editor"),
        "join-known": known,
        "reset": reset,
        "spent": "/join",
    }.items():
        page.goto(path)
        tour.check(title)
    page.context.add_cookies(cookies_of(admin))
    tour.visit("/account")
    tour.dialogs = False
    tour.visit("/settings")
    page.locator("button:enabled", has_text="Reset link").first.click()
    tour.look_at_dialog("reset link")
    assert tour.findings == []


@in_looks("narrow-light")
def test_empty_pages_and_errors(sign_in, look):
    tour = Tour(page := sign_in(reduced_motion="reduce", **LOOKS[look]), f"empty-{look}")
    tour.visit(*LISTS, "/evals/sets/missing", "/docs")
    page.context.clear_cookies()
    tour.visit("/login")
    assert tour.findings == []


@in_looks("wide-dark")
def test_long_text_and_10000_cases(sign_in, api, look):
    name, word, prose = "long-" * 20 + "name", "Unbroken" * 15, "A sentence that goes on and on. " * 300
    ids = [word, *map(str, range(9_999))]
    long = cases(word, reference=prose, tags=[word[:60]], expected_tools=[word], input=prose + word)
    api.create(long + cases(*ids[1:]), name=name, agent=word, description=prose[:900])
    for run_id, failing in (("a", 50), (word, 7)):
        rows = scores(
            word, **{case_id: int(n % failing > 0 or run_id == "a") for n, case_id in enumerate(ids)}
        )
        rows[0] |= {"output": prose, "explanation": prose, "tools_called": [word] * 9}
        api.record(run_id, rows, set=name, agent=word)
    api.spans(otlp.agent(1, prose, word * 9, name=word), *(otlp.tool(1, n, word) for n in range(2, 30)))
    tour = Tour(sign_in(reduced_motion="reduce", **LOOKS[look]), f"long-{look}")
    tour.visit("/evals/sets", "/evals/runs", "/evals/evaluators", "/traces", f"/traces/{otlp.trace_id(1)}")
    tour.visit(f"/evals/sets/{name}", f"/evals/sets/{name}/case?id={word}", f"/evals/runs/{word}")
    pair = f"baseline=a&candidate={word}"
    tour.visit(f"/evals/compare?{pair}", f"/evals/compare/case?{pair}&case_id={word}")
    assert tour.findings == []


@in_looks("narrow-light")
def test_previews_of_files(sign_in, api, look):
    api.create(cases("1", "2"))
    page = sign_in(reduced_motion="reduce", **LOOKS[look])
    tour = Tour(page, f"files-{look}")
    wide = "question,answer,stars,toxicity,polite,notes\nHi,Hello,5,0.1,yes,Fine\nBye,Ciao,3,,no,\n"
    for path, opener, name, content in [
        ("/evals/runs?set=new", "Upload results…", "wide.csv", wide),
        (
            "/evals/runs",
            "Upload results…",
            "two.json",
            (RESULTS / "promptfoo/two-providers.json").read_bytes(),
        ),
        (
            "/evals/sets/core",
            "Upload cases…",
            "more.csv",
            "id,input\n1,Où est ma commande ?\n3,New\n".encode("cp1252"),
        ),
    ]:
        page.goto(path)
        choose_file(dialog := open_dialog(page, opener), name, content)
        expect(dialog.locator("[data-ready]")).to_be_visible()
        dialog.locator("[data-ready]").evaluate("line => line.scrollIntoView()")
        tour.look_at_dialog(name)
    assert tour.findings == []


def test_the_tour_notices_a_fault(page):
    page.evaluate("document.querySelector('h1').style.color = '#eee'")
    tour = Tour(page, "faulty")
    tour.check("faint")
    assert [finding[:2] for finding in tour.findings] == [("faint", "color-contrast")]
