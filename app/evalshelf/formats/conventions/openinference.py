"""OpenInference, as its instrumentors for LangChain, OpenAI Agents and others write it."""

import re
from typing import Any

from evalshelf.formats.conventions.reading import (
    MANY_ATTRIBUTES,
    Reading,
    count_in,
    first_in,
    name_in,
    numbered_inputs,
    payload,
)
from evalshelf.formats.conventions.sessions import session_in_metadata
from evalshelf.formats.messages import Said, decoded, find_messages, unflatten
from evalshelf.formats.otlp.model import Attributes, RawSpan

SIGNS = "openinference.span.kind", "input.value", "output.value"
# A name with an id in it differs from run to run, so the service's name takes its place.
_RUN_ID = re.compile(r"[0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12}", re.I)
_FLAT = "llm.input_messages.", "llm.output_messages."
_CREWS = frozenset(["crew_id", "crew_key", "flow_id"])


def read(span: RawSpan) -> Reading | None:
    attributes = span.attributes
    kind = name_in(attributes, "openinference.span.kind")
    if kind is None:
        # A long history overflows the SDK's 128 attributes, and the kind can be among those dropped.
        if attributes.keys().isdisjoint(SIGNS) and len(attributes) < MANY_ATTRIBUTES:
            return None
        if not any(key.startswith(_FLAT) for key in attributes):
            return None
    match (kind or "LLM").upper():
        case "LLM":
            response = decoded(attributes.get("output.value"))
            return Reading(
                role="model",
                inputs=_model_messages(attributes, decoded(attributes.get("input.value")), "input", "user"),
                outputs=_model_messages(attributes, response, "output", "assistant"),
                model=name_in(attributes, "llm.model_name"),
                response_id=_response_id(response),
                input_tokens=count_in(attributes, "llm.token_count.prompt"),
                output_tokens=count_in(attributes, "llm.token_count.completion"),
            )
        case "TOOL":
            tool = name_in(attributes, "tool.name")
            if tool is None and span.name.startswith("handoff"):
                return Reading(role="handoff")
            return Reading(
                role="tool",
                tool=tool or span.name,
                arguments=first_in(attributes, "input.value"),
                result=first_in(attributes, "output.value"),
                call_id=name_in(attributes, "tool.id", "tool_call.id"),
            )
        case "AGENT" | "CHAIN" as wrapper:
            metadata = decoded(attributes.get("metadata"))
            metadata = metadata if isinstance(metadata, dict) else {}
            reading = _wrapper(span, wrapper == "AGENT", metadata)
            reading.session_id = session_in_metadata(metadata)
            reading.model = name_in(attributes, "llm.model_name")
            reading.inputs = payload(_input_of(attributes), "user")
            reading.outputs = payload(attributes.get("output.value"), "assistant")
            return reading
    return None


def _wrapper(span: RawSpan, is_agent: bool, metadata: Attributes) -> Reading:
    if is_agent and (name := name_in(span.attributes, "agent.name")):
        return Reading(role="agent", agent=name)
    own_name = None if _RUN_ID.search(span.name[:255]) else span.name[:255]
    if is_agent and span.name.startswith("ClaudeAgentSDK."):
        return Reading(role="agent")
    if not is_agent and not _CREWS.isdisjoint(span.attributes) and ".kickoff" in span.name:
        return Reading(role="agent", agent=None if span.name.lower().startswith("crew.") else own_name)
    name = name_in(metadata, "lc_agent_name")
    # The steps inside a graph repeat its name, and add their node's.
    if name and (span.parent_id is None or span.name == name or "langgraph_node" not in metadata):
        return Reading(role="agent", agent=name)
    if is_agent and "input.value" not in span.attributes and span.parent_id is None:
        return Reading(role="workflow")
    return Reading(role="chain", agent=name or own_name)


def _input_of(attributes: Attributes) -> Any:
    """A crew that is started without inputs is asked its first task."""
    given = attributes.get("input.value")
    match decoded(attributes.get("crew_tasks")):
        case [{"description": str(task)}, *_] if not decoded(given):
            return task
    return given


def _response_id(response: Any) -> str | None:
    if not isinstance(response, dict):
        return None
    of_langchain = response.get("llm_output")
    return name_in(of_langchain if isinstance(of_langchain, dict) else response, "id", "response_id")


def _model_messages(attributes: Attributes, whole: Any, side: str, role: str) -> list[Said]:
    """The flattened messages come last, because they are what a long history cuts short."""
    if found := find_messages(whole):
        return found
    flat = numbered_inputs(attributes, *_FLAT) if side == "input" else unflatten(attributes, _FLAT[1])
    return find_messages(flat) or payload(attributes.get(f"{side}.value"), role)
