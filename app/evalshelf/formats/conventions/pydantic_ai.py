"""Pydantic AI keeps the whole conversation, and the result, on its agent span."""

from evalshelf.formats.conventions.reading import Reading, count_in, name_in
from evalshelf.formats.messages import Said, find_messages, split_turn
from evalshelf.formats.otlp.model import RawSpan
from evalshelf.rules.common.wording import as_text

SIGNS = "pydantic_ai.all_messages", "all_messages_events", "final_result", "agent_name"


def read(span: RawSpan) -> Reading | None:
    attributes = span.attributes
    history = attributes.get("pydantic_ai.all_messages") or attributes.get("all_messages_events")
    result = attributes.get("final_result")
    if history is None and result is None and not ("agent_name" in attributes and span.name == "agent run"):
        return None
    inputs, outputs = split_turn(find_messages(history))
    # A structured result arrives through a tool call, so no message holds it as text.
    if result is not None and outputs[-1:] != [answer := Said("assistant", as_text(result))]:
        outputs.append(answer)
    return Reading(
        role="agent",
        agent=name_in(attributes, "agent_name"),
        model=name_in(attributes, "model_name"),
        inputs=inputs,
        outputs=outputs,
        input_tokens=count_in(attributes, "gen_ai.aggregated_usage.input_tokens"),
        output_tokens=count_in(attributes, "gen_ai.aggregated_usage.output_tokens"),
    )
