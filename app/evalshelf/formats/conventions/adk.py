"""What Google's Agent Development Kit adds to the GenAI conventions."""

from evalshelf.formats.conventions.reading import Reading
from evalshelf.formats.otlp.model import RawSpan

# After parallel calls it adds a span that holds all their results, and is no call.
MERGED_TOOLS = frozenset(["(merged tools)", "(merged)", "execute_tool (merged)"])
_ARGUMENTS, _RESULT = "gcp.vertex.agent.tool_call_args", "gcp.vertex.agent.tool_response"
SIGNS = (_ARGUMENTS,)


def read(span: RawSpan) -> Reading | None:
    if _ARGUMENTS not in span.attributes:
        return None
    # With content capture off, it sends an empty object.
    arguments, result = (
        None if (given := span.attributes.get(key)) == "{}" else given for key in (_ARGUMENTS, _RESULT)
    )
    return Reading(arguments=arguments, result=result)
