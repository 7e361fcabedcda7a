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
    if loose := [node for node in tools if node.over_mcp and node.span_id not in found]:
        found |= _during([node for node in tools if not node.over_mcp], loose)
        found |= _within_mcps_client([node for node in loose if node.span_id not in found])
    return found


def _during(frameworks: Sequence[Node], loose: Sequence[Node]) -> dict[str, str]:
    clients, found = defaultdict(list), dict[str, str]()
    for node in frameworks:
        for ending in _endings(node.tool):
            clients[ending].append(node)
    longest = {name: list(accumulate(nodes, _longer)) for name, nodes in clients.items()}
    for node in loose:
        name = _endings(node.tool)[0]
        if begun := bisect_right(clients.get(name, []), node.end, key=lambda client: client.start):
            for client in (clients[name][begun - 1], longest[name][begun - 1]):
                # A longer name may be another tool's, as `web_search` is beside `search`.
                if client.end > node.start and (_endings(client.tool)[0] == name or _fits(node, client)):
                    found.setdefault(node.span_id, client.span_id)
    return found


def _within_mcps_client(loose: Sequence[Node]) -> dict[str, str]:
    """Without a framework's span, the client's and the server's are told apart by their services."""
    longest, found = dict[str | None, Node](), {}
    for node in sorted(loose, key=lambda node: (node.start, -node.end)):
        client = longest[node.tool] = _longer(longest.get(node.tool, node), node)
        if client.agent != node.agent and _fits(node, client):
            found[node.span_id] = client.span_id
    return found


def _fits(node: Node, client: Node) -> bool:
    """By length, since two machines' clocks differ."""
    is_shorter = node.end - node.start <= client.end - client.start
    return is_shorter and _may_be_equal(own_call(node).arguments, own_call(client).arguments)


def _longer(one: Node, other: Node) -> Node:
    return max(one, other, key=lambda node: node.end)


def _words(name: str | None) -> list[str]:
    return re.findall(r"[^\W_]+", (name or "").lower()) or [name or ""]


def _endings(name: str | None) -> list[str]:
    """Clients put the server's name before a tool's, as in `mcp__shop__refund`. The whole name is first."""
    words = _words(name)
    return ["".join(words[n:]) for n in range(len(words))]


def _repeats(node: Node, caller: Node) -> bool:
    if node.over_mcp or caller.over_mcp:
        # Some clients put the server's name last.
        return _endings(node.tool)[0] in (*_endings(caller.tool), *accumulate(_words(caller.tool)))
    inner, outer = own_call(node), own_call(caller)
    both = [(inner.id, outer.id), (inner.arguments, outer.arguments)]
    return node.tool == caller.tool and all(_may_be_equal(*pair) for pair in both)


def _may_be_equal(one: object, other: object) -> bool:
    return one == other or None in (one, other)
