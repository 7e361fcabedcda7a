"""The OpenTelemetry GenAI semantic conventions."""

from evalshelf.formats.conventions.reading import Reading, count_in, first_in, name_in
from evalshelf.formats.messages import messages_or_text
from evalshelf.formats.otlp.model import RawSpan
from evalshelf.rules.traces.nodes import Role

_ROLES: dict[str | None, Role] = {
    "invoke_agent": "agent",
    "invoke_workflow": "workflow",
    "execute_tool": "tool",
    "agent_handoff": "handoff",
    "chat": "model",
    "generate_content": "model",
    "text_completion": "model",
}


def read(span: RawSpan) -> Reading:
    attributes = span.attributes
    operation = name_in(attributes, "gen_ai.operation.name")
    tool = name_in(attributes, "gen_ai.tool.name")
    role = "tool" if tool and not operation else _ROLES.get(operation)
    if role == "tool" and not tool and span.name.startswith("execute_tool "):
        tool = span.name.removeprefix("execute_tool ")
    reading = Reading(
        role=role,
        operation=operation,
        agent=name_in(attributes, "gen_ai.agent.name"),
        tool=tool,
        inputs=messages_or_text(attributes.get("gen_ai.input.messages"), "user"),
        outputs=messages_or_text(attributes.get("gen_ai.output.messages"), "assistant"),
        input_tokens=count_in(attributes, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
        output_tokens=count_in(attributes, "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
        model=name_in(attributes, "gen_ai.response.model", "gen_ai.request.model"),
        response_id=name_in(attributes, "gen_ai.response.id"),
    )
    if tool:
        reading.call_id = name_in(attributes, "gen_ai.tool.call.id")
        reading.arguments = first_in(attributes, "gen_ai.tool.call.arguments", "tool_arguments")
        reading.result = first_in(attributes, "gen_ai.tool.call.result", "tool_response")
        reading.failed = attributes.get("gen_ai.tool.status") == "error"
    return reading
