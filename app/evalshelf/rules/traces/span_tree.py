"""Reads a whole trace: who the agent is, what it was asked, what it called and answered."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

Role = Literal["agent", "workflow", "chain", "model", "tool", "handoff"]


class Node(NamedTuple):
    """What a convention's reader made of one span."""

    span_id: str
    parent_id: str | None
    name: str
    start: int
    end: int
    error: str | None = None
    role: Role | None = None
    agent: str | None = None
    version: str | None = None
    operation: str | None = None
    tool: str | None = None
    input: str | None = None
    answer: str | None = None
    # Whether the output ended in a tool call; None when no output was captured.
    calls_tool: bool | None = None
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True)
class Exchange:
    input: str | None
    answer: str | None
    tools: list[str]
    error: str | None


class SpanTree:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes = {node.span_id: node for node in sorted(nodes, key=_order)}
        self._children: dict[str | None, list[Node]] = defaultdict(list)
        for node in self.nodes.values():
            self._children[node.parent_id].append(node)
        # Parents first. A span whose parent never came, or that is its own ancestor, is a root.
        self.walk: list[tuple[Node, int]] = []
        self._index: dict[str, int] = {}
        orphans = [node for node in self.nodes.values() if node.parent_id not in self.nodes]
        for root in [*orphans, *self.nodes.values()]:
            stack = [(root, 0)]
            while stack:
                node, depth = stack.pop()
                if node.span_id not in self._index:
                    self._index[node.span_id] = len(self.walk)
                    self.walk.append((node, depth))
                    stack += [(child, depth + 1) for child in reversed(self._children.get(node.span_id, ()))]

    def main_agent(self) -> Node | None:
        """The first agent span; in a trace without one, the outermost chain."""
        for role in ("agent", "chain"):
            for node, _ in self.walk:
                if node.role == role:
                    return node
        return None

    def tokens(self) -> tuple[int, int]:
        """Agents often repeat the sum of their model calls, so a span counts only what exceeds it."""
        below: dict[int, tuple[int, int]] = {}
        for node, depth in reversed(self.walk):
            children, siblings = below.pop(depth + 1, (0, 0)), below.get(depth, (0, 0))
            below[depth] = (
                siblings[0] + max(node.input_tokens, children[0]),
                siblings[1] + max(node.output_tokens, children[1]),
            )
        return below.get(0, (0, 0))

    def exchange(self, node: Node) -> Exchange:
        """The exchange that this span is part of, handoffs included."""
        for ancestor in self._ancestors(node):
            if ancestor.role == "tool":
                break
            if ancestor.role == node.role == "agent" and ancestor.agent == node.agent:
                node = ancestor
        turns = self._turns(node)
        parts = [part for turn in turns for part in self._parts_of(turn)]
        answer = self._answer(turns[-1])
        tools = sorted((part for part in parts if part.role == "tool" and part.tool), key=_order)
        inputs = (part.input for part in [turns[0], *self._speakers(turns[0])] if part.input)
        return Exchange(
            input=next(inputs, None),
            answer=answer,
            tools=[part.tool for part in tools if part.tool],
            error=turns[-1].error if answer is None else None,
        )

    def answers(self) -> list[str]:
        """Every text of the agent's own, newest first."""
        turns = self._turns(self.main_agent() or self.walk[0][0])
        speakers = [node for turn in turns for node in (turn, *self._speakers(turn))]
        return [node.answer for node in sorted(speakers, key=lambda node: -node.end) if node.answer]

    def _ancestors(self, node: Node) -> Iterator[Node]:
        while (parent := self.nodes.get(node.parent_id or "")) and (
            self._index[parent.span_id] < self._index[node.span_id]
        ):
            yield parent
            node = parent

    def _parts_of(self, node: Node) -> Iterator[Node]:
        """Descendants, without a sub-agent that was called as a tool or anything that it did."""
        start = self._index[node.span_id]
        top = self.walk[start][1]
        tool_depth = skip_depth = None
        for index in range(start + 1, len(self.walk)):
            part, depth = self.walk[index]
            if depth <= top:
                return
            if skip_depth is not None and depth > skip_depth:
                continue
            skip_depth = None
            if tool_depth is not None and depth <= tool_depth:
                tool_depth = None
            if tool_depth is not None and part.role not in (None, "tool"):
                skip_depth = depth
                continue
            if part.role == "tool" and tool_depth is None:
                tool_depth = depth
            yield part

    def _speakers(self, node: Node) -> list[Node]:
        return sorted((part for part in self._parts_of(node) if part.role in ("model", "agent")), key=_order)

    def _last_word(self, node: Node) -> Node | None:
        """The span whose output ends this agent's turn."""
        if node.answer is not None:
            return node
        speakers = self._speakers(node)
        inner = [part for part in speakers if part.role == "agent" and part.answer is not None]
        return max([*inner, *(p for p in speakers if p.role == "model")], key=lambda p: p.end, default=None)

    def _answer(self, node: Node) -> str | None:
        last = self._last_word(node)
        # "Let me look that up" before a crash is not an answer.
        return None if last is None or (node.error and last.calls_tool) else last.answer

    def _turns(self, node: Node) -> list[Node]:
        """This agent's first turn in a chain of handoffs, and every turn after it."""
        agents = [n for n in self._children[node.parent_id] if n.role == "agent"]
        if node.role != "agent" or len(agents) == 1:
            return [node]
        first = last = agents.index(node)
        while first > 0 and self._hands_off(agents[first - 1], agents[first]):
            first -= 1
        while last + 1 < len(agents) and self._hands_off(agents[last], agents[last + 1]):
            last += 1
        while agents[first].agent != node.agent:
            first += 1
        return agents[first : last + 1]

    def _hands_off(self, node: Node, following: Node) -> bool:
        if node.error or node.agent == following.agent:
            return False
        if any(part.role == "handoff" for part in self._parts_of(node)):
            return True
        last = self._last_word(node)
        if last and last.calls_tool is not None:
            return last.calls_tool
        parent = self.nodes.get(node.parent_id or "")
        return parent is not None and parent.role == "workflow"


def _order(node: Node) -> tuple[int, int, str]:
    return node.start, node.end, node.span_id
