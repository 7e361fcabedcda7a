"""Writes the scripted agent's attempts as OTLP JSON, as its instrumentation would."""

import json
import random
from typing import Any, NamedTuple

from evalshelf.contracts.calls import ToolCall
from evalshelf.demo.agent import NAME, Attempt, Request, model_of

_MS = 10**6


class Turn(NamedTuple):
    question: str
    calls: list[ToolCall]
    # None if the last call timed out.
    answer: str | None
    evaluations: tuple[dict[str, Any], ...] = ()


class Exporter:
    def __init__(self, chance: random.Random, version: str, environment: str, name: str = NAME) -> None:
        self._chance, self._model, self._name = chance, model_of(version), name
        self._resource = {
            "service.name": name,
            "service.version": version,
            "deployment.environment": environment,
        }
        self._spans: list[dict[str, Any]] = []

    def body(self) -> bytes:
        group = {"resource": {"attributes": _pairs(self._resource)}, "scopeSpans": [{"spans": self._spans}]}
        return json.dumps({"resourceSpans": [group]}).encode()

    def attempt(self, request: Request, attempt: Attempt, start: int, placement: dict[str, Any]) -> None:
        calls = [ToolCall(tool, {"order_id": request.fill("{n}")}) for tool in attempt.tools]
        turn = Turn(request.question, calls, attempt.answer, _evaluations(request, attempt))
        self.trace(turn, start, {f"evalshelf.eval.{name}": value for name, value in placement.items()})

    def trace(self, turn: Turn, start: int, attributes: dict[str, Any]) -> str:
        """Returns its id."""
        chance, model, at = self._chance, self._model, start
        trace_id, root = chance.randbytes(16).hex(), chance.randbytes(8).hex()
        asked = _message("user", {"type": "text", "content": turn.question})
        answered = _message("assistant", {"type": "text", "content": turn.answer})

        def child(name: str, milliseconds: int, attributes: dict[str, Any]) -> None:
            nonlocal at
            span = _span(
                trace_id, chance.randbytes(8).hex(), name, at, at := at + milliseconds * _MS, attributes
            )
            self._spans.append(span | {"parentSpanId": root})

        def think(step: int, output: str) -> None:
            usage = {
                "input_tokens": 410 + 130 * step + chance.randrange(40),
                "output_tokens": chance.randrange(20, 60),
            }
            cost = {"cost": sum(usage.values()) * model.price / 1e6}
            attributes = {f"gen_ai.usage.{name}": count for name, count in (usage | cost).items()}
            said = {
                "gen_ai.operation.name": "chat",
                "gen_ai.request.model": model.name,
                "gen_ai.output.messages": output,
            }
            child(f"chat {model.name}", round(chance.randrange(300, 900) * model.pace), attributes | said)

        for step, call in enumerate(turn.calls):
            think(step, _message("assistant", {"type": "tool_call", "name": call.name}))
            called = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": call.name}
            parts = {"arguments": call.arguments, "result": call.result}
            called |= {f"gen_ai.tool.call.{name}": json.dumps(part) for name, part in parts.items() if part}
            child(f"execute_tool {call.name}", chance.randrange(40, 400) if turn.answer else 9_000, called)
        described = attributes | {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": self._name,
            "gen_ai.input.messages": asked,
        }
        if turn.answer:
            think(len(turn.calls), answered)
            described["gen_ai.output.messages"] = answered
            ending: dict[str, Any] = {"events": [_score(evaluation, at) for evaluation in turn.evaluations]}
        else:
            ending = {"status": {"code": 2, "message": f"Timed out waiting for {turn.calls[-1].name}"}}
        self._spans.append(_span(trace_id, root, f"invoke_agent {self._name}", start, at, described) | ending)
        return trace_id


def _evaluations(request: Request, attempt: Attempt) -> tuple[dict[str, Any], ...]:
    expected = request.topic.tools
    used = sum(tool in attempt.tools for tool in expected)
    return (
        {
            "name": "Correctness",
            "score.value": float(attempt.correct),
            "score.label": "pass" if attempt.correct else "fail",
            "explanation": "Matches the reference." if attempt.correct else request.topic.why_wrong,
        },
        {
            "name": "Tool coverage",
            "score.value": used / len(expected),
            "explanation": f"Called {used} of the {len(expected)} expected tools.",
        },
    )


def _score(evaluation: dict[str, Any], at: int) -> dict[str, Any]:
    return {
        "name": "gen_ai.evaluation.result",
        "timeUnixNano": str(at),
        "attributes": _pairs({f"gen_ai.evaluation.{key}": value for key, value in evaluation.items()}),
    }


def _span(
    trace_id: str, span_id: str, name: str, start: int, end: int, attributes: dict[str, Any]
) -> dict[str, Any]:
    times = {"startTimeUnixNano": str(start), "endTimeUnixNano": str(end)}
    return {"traceId": trace_id, "spanId": span_id, "name": name, **times, "attributes": _pairs(attributes)}


def _message(role: str, part: dict[str, Any]) -> str:
    return json.dumps([{"role": role, "parts": [part]}])


def _pairs(attributes: dict[str, Any]) -> list[dict[str, Any]]:
    kinds = {str: "stringValue", int: "intValue", float: "doubleValue"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in attributes.items()]
