"""Long chats in which each model call repeats the history, in the shapes that frameworks send."""

import json
import random

from tests.support import otlp


def said(turns, words=150, seed=1):
    chance = random.Random(seed)
    return [
        (role, f"{role} {turn}: " + " ".join(f"{chance.getrandbits(24):x}" for _ in range(words)))
        for turn in range(turns)
        for role in ("user", "assistant")
    ]


def _genai(messages):
    return json.dumps(
        [{"role": role, "parts": [{"type": "text", "content": text}]} for role, text in messages]
    )


def as_genai(asked, answer):
    return {"gen_ai.input.messages": _genai(asked), "gen_ai.output.messages": _genai([answer])}


def _numbered(form, **sides):
    return {
        form.format(side=side, n=n, key=key): value
        for side, messages in sides.items()
        for n, message in enumerate(messages)
        for key, value in zip(("role", "content"), message, strict=True)
    }


def as_openinference(asked, answer):
    flat = _numbered("llm.{side}_messages.{n}.message.{key}", input=asked, output=[answer])
    return flat | {"openinference.span.kind": "LLM"}


def as_openllmetry(asked, answer):
    return _numbered("gen_ai.{side}.{n}.{key}", prompt=asked, completion=[answer])


def call(trace, turn, messages, shape=as_genai, **fields):
    """The model's span of one turn."""
    values = {"gen_ai.operation.name": "chat"} | shape(messages[: 2 * turn + 1], messages[2 * turn + 1])
    return otlp.span(trace, turn + 2, values, parent=1, **fields)


def record(trace, turn, messages, age=60):
    """The same content, as a log record about that span."""
    return {
        "traceId": otlp.trace_id(trace),
        "spanId": f"{turn + 2:016x}",
        "eventName": "gen_ai.client.inference.operation.details",
        "timeUnixNano": str(otlp.NOW - age * otlp.SECOND),
        "attributes": otlp.attributes(as_genai(messages[: 2 * turn + 1], messages[2 * turn + 1])),
    }


def tool_loop(trace, results):
    """A plain client's last call, which is told of each earlier call and its result."""
    history = [{"role": "user", "content": "Find it"}]
    for n, result in enumerate(results):
        history.append({"role": "assistant", "tool_calls": [{"id": f"c{n}", "function": {"name": "look"}}]})
        history.append({"role": "tool", "tool_call_id": f"c{n}", "content": result})
    values = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": json.dumps(history)}
    return otlp.span(trace, 2, values, parent=1)
