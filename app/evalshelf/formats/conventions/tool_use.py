"""Tool calls with their arguments and results, from a tool's span or from a model's messages."""

from contextlib import suppress
from typing import Any

from evalshelf.contracts.calls import read_call, structured
from evalshelf.contracts.errors import TooLarge
from evalshelf.contracts.validation import clean, unstorable
from evalshelf.formats.conventions.reading import Reading
from evalshelf.formats.files.cells import structure
from evalshelf.formats.messages import Said, call_id, find_messages, split_turn
from evalshelf.formats.otlp.model import RawSpan
from evalshelf.rules.common.calls import cut
from evalshelf.rules.common.wording import as_text, shorten
from evalshelf.rules.traces.nodes import Call

# Every later model call of a turn repeats a result, so only a short one is kept again.
_SHORT_RESULT = 500
_ERROR_CHARACTERS = 2_000


def of_tool(span: RawSpan, reading: Reading) -> Call:
    arguments, result, failed = reading.arguments, reading.result, reading.failed
    # Strands tells of both in message events.
    for said in reading.inputs if arguments is None else ():
        arguments = read_call(said.calls[0]).arguments if said.calls else said.text
    for said in reading.outputs if result is None else ():
        result, failed = said.text, failed or said.failed
    result, says_failed = (None, False) if result is None else _unwrapped(_value(result))
    error = None
    if span.error or failed or says_failed or "error.type" in span.attributes:
        raised = (event.attributes.get("exception.message") for event in span.events)
        told = span.error != "error" and span.error, *raised, result, span.attributes.get("error.type")
        error = shorten(as_text(next(filter(None, told), "error")), _ERROR_CHARACTERS)
    return Call(
        reading.tool or "",
        None if arguments is None else _arguments(arguments),
        cut(result),
        error,
        reading.call_id,
    )


def asked_in(outputs: list[Said]) -> list[Call]:
    """With their results, if the output holds the model's whole turn."""
    for said in outputs:
        if said.calls:
            return [call for call in _answered(split_turn(outputs)[1], keep_results=True) if call.name]
    return []


def made_before(inputs: list[Said], is_alone: bool) -> list[Call]:
    """This turn's calls that a model call was told of. Those of earlier turns are not its own.

    Where the provider keeps the history, a result comes without its call, and has only that one's id.
    """
    return _answered(turn, is_alone) if (turn := split_turn(inputs)[1]) else []


def _answered(turn: list[Said], keep_results: bool) -> list[Call]:
    calls: list[Call] = []
    # The places of those without a result yet, and of each by its id.
    waiting: dict[int, None] = {}
    by_id: dict[str | None, int] = {}
    last_reply = max((n for n, said in enumerate(turn) if said.role == "assistant"), default=0)
    for n, said in enumerate(turn):
        for given in said.calls:
            call, own_id = read_call(given), call_id(given)
            waiting[len(calls)], by_id[own_id] = None, len(calls)
            calls.append(Call(clean(call.name), _arguments(call.arguments), id=own_id))
        if said.role == "tool" and said.answers and not waiting and said.answers not in by_id:
            waiting[len(calls)] = None
            calls.append(Call("", id=said.answers))
        if said.role == "tool" and waiting:
            place = by_id.get(said.answers, -1) if said.answers else -1
            place = place if place in waiting else next(iter(waiting))
            del waiting[place]
            if keep_results or n > last_reply or len(said.text) <= _SHORT_RESULT:
                result, says_failed = _unwrapped(_value(said.text))
                error = shorten(as_text(result), _ERROR_CHARACTERS) or "error"
                calls[place] = calls[place]._replace(
                    result=cut(result), error=error if said.failed or says_failed else None
                )
    return calls


def _value(given: Any) -> Any:
    if isinstance(given, str):
        return clean(value) if isinstance(value := structured(given), str) else value
    return clean(as_text(given)) if given is not None and unstorable([[[[[[[given]]]]]]]) else given


def _arguments(given: Any) -> Any:
    value = _value(given)
    # LangChain writes them as Python does.
    if isinstance(value, str) and value.startswith("{'"):
        with suppress(ValueError, TooLarge):
            value = _value(structure(value))
    # OpenLLMetry wraps them, with what else it knows of the call.
    match value:
        case {"input_str": _, "inputs": dict(inner)} | {"args": [], "kwargs": dict(inner)}:
            return inner
        case {"input_str": str(text)}:
            return _arguments(text)
        case {"args": list(), "kwargs": dict()}:
            # Those passed by position have no names.
            return as_text(value)
    return value


def _unwrapped(result: Any) -> tuple[Any, bool]:
    """Without the envelope of MCP or LangChain, and whether that says that the call failed."""
    match result:
        case {"output": {"lc": _} as inner}:
            return _unwrapped(inner)
        case {"type": "tool", "data": dict()} | {"lc": _, "kwargs": dict()} if said := find_messages(result):
            return _value(said[0].text), said[0].failed
        case {"content": list(parts)} if result.keys() & {"isError", "is_error"}:
            return _unwrapped(parts)[0], bool(result.get("isError") or result.get("is_error"))
        case [{"text": str(text)} as part] if (
            part.get("type", "text") == "text" and part.keys() <= _TEXT_PART
        ):
            return _value(text), False
    return result, False


_TEXT_PART = {"type", "text", "annotations", "meta", "_meta"}
