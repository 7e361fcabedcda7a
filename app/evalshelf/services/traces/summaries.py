"""Stores what the spans of traces add up to, and lets scores and trials catch up with it."""

from collections.abc import Mapping

from evalshelf.contracts.traces import AGENT_OPERATION
from evalshelf.rules.common.calls import as_reported
from evalshelf.rules.costs.usage import packed, summed, tokens_of
from evalshelf.rules.traces.span_tree import SpanTree
from evalshelf.rules.traces.usage import calls_in
from evalshelf.services.common.threads import offload
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.traces import otlp_scores
from evalshelf.store import replays, traces
from evalshelf.store.traces import TraceValues


async def put(writer: RunWriter, trees: Mapping[str, SpanTree], changed_at: int) -> None:
    dataset_id = writer.caller.dataset_id
    spans = sum(len(tree.nodes) for tree in trees.values())
    rows = await offload(spans, lambda: [_summary(dataset_id, *trace, changed_at) for trace in trees.items()])
    await traces.put(writer.tx, rows)
    await replays.flag_new(writer.tx, dataset_id, trees)
    await otlp_scores.catch_up(writer, trees)


def _summary(dataset_id: int, trace_id: str, tree: SpanTree, changed_at: int) -> TraceValues:
    head, exchange, nodes = tree.head(), tree.exchange(), tree.nodes.values()
    usage = summed(calls_in(tree.walk))
    input_tokens, output_tokens = tokens_of(usage)
    later_calls = tree.later_calls()
    return TraceValues(
        dataset_id=dataset_id,
        trace_id=trace_id,
        name=tree.walk[0][0].name,
        agent=tree.agent_name(),
        agent_span_id=head.span_id if head else None,
        stands_in=head is not None and head.operation != AGENT_OPERATION,
        start_at=min(node.start for node in nodes),
        end_at=max(node.end for node in nodes),
        span_count=len(nodes),
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        session_id=tree.session_id(),
        model=exchange.model,
        facets=traces.facets(exchange.calls + later_calls, (node.model for node in nodes if node.model)),
        agent_error=exchange.error if head else None,
        input=exchange.input,
        answer=exchange.answer,
        tool_calls=as_reported(exchange.calls),
        later_calls=as_reported(later_calls) or None,
        usage=packed(usage),
        lacks=tree.lacks(),
        changed_at=changed_at,
    )
