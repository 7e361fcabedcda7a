"""GenAI content in span events or log records: one event a call, or one a message as Strands sends."""

import re
from collections.abc import Iterable

from evalshelf.formats.conventions.reading import Reading
from evalshelf.formats.messages import Said, decoded, find_messages, messages_or_text
from evalshelf.formats.otlp.model import Event, RawSpan

SIGNS = ()
_MESSAGE_EVENT = re.compile(r"gen_ai\.(user|assistant|system|tool)\.message")
_CONTENT_KEYS = frozenset(["gen_ai.input.messages", "gen_ai.output.messages"])


def is_content(event: Event) -> bool:
    return event.name.startswith("gen_ai.") or not _CONTENT_KEYS.isdisjoint(event.attributes)


def read(span: RawSpan) -> Reading | None:
    return read_events(span.events) if span.events else None


def read_events(events: Iterable[Event]) -> Reading:
    reading = Reading()
    for name, _, fields in events:
        if match := _MESSAGE_EVENT.fullmatch(name):
            reading.inputs += find_messages({**fields, "role": match[1]})
        elif name == "gen_ai.choice":
            reading.outputs += _choice(fields.get("message", fields.get("content")))
        else:
            asked = fields.get("gen_ai.input.messages", fields.get("gen_ai.prompt"))
            answered = fields.get("gen_ai.output.messages", fields.get("gen_ai.completion"))
            reading.inputs += messages_or_text(asked, "user")
            reading.outputs += messages_or_text(answered, "assistant")
    return reading


def _choice(message: object) -> list[Said]:
    found = decoded(message)
    if isinstance(found, dict) and found.keys() & {"role", "content", "tool_calls"}:
        return find_messages({**found, "role": "assistant"})
    return find_messages({"role": "assistant", "content": message}) if message else []
