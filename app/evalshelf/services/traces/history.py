"""The turns of a conversation that came before a trace's own."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from evalshelf.contracts import limits
from evalshelf.contracts.calls import ToolCall
from evalshelf.formats.conventions import read_span
from evalshelf.formats.messages import earlier_turns
from evalshelf.rules.common.chats import Chat, message
from evalshelf.rules.traces.span_tree import Exchange
from evalshelf.services.traces.lookup import Stored, load_spans, load_trees
from evalshelf.store import contents, traces
from evalshelf.store.database import Tx
from evalshelf.store.tables import TraceRow

# The agent's span may have only the new message, and its first model call may be a guard or a router.
_SPANS_TRIED = 3


class Earlier(NamedTuple):
    messages: Chat
    # Whether its session has still earlier turns.
    is_cut: bool = False


class Traced(NamedTuple):
    """What a judge sees of a trace."""

    asked: Any
    output: Any
    tool_calls: list[ToolCall] | None
    reference: Any = None


async def shown(tx: Tx, dataset_id: int, trace_ids: Collection[str]) -> dict[str, Traced]:
    """Each with its conversation so far."""
    said = {
        trace_id: tree.exchange() for trace_id, tree in (await load_trees(tx, dataset_id, trace_ids)).items()
    }
    earlier = await of_traces(tx, dataset_id, said)
    return {
        trace_id: Traced(
            [*earlier[trace_id].messages, message("user", one.input)] if trace_id in earlier else one.input,
            one.answer,
            one.calls,
        )
        for trace_id, one in said.items()
    }


async def of_traces(tx: Tx, dataset_id: int, exchanges: Mapping[str, Exchange]) -> dict[str, Earlier]:
    """From the trace itself, or else from its session. A first turn is left out."""
    asked = {trace_id: exchange for trace_id, exchange in exchanges.items() if exchange.input}
    logged, found = (
        await contents.sizes(tx, dataset_id, [i for i, one in asked.items() if one.askers]),
        dict[str, Earlier](),
    )
    keys = [
        (trace_id, node.span_id)
        for trace_id, exchange in asked.items()
        for node in [n for n in exchange.askers if (exchange.input or "") in (n.input or "")][:_SPANS_TRIED]
        if node.has_history or (trace_id, node.span_id) in logged
    ]
    async for batch in load_spans(tx, dataset_id, keys):
        for span in map(Stored.raw, batch):
            before = earlier_turns(read_span(span).inputs)
            if len(before) > len(found.get(span.trace_id, Earlier([])).messages):
                found[span.trace_id] = Earlier([message(said.role, said.text.strip()) for said in before])
    for trace in await traces.in_sessions(tx, dataset_id, asked.keys() - found.keys()):
        rows = await traces.earlier_turns(tx, trace, limits.SESSION_TURNS + 1)
        if messages := _as_chat(rows[-limits.SESSION_TURNS :], asked[trace.trace_id].input):
            found[trace.trace_id] = Earlier(messages, len(rows) > limits.SESSION_TURNS)
    return found


def _as_chat(rows: list[TraceRow], then: str | None) -> Chat:
    """A message that got no answer, and came again, was one turn: a retry, or a step of a tool loop."""
    chat = []
    for row, following in zip(rows, [*(row.input for row in rows[1:]), then], strict=False):
        if row.answer:
            chat += [message("user", row.input), message("assistant", row.answer)]
        elif row.input != following:
            chat.append(message("user", row.input))
    return chat
