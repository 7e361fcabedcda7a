"""Finds the tool spans that only repeat another: a framework, MCP's client and its server each send one."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate

from evalshelf.rules.traces.nodes import Call, Node


def own_call(node: Node) -> Call:
    return Call(*node.calls[0]) if node.calls else Call(node.tool or "", error=node.error)


def find(tools: Sequence[Node], callers: Mapping[str, Node]) -> dict[str, str]:
    """For each echo's span, the span that it repeats. `callers` has the tool span that each stands in.

    `tools` are in the order of time.
    """
    found = {}
    for node in tools:
        if (caller := callers.get(node.span_id)) and _repeats(node, caller):
            found[node.span_id] = caller.span_id
    # A server that is not told of the caller's span puts its own elsewhere, but at the same time.
    loose = [node for node in tools if node.over_mcp and node.span_id not in found]
    clients = defaultdict(list)
    for node in tools if loose else ():
        for ending in () if node.over_mcp else _endings(node.tool):
            clients[ending].append(node)
    longest = {name: list(accumulate(nodes, _longer)) for name, nodes in clients.items()}
    for node in loose:
        name = _endings(node.tool)[0]
        if begun := bisect_right(clients.get(name, []), node.end, key=lambda client: client.start):
            for client in (clients[name][begun - 1], longest[name][begun - 1]):
                if client.end > node.start:
                    found.setdefault(node.span_id, client.span_id)
    return found


def _longer(one: Node, other: Node) -> Node:
    return max(one, other, key=lambda node: node.end)


def _endings(name: str | None) -> list[str]:
    """Clients put the server's name before a tool's, as in `mcp__shop__refund`. The whole name is first."""
    words = re.findall(r"[^\W_]+", (name or "").lower()) or [name or ""]
    return ["".join(words[n:]) for n in range(len(words))]


def _repeats(node: Node, caller: Node) -> bool:
    if node.over_mcp or caller.over_mcp:
        return _endings(node.tool)[0] in _endings(caller.tool)
    inner, outer = own_call(node), own_call(caller)
    both = [(inner.id, outer.id), (inner.arguments, outer.arguments)]
    return node.tool == caller.tool and all(one == other or None in (one, other) for one, other in both)
