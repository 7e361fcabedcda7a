from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from playwright.sync_api import expect

from e2e.steps import button, field, fill, follow, listed_cases, open_dialog, pick, search, stat, submit
from tests.support.api import SETS, ok
from tests.support.otlp import agent, messages, score, tool, trace_id


def export_with_the_sdk(url, key, exchanges):
    headers = {"Authorization": f"Bearer {key}"}
    traces, logs = TracerProvider(), LoggerProvider()
    traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces", headers=headers)))
    logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter(f"{url}/v1/logs", headers=headers)))
    tracer = traces.get_tracer("support")
    for question, tools, value in exchanges:
        attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": "support-triage",
            "gen_ai.input.messages": messages("user", question),
        }
        with tracer.start_as_current_span("invoke_agent", attributes=attributes):
            for name in tools:
                described = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
                tracer.start_span(name, attributes=described).end()
            logs.get_logger("checks").emit(
                event_name="gen_ai.evaluation.result",
                attributes={"gen_ai.evaluation.name": "Correctness", "gen_ai.evaluation.score.value": value},
            )
    logs.shutdown()
    traces.shutdown()


def previewed(dialog):
    return dialog.locator("#trace-preview td.exchange")


def test_the_sdks_failing_traces_become_cases_with_their_tools(page, api, server):
    api.create()
    exchanges = [
        ("Refund order 1", ["lookup_order", "issue_refund"], 0.0),
        ("Where is order 2?", ["lookup_order"], 1.0),
        ("Cancel order 3", ["cancel_order"], 0.2),
    ]
    export_with_the_sdk(server.url, api.key, exchanges)
    page.goto("/evals/sets/core")
    dialog = open_dialog(page, "Add traces…")
    expect(stat(dialog, "Matches")).to_have_text("3")
    dialog.get_by_label("Failing evaluator").select_option("Correctness")
    expect(previewed(dialog)).to_have_text(["Cancel order 3", "Refund order 1"])
    assert api.ids() == []

    button(dialog, "Add cases").click()
    expect(stat(dialog, "Added")).to_have_text("2")
    submit(page, dialog, "Done")
    expect(listed_cases(page)).to_have_count(2)
    assert [(case["input"], case["expected_tools"]) for case in api.pull()["cases"]] == [
        ("Cancel order 3", ["cancel_order"]),
        ("Refund order 1", ["lookup_order", "issue_refund"]),
    ]
    page.locator("#cases").locator("a[href^='/traces/']").first.click()
    expect(page.get_by_role("region", name="Scores")).to_contain_text("Correctness")


def test_the_panel_filters_redacts_skips_duplicates_and_leaves_out_what_is_unticked(page, api):
    api.create()
    questions = ["Mail kim@example.com", "Same", "Same", "Unwanted"]
    api.spans(*(agent(n, text, values={"env": "prod"}, age=n) for n, text in enumerate(questions, 1)))
    api.spans(agent(9, "From staging", values={"env": "staging"}))
    page.goto("/evals/sets/core")
    dialog = open_dialog(page, "Add traces…")
    expect(previewed(dialog)).to_have_count(5)
    button(dialog, "Attribute filter").click()
    fill(dialog, filter_field="env", filter_value="prod", tags="live")
    for name in ("redact", "skip_duplicate_inputs", "reference_from_answer"):
        field(dialog, name).check()
    expect(dialog.locator("#trace-preview td.muted")).to_have_text(["Hi"] * 3)
    expect(previewed(dialog)).to_have_text(["Mail [EMAIL]", "Same", "Unwanted"])
    dialog.get_by_role("row", name="Unwanted").get_by_role("checkbox").uncheck()
    expect(stat(dialog, "To add")).to_have_text("2")
    button(dialog, "Add cases").click()
    expect(stat(dialog, "Added")).to_have_text("2")
    assert [(case["input"], case["reference"], case["tags"]) for case in api.pull()["cases"]] == [
        ("Mail [EMAIL]", "Hi", ["live"]),
        ("Same", "Hi", ["live"]),
    ]


def test_a_new_set_starts_from_real_traces_and_a_failure_leaves_none(page, api):
    api.spans(agent(1, "Refund it"), tool(1, 2, "issue_refund"))
    dialog = open_dialog(page, "New eval set…")
    fill(dialog, name="Not A Name")
    dialog.get_by_role("radio", name="Real traces").check()
    expect(previewed(dialog)).to_have_text(["Refund it"])
    button(dialog, "Create eval set").click()
    expect(dialog.get_by_role("alert")).to_contain_text("name: use lowercase letters")
    assert ok(api.get(SETS))["items"] == []

    fill(dialog, name="core")
    submit(page, dialog, "Create eval set", "Created core with 1 case.")
    [case] = api.pull()["cases"]
    assert (case["expected_tools"], case.get("reference")) == (["issue_refund"], None)


def test_ticked_traces_and_an_open_one_are_added_to_a_set(page, api):
    api.spans(*(agent(n, f"Question {n}", age=n) for n in (1, 2, 3)), tool(3, 2, "lookup_order"))
    api.logs(score(1, 0.0), score(2, 0.0), score(3, 1.0))
    follow(page, "Traces")
    pick(page, "Failing evaluator", "correct")
    page.get_by_label("Tick all").check()
    dialog = open_dialog(page, "Add to eval set…")
    fill(dialog, name="core")
    submit(page, dialog, "Add to eval set", "Added 2 cases")

    follow(page, "Traces")
    search(page, "Search text or trace id", trace_id(3))
    follow(page, "Question 3")
    expect(page.get_by_role("region", name="Exchange")).to_contain_text("lookup_order")
    page.locator(".timeline summary.span").first.click()
    expect(page.locator(".timeline .messages").first).to_contain_text("Question 3")
    submit(page, open_dialog(page, "Add to eval set…"), "Add to eval set", "Added 1 case")
    assert [case["input"] for case in api.pull()["cases"]] == ["Question 1", "Question 2", "Question 3"]
