"""OpenLLMetry (Traceloop): its decorators' spans, and the numbered prompts of its older versions."""

from evalshelf.formats.conventions.reading import Reading, name_in, numbered_inputs, payload
from evalshelf.formats.messages import decoded, find_messages, unflatten
from evalshelf.formats.otlp.model import RawSpan

SIGNS = "llm.request.type", "gen_ai.prompt.0.role", "traceloop.span.kind"


def read(span: RawSpan) -> Reading | None:
    attributes = span.attributes
    if "llm.request.type" in attributes or "gen_ai.prompt.0.role" in attributes:
        if attributes.get("llm.request.type") in ("embedding", "rerank"):
            return None
        prompts = numbered_inputs(attributes, "gen_ai.prompt.", "gen_ai.completion.")
        replies = unflatten(attributes, "gen_ai.completion.")
        return Reading(
            role="model",
            inputs=find_messages([{"role": "user", **p} for p in prompts if isinstance(p, dict)]),
            outputs=find_messages([{**r, "role": "assistant"} for r in replies if isinstance(r, dict)]),
        )
    kind = attributes.get("traceloop.span.kind")
    if kind not in ("tool", "agent", "workflow"):
        return None
    name = name_in(attributes, "traceloop.entity.name") or span.name[:255]
    if kind == "tool":
        given, returned = (attributes.get(f"traceloop.entity.{side}") for side in ("input", "output"))
        # Its instrumentation of MCP, on the client and on the server.
        match decoded(given):
            case {"tool_name": str(), "arguments": arguments, **more} if not more:
                return Reading(role="tool", tool=name, arguments=arguments, result=returned, over_mcp=True)
        return Reading(role="tool", tool=name, arguments=given, result=returned)
    return Reading(
        role="agent" if kind == "agent" else "chain",
        agent=name,
        inputs=payload(attributes.get("traceloop.entity.input"), "user"),
        outputs=payload(attributes.get("traceloop.entity.output"), "assistant"),
    )
