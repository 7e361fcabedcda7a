"""MCP and its OAuth. Only `routes` is imported at start, since the SDK takes most of a second."""
