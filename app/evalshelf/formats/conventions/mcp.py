"""The spans of MCP's own clients and servers, which often repeat a call that a framework tells of."""

from evalshelf.formats.conventions.reading import Reading, name_in
from evalshelf.formats.otlp.model import RawSpan

SIGNS = ("mcp.method.name",)
_CALL = "tools/call"


def read(span: RawSpan) -> Reading | None:
    if span.attributes.get("mcp.method.name") != _CALL:
        return None
    tool = name_in(span.attributes, "mcp.tool.name") or span.name.partition(_CALL)[2].strip()[:255]
    return Reading(role="tool", tool=tool or None, over_mcp=True)
