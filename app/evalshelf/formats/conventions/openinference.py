"""OpenInference, as its instrumentors for LangChain, OpenAI Agents and others write it."""

from evalshelf.formats.conventions.reading import Reading, count_in, name_in, payload
from evalshelf.formats.messages import Said, decoded, find_messages, unflatten
from evalshelf.formats.otlp.model import Attributes, RawSpan


def read(span: RawSpan) -> Reading | None:
    attributes = span.attributes
    kind = name_in(attributes, "openinference.span.kind")
    if kind is None:
        # A long history overflows the SDK's 128 attributes, which drops the oldest: the kind among them.
        if "input.value" not in attributes and "output.value" not in attributes and len(attributes) < 64:
            return None
        if not any(key.startswith(("llm.input_messages.", "llm.output_messages.")) for key in attributes):
            return None
    match (kind or "LLM").upper():
        case "LLM":
            return Reading(
                role="model",
                inputs=_model_messages(attributes, "input", "user"),
                outputs=_model_messages(attributes, "output", "assistant"),
                input_tokens=count_in(attributes, "llm.token_count.prompt"),
                output_tokens=count_in(attributes, "llm.token_count.completion"),
            )
        case "TOOL":
            tool = name_in(attributes, "tool.name")
            if tool is None and span.name.startswith("handoff"):
                return Reading(role="handoff")
            return Reading(role="tool", tool=tool or span.name)
        case "AGENT" | "CHAIN" as wrapper:
            reading = _wrapper(span, wrapper == "AGENT")
            reading.inputs = payload(attributes.get("input.value"), "user")
            reading.outputs = payload(attributes.get("output.value"), "assistant")
            return reading
    return None


def _wrapper(span: RawSpan, is_agent: bool) -> Reading:
    if is_agent and (name := name_in(span.attributes, "agent.name")):
        return Reading(role="agent", agent=name)
    metadata = decoded(span.attributes.get("metadata"))
    metadata = metadata if isinstance(metadata, dict) else {}
    name = name_in(metadata, "lc_agent_name")
    # The steps inside a graph repeat its name, and add their node's.
    if name and (span.parent_id is None or span.name == name or "langgraph_node" not in metadata):
        return Reading(role="agent", agent=name)
    if is_agent and "input.value" not in span.attributes and span.parent_id is None:
        return Reading(role="workflow")
    return Reading(role="chain", agent=name or span.name[:255])


def _model_messages(attributes: Attributes, side: str, role: str) -> list[Said]:
    """The flattened messages come last, because they are what a long history cuts short."""
    value = attributes.get(f"{side}.value")
    return (
        find_messages(value)
        or find_messages(unflatten(attributes, f"llm.{side}_messages."))
        or payload(value, role)
    )
