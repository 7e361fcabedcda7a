"""Puts an agent's tool calls together from its tools' spans and its model's messages."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from evalshelf.contracts.calls import ToolCall
from evalshelf.rules.traces.echoes import own_call
from evalshelf.rules.traces.nodes import Call, Node, in_time


@dataclass
class _Asked:
    call: Call
    by: Node
    span: Node | None = None


def of_agent(parts: Sequence[Node], echoes: Mapping[str, Sequence[Node]], is_plain: bool) -> list[ToolCall]:
    """`echoes` has those of each tool span. `is_plain` is for a model client without a framework.

    Where a framework tells of tools in spans, a call that is only in the messages was not made. Otherwise
    one counts once it has a result, and for a plain client without spans of tools even before.
    """
    spans = sorted([part for part in parts if part.role == "tool" and part.tool], key=in_time)
    if not (
        askers := [part for part in parts if part.role == "model" and (part.calls or part.earlier_calls)]
    ):
        return [ToolCall(*_with_echoes(span, echoes.get(span.span_id, ()))[:4]) for span in spans]
    asked = _asked(sorted(askers, key=in_time))
    waiting, due = defaultdict[str, list[_Asked]](list), asked[::-1]
    timed: list[tuple[int, Call]] = []
    unasked: Counter[str] = Counter()
    for span in spans:
        while due and due[-1].by.start <= span.start:
            one = due.pop()
            # What an earlier model call asked for, and did not get, is not this span's.
            if (same := waiting[one.call.name]) and same[0].by is not one.by:
                same.clear()
            same.append(one)
        call = _with_echoes(span, echoes.get(span.span_id, ()))
        name = call.name
        if span.over_mcp and name not in waiting:
            name = next((known for known in waiting if known.endswith(f"_{name}")), name)
        if options := waiting.get(name):
            one = next((o for o in options if _is_same(o.call, call)), options[0])
            options.remove(one)
            one.span, call = span, _filled(call, one.call)._replace(name=name)
        else:
            unasked[name] += 1
        timed.append((span.start, call))
    only_mcp = all(span.over_mcp for span in spans)
    # A span that no message asked for may be one of these calls under another name.
    if only_mcp or (is_plain and not unasked):
        timed += [
            (start, call)
            for start, call in _without_span(asked, unasked)
            if (is_plain and only_mcp) or (call.result is not None and not _is_handoff(call))
        ]
    return [ToolCall(*call[:4]) for _, call in sorted(timed, key=lambda pair: pair[0])]


def _with_echoes(span: Node, echoes: Sequence[Node]) -> Call:
    """An attempt that ended before another began was retried, and its error is not the call's."""
    call, latest = own_call(span), max(echo.start for echo in echoes) if echoes else 0
    for echo in reversed(echoes):
        told = own_call(echo)
        call = _filled(call, told if echo.end >= latest else Call(told.name, told.arguments))
    return call


def _without_span(asked: Sequence[_Asked], unasked: Counter[str]) -> Iterator[tuple[int, Call]]:
    """Each with a time that keeps it after those asked for before it."""
    start = 0
    for one in asked:
        start = max(start, (one.span or one.by).start)
        if one.span is not None:
            continue
        if unasked[one.call.name]:
            unasked[one.call.name] -= 1
        else:
            yield start, one.call


def _is_handoff(call: Call) -> bool:
    """Frameworks offer one to the model as a tool, and answer it with the next agent's name."""
    names_agent = isinstance(call.result, dict) and "assistant" in call.result
    return call.name.startswith("transfer_to_") and (names_agent or not call.arguments)


def _asked(models: Sequence[Node]) -> list[_Asked]:
    """Each once, though every later model call repeats it, and then with its result."""
    found: list[_Asked] = []
    by_name: dict[str, list[_Asked]] = defaultdict(list)
    by_id: dict[str | None, _Asked] = {}
    for model in models:
        seen: Counter[str] = Counter()
        for call in (Call(*values) for values in model.earlier_calls or ()):
            if not call.name:
                if answered := by_id.get(call.id):
                    answered.call = _filled(answered.call, call)
                continue
            known, place = by_name[call.name], seen[call.name]
            if call.id:
                ids = (n for n in range(place, len(known)) if known[n].call.id == call.id)
                place = next(ids, place)
            seen[call.name] = place + 1
            if place < len(known):
                known[place].call = _filled(known[place].call, call)
            else:
                known.append(_Asked(call, model))
                found.append(known[-1])
        for values in model.calls or ():
            found.append(_Asked(Call(*values), model))
            by_name[found[-1].call.name].append(found[-1])
            by_id[found[-1].call.id] = found[-1]
    return found


def _is_same(asked: Call, call: Call) -> bool:
    return (call.id is not None and asked.id == call.id) or asked.arguments == call.arguments


def _filled(call: Call, other: Call) -> Call:
    """LangChain gives a tool's only argument without its name, so an object is worth more."""
    keeps = isinstance(call.arguments, dict) or other.arguments is None
    return call._replace(
        arguments=call.arguments if keeps else other.arguments,
        result=other.result if call.result is None else call.result,
        error=call.error or other.error,
    )
