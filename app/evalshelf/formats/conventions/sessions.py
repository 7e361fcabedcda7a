"""The names under which frameworks send the id of a conversation."""

from evalshelf.formats.conventions.reading import name_in
from evalshelf.formats.otlp.model import Attributes

_NAMES = ("session_id", "sessionId", "conversation_id", "conversationId", "thread_id", "threadId", "chat_id")
_PREFIXES = (
    *("traceloop.association.properties.", "ai.telemetry.metadata.", "ai.settings.context."),
    *("langsmith.metadata.", "metadata."),
)
# Best first. Neither `thread.id` nor a bare `thread_id`, which name a thread of the process.
_KEYS = (
    *("pydantic_ai.root_conversation_id", "gen_ai.conversation.id", "session.id", "gen_ai.session.id"),
    *("langfuse.session.id", "mlflow.trace.session"),
    *("gcp.vertex.agent.session_id", "session_id", "conversation_id"),
    *(prefix + name for prefix in _PREFIXES for name in _NAMES),
)
_ANY_KEY = frozenset(_KEYS)


def session_in(attributes: Attributes) -> str | None:
    return None if attributes.keys().isdisjoint(_ANY_KEY) else name_in(attributes, *_KEYS)


def session_in_metadata(metadata: Attributes) -> str | None:
    return name_in(metadata, *_NAMES)
