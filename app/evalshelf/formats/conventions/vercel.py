"""The Vercel AI SDK's own `ai.*` attributes, from before it adopted the GenAI conventions."""

from evalshelf.formats.conventions.reading import Reading, count_in, first_in, name_in, payload
from evalshelf.formats.messages import decoded, find_messages
from evalshelf.formats.otlp.model import RawSpan

SIGNS = ("ai.operationId",)
_CALLS = ("ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject")


def read(span: RawSpan) -> Reading | None:
    attributes = span.attributes
    operation = name_in(attributes, "ai.operationId")
    if operation == "ai.toolCall":
        return Reading(
            role="tool",
            tool=name_in(attributes, "ai.toolCall.name"),
            arguments=first_in(attributes, "ai.toolCall.args", "ai.toolCall.input"),
            result=first_in(attributes, "ai.toolCall.result", "ai.toolCall.output"),
            call_id=name_in(attributes, "ai.toolCall.id"),
        )
    if operation is None or not operation.startswith(_CALLS):
        return None
    prompt = decoded(attributes.get("ai.prompt.messages") or attributes.get("ai.prompt"))
    if isinstance(prompt, dict):
        prompt = prompt.get("messages") or prompt.get("prompt")
    text = next(
        filter(None, map(attributes.get, ("ai.response.text", "ai.response.object", "ai.result.text"))), ""
    )
    calls = decoded(attributes.get("ai.response.toolCalls"))
    reply = {"role": "assistant", "content": text, "tool_calls": calls}
    return Reading(
        role="agent" if operation in _CALLS else "model",
        agent=name_in(attributes, "ai.telemetry.functionId"),
        inputs=payload(prompt, "user"),
        outputs=find_messages(reply) if text or calls else [],
        input_tokens=count_in(attributes, "ai.usage.inputTokens", "ai.usage.promptTokens"),
        output_tokens=count_in(attributes, "ai.usage.outputTokens", "ai.usage.completionTokens"),
        model=name_in(attributes, "ai.response.model", "ai.model.id"),
        response_id=name_in(attributes, "ai.response.id"),
    )
