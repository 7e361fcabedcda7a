"""Deterministic benchmark data: cases, OTLP agent traces and run results.

Item i depends only on (SEED, i), so a smaller workload is a prefix of a larger one.
"""

import json
import random

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

SEED = 1
AGENT = "support-triage"
EVALUATORS = ("Correctness", "ToolTrajectory", "Tone")
SPANS_PER_TRACE = 5
BATCH_SPANS = 512
EPOCH_NS = 1_767_225_600 * 10**9  # 2026-01-01T00:00:00Z; trace i starts i seconds later

TOOLS = ["lookup_order", "issue_refund", "search_docs", "cancel_plan", "send_email", "escalate"]
TAGS = ["refunds", "billing", "shipping", "account", "edge-case", "regression"]
WORDS = [
    "order",
    "refund",
    "charged",
    "twice",
    "card",
    "invoice",
    "parcel",
    "late",
    "missing",
    "cancel",
    "plan",
    "month",
    "address",
    "change",
    "please",
    "account",
    "locked",
    "password",
    "reset",
    "coupon",
    "expired",
    "return",
    "label",
    "broken",
    "item",
]


def _rng(*key) -> random.Random:
    return random.Random(repr((SEED, *key)))


def _text(rng: random.Random) -> str:
    return " ".join(rng.choices(WORDS, k=50))[:200]


def case(i: int) -> dict:
    rng = _rng("case", i)
    return {
        "id": f"case-{i:05d}",
        "input": _text(rng),
        "reference": _text(rng),
        "expected_tools": rng.sample(TOOLS, 2),
        "tags": rng.sample(TAGS, 2),
    }


def cases(n: int, start: int = 0) -> list[dict]:
    return [case(i) for i in range(start, start + n)]


def results(n: int, run: int) -> list[dict]:
    """One run over the first n cases: an output and a score per evaluator (about 80% pass)."""
    rngs = (_rng("result", run, i) for i in range(n))
    return [
        {
            "case_id": f"case-{i:05d}",
            "output": _text(rng),
            "scores": {name: float(rng.random() < 0.8) for name in EVALUATORS},
        }
        for i, rng in enumerate(rngs)
    ]


def _attributes(values: dict) -> list[KeyValue]:
    return [
        KeyValue(key=k, value=AnyValue(int_value=v) if isinstance(v, int) else AnyValue(string_value=v))
        for k, v in values.items()
    ]


def _messages(role: str, text: str) -> str:
    message = {"role": role, "parts": [{"type": "text", "content": text}]}
    return json.dumps([message | ({"finish_reason": "stop"} if role == "assistant" else {})])


def trace_id(i: int) -> bytes:
    return _rng("trace id", i).randbytes(16)


def trace(i: int) -> list[Span]:
    """chat, execute_tool x 2, chat, then their invoke_agent parent (the order an SDK ends them)."""
    rng, c = _rng("trace", i), case(i)
    own_id, root_id = trace_id(i), rng.randbytes(8)
    conversation = {
        "gen_ai.provider.name": "openai",
        "gen_ai.input.messages": _messages("user", c["input"]),
        "gen_ai.output.messages": _messages("assistant", c["reference"]),
    }

    def span(operation: str, target: str, start_ms: int, end_ms: int, attributes: dict) -> Span:
        root = operation == "invoke_agent"
        return Span(
            trace_id=own_id,
            span_id=root_id if root else rng.randbytes(8),
            parent_span_id=b"" if root else root_id,
            name=f"{operation} {target}",
            kind=Span.SPAN_KIND_CLIENT if operation == "chat" else Span.SPAN_KIND_INTERNAL,
            start_time_unix_nano=EPOCH_NS + i * 10**9 + start_ms * 10**6,
            end_time_unix_nano=EPOCH_NS + i * 10**9 + end_ms * 10**6,
            attributes=_attributes({"gen_ai.operation.name": operation, **attributes}),
        )

    def chat(at: int) -> Span:
        model = {
            "gen_ai.request.model": "gpt-4o-mini",
            "gen_ai.usage.input_tokens": rng.randint(50, 500),
            "gen_ai.usage.output_tokens": rng.randint(20, 200),
        }
        return span("chat", "gpt-4o-mini", at, at + 190, conversation | model)

    def tool(at: int, name: str) -> Span:
        call = {"gen_ai.tool.name": name, "gen_ai.tool.call.id": f"call_{rng.getrandbits(48):012x}"}
        return span("execute_tool", name, at, at + 190, call)

    first, second = c["expected_tools"]
    children = [chat(10), tool(210, first), tool(410, second), chat(610)]
    return [*children, span("invoke_agent", AGENT, 0, 810, conversation | {"gen_ai.agent.name": AGENT})]


def otlp_batches(n_traces: int, start: int = 0) -> list[bytes]:
    """Serialized OTLP export requests of BATCH_SPANS spans; a trace may straddle two."""
    spans = [s for i in range(start, start + n_traces) for s in trace(i)]
    batches = []
    for offset in range(0, len(spans), BATCH_SPANS):
        request = ExportTraceServiceRequest()
        resource_spans = request.resource_spans.add()
        resource_spans.resource.attributes.extend(_attributes({"service.name": AGENT}))
        resource_spans.scope_spans.add().spans.extend(spans[offset : offset + BATCH_SPANS])
        batches.append(request.SerializeToString(deterministic=True))
    return batches
