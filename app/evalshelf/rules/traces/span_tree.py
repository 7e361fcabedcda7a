"""Reads a whole trace: who the agent is, what it was asked, what it called and answered."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile
from typing import Literal

from evalshelf.contracts import limits
from evalshelf.contracts.calls import ToolCall
from evalshelf.rules.traces import echoes, tool_calls
from evalshelf.rules.traces.nodes import Node, in_time

# Its outermost span; also an agent span; or also the answer, since it was last seen asking for a tool.
Lack = Literal["root", "agent", "answer"]


@dataclass(frozen=True)
class Exchange:
    input: str | None
    answer: str | None
    calls: list[ToolCall]
    error: str | None
    # The one that spoke last.
    model: str | None
    # The spans that were given the input, and so may hold the turns before it.
    askers: list[Node]

    @property
    def tools(self) -> list[str]:
        return [call.name for call in self.calls]


class SpanTree:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes = {node.span_id: node for node in sorted(nodes, key=in_time)}
        self._children: dict[str | None, list[Node]] = defaultdict(list)
        for node in self.nodes.values():
            self._children[node.parent_id].append(node)
        # Parents first. A span whose parent never came, or that is its own ancestor, is a root.
        self.walk: list[tuple[Node, int]] = []
        self._index: dict[str, int] = {}
        # For a tool span, the one that it stands in with no agent or model between.
        callers: dict[str, Node] = {}
        orphans = [node for node in self.nodes.values() if node.parent_id not in self.nodes]
        for root in [*orphans, *self.nodes.values()]:
            stack: list[tuple[Node, int, Node | None]] = [(root, 0, None)]
            while stack:
                node, depth, caller = stack.pop()
                if node.span_id not in self._index:
                    self._index[node.span_id] = len(self.walk)
                    self.walk.append((node, depth))
                    if caller and node.role == "tool":
                        callers[node.span_id] = caller
                    if children := self._children.get(node.span_id):
                        caller = node if node.role == "tool" else None if node.role else caller
                        stack += [(child, depth + 1, caller) for child in reversed(children)]
        self._echoes: dict[str, list[Node]] = defaultdict(list)
        self._echoed: dict[str, str] = {}
        tools = [node for node in self.nodes.values() if node.role == "tool"]
        if callers or any(node.over_mcp for node in tools):
            self._echoed = echoes.find(tools, callers)
            for node in (node for node, _ in self.walk if node.span_id in self._echoed):
                repeated = self._echoed[node.span_id]
                self._echoed[node.span_id] = first = self._echoed.get(repeated, repeated)
                self._echoes[first].append(node)
        self._agent, self._plain_model = self._find_agent()

    def head(self) -> Node | None:
        """The span that stands for the agent. For a plain model client, that is the outermost."""
        if (model := self._plain_model) is None:
            return self._agent
        return [model, *self._ancestors(model)][-1]

    def agent_name(self) -> str | None:
        named = self._agent or self._plain_model or next((n for n in self.nodes.values() if n.agent), None)
        return named.agent if named else None

    def owners(self, span_id: str | None) -> list[Node]:
        """Those that can say whose span it is, the surest first. A model call may name only its service."""
        own = [node, *self._ancestors(node)] if (node := self.nodes.get(span_id or "")) else []
        return [*[one for one in own if one.role == "agent"][:1], *filter(None, [self._agent]), *own[:1]]

    def session_id(self) -> str | None:
        """The outermost, since a sub-agent may begin a session of its own."""
        return next((node.session_id for node, _ in self.walk if node.session_id), None)

    def lacks(self) -> Lack | None:
        """A span is sent when it ends, so the root comes last. That of another service never does."""
        if self._children.get(None):
            return None
        if self._agent and self._agent.role == "agent":
            return "root"
        models = (node for node in self.nodes.values() if node.role == "model")
        last = max(models, key=lambda node: node.end, default=None)
        return "answer" if last and last.calls_tool else "agent"

    def exchange(self, node: Node | None = None) -> Exchange:
        """The exchange that this span is part of, handoffs included. By default, the trace's own."""
        node = node or self.head() or self.walk[0][0]
        for ancestor in self._ancestors(node):
            if ancestor.role == "tool":
                break
            if ancestor.role == node.role == "agent" and ancestor.agent == node.agent:
                node = ancestor
        turns = self._turns(node)
        each = [list(self._parts_of(turn)) for turn in turns]
        parts = list(chain.from_iterable(each))
        answer, speakers = self._answer(turns[-1]), _speakers_among(each[0])
        askers = [part for part in [turns[0], *speakers] if part.input]
        if self._is_plain(node):
            askers = _without_guards(askers)
        models = [part for part in parts if part.model and part.role == "model"] or turns
        return Exchange(
            input=askers[0].input if askers else None,
            answer=answer,
            calls=tool_calls.of_agent(parts, self._echoes, self._is_plain(node)),
            error=turns[-1].error if answer is None else None,
            model=max(models, key=lambda part: part.end).model,
            askers=askers,
        )

    def later_calls(self) -> list[ToolCall]:
        """Those of the agent's further runs in this trace, as when a case with follow-ups is played."""
        agent = self._agent
        if agent is None or [node.role for node in self.nodes.values()].count(agent.role) == 1:
            return []
        runs = [n for n in self._own_parts(0, -1) if (n.role, n.agent) == (agent.role, agent.agent)]
        calls: list[ToolCall] = []
        end = max(turn.end for turn in self._turns(agent)) if len(runs) > 1 else agent.end
        for run in sorted(runs, key=in_time)[: limits.FOLLOW_UPS + 1]:
            if run.start >= end and run is not agent:
                calls += self.exchange(run).calls
                end = max(turn.end for turn in self._turns(run))
        return calls

    def answers(self) -> list[str]:
        """Every text of the agent's own, newest first."""
        turns = self._turns(self.head() or self.walk[0][0])
        speakers = [node for turn in turns for node in (turn, *self._speakers(turn))]
        return [node.answer for node in sorted(speakers, key=lambda node: -node.end) if node.answer]

    def _find_agent(self) -> tuple[Node | None, Node | None]:
        """The agent's span or else, of a plain model client, the first call."""
        if self.walk and self.walk[0][0].role == "agent":
            return self.walk[0][0], None
        outside = list(self._own_parts(0, -1))
        for nodes in (outside, [node for node, _ in self.walk]):
            first = {node.role: node for node in reversed(nodes)}
            if agent := first.get("agent") or first.get("chain"):
                return agent, None
            if "model" in first and nodes is outside:
                return None, first["model"]
        return None, None

    def _is_plain(self, node: Node) -> bool:
        return self._plain_model is not None and node is self.head()

    def _ancestors(self, node: Node) -> Iterator[Node]:
        while (parent := self.nodes.get(node.parent_id or "")) and (
            self._index[parent.span_id] < self._index[node.span_id]
        ):
            yield parent
            node = parent

    def _parts_of(self, node: Node) -> Iterator[Node]:
        """Its descendants. A plain model client has the whole trace, since its calls may lack a parent."""
        start = self._index[node.span_id]
        return (
            self._own_parts(0, -1)
            if self._is_plain(node)
            else self._own_parts(start + 1, self.walk[start][1])
        )

    def _own_parts(self, start: int, top: int) -> Iterator[Node]:
        """Without echoes, and without a sub-agent that was called as a tool or anything that it did."""
        tool_depth = skip_depth = None
        for index in range(start, len(self.walk)):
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
            if part.span_id not in self._echoed:
                yield part

    def _speakers(self, node: Node) -> list[Node]:
        return _speakers_among(self._parts_of(node))

    def _last_word(self, node: Node) -> Node | None:
        """The span whose output ends this agent's turn."""
        if node.answer is not None and not self._is_plain(node):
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


def _speakers_among(parts: Iterable[Node]) -> list[Node]:
    return sorted([part for part in parts if part.role in ("model", "agent")], key=in_time)


def _without_guards(askers: list[Node]) -> list[Node]:
    """A guard or router that goes first quotes the user's text in a prompt of its own."""

    def is_guard(node: Node) -> bool:
        text, said = node.input or "", askers[-1].input or ""
        return said != text and said in text and not node.calls_tool

    return list(dropwhile(is_guard, askers))
