"""Spans and log records in OTLP's JSON form. A trace or span is named by a small number."""

import json
import time

SECOND = 10**9
NOW = time.time_ns()


def trace_id(number):
    return f"{number:016x}" * 2


def attributes(values):
    kinds = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}
    return [{"key": key, "value": {kinds[type(v)]: v}} for key, v in values.items() if v is not None]


def messages(role, text):
    return text and json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


def span(trace, number=1, values=None, parent=None, age=60, **fields):
    start = NOW - int(age * SECOND) + number * 1000
    return {
        "traceId": trace_id(trace),
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": f"span {number}",
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + SECOND),
        "attributes": attributes(values or {}),
        **fields,
    }


def agent(trace, question="Hello", answer="Hi", values=None, name="support-triage", number=1, **fields):
    described = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": name,
        "gen_ai.input.messages": messages("user", question),
        "gen_ai.output.messages": messages("assistant", answer),
    }
    return span(trace, number, described | (values or {}), **fields)


def tool(trace, number, name, parent=1, arguments=None, **fields):
    described = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    described["gen_ai.tool.call.arguments"] = arguments and json.dumps(arguments)
    return span(trace, number, described, parent, **fields)


def in_run(run_id, case_id, prefix="evalshelf", **more):
    placed = {"run_id": run_id, "set": "core", "case_id": case_id, **more}
    return {f"{prefix}.eval.{name}": value for name, value in placed.items()}


def score(trace, value=None, label=None, values=None, name="correct", age=30):
    described = {"name": name, "score.value": value, "score.label": label}
    return {
        "traceId": trace_id(trace),
        "spanId": f"{1:016x}",
        "eventName": "gen_ai.evaluation.result",
        "timeUnixNano": str(NOW - age * SECOND),
        "attributes": attributes(
            {f"gen_ai.evaluation.{k}": v for k, v in described.items()} | (values or {})
        ),
    }
