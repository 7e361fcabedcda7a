"""Makes a case of one exchange."""

from typing import Any, NamedTuple

from evalshelf.contracts import limits
from evalshelf.contracts.calls import ExpectedCall
from evalshelf.contracts.cases import Case, Source
from evalshelf.contracts.traces import TraceChoice
from evalshelf.rules.common.chats import Chat, message
from evalshelf.rules.traces.redaction import redact_all
from evalshelf.rules.traces.span_tree import Exchange


class Made(NamedTuple):
    case: Case
    lost_history: bool
    # Whether arguments were asked for that the trace does not have.
    lacks_arguments: bool


def make_case(case_id: str, trace_id: str, exchange: Exchange, earlier: Chat, wanted: TraceChoice) -> Made:
    def shown(value: Any) -> Any:
        return redact_all(value) if wanted.redact else value

    asked, calls = exchange.input or "", exchange.calls if wanted.expected_arguments else []
    known = [isinstance(call.arguments, dict) and len(calls) <= limits.EXPECTED_CALLS for call in calls]
    case = Case(
        id=case_id,
        input=shown([*earlier, message("user", asked)] if earlier and wanted.history else asked),
        expected_tools=exchange.tools if wanted.expected_tools or wanted.expected_arguments else [],
        expected_calls=[
            ExpectedCall(name=call.name, arguments=shown(call.arguments) if is_known else {})
            for call, is_known in zip(calls, known, strict=True)
            if any(known)
        ],
        reference=shown(exchange.answer) if wanted.reference_from_answer and exchange.answer else None,
        tags=wanted.tags,
        source=Source(kind="trace", trace_id=trace_id),
    )
    return Made(case, bool(earlier) and not wanted.history, not all(known))
