"""Asks an HTTP agent."""

import secrets
from typing import TYPE_CHECKING, Any

from evalshelf.contracts.validation import clean
from evalshelf.outbound.failures import CallFailed
from evalshelf.outbound.reply import Reply
from evalshelf.rules.common.wording import shorten
from evalshelf.rules.scoring.answers import read_answer
from evalshelf.rules.scoring.reasoning import set_apart

if TYPE_CHECKING:
    from evalshelf.outbound.connection import Connection


async def ask(connection: "Connection", given: Any, case_id: str, trial: int, trace_id: str) -> Reply:
    body = {"input": given, "case_id": case_id, "trial": trial}
    headers = {"traceparent": f"00-{trace_id}-{secrets.token_hex(8)}-01"}
    response = await connection.send("POST", connection.endpoint.url, body, headers)
    try:
        said = response.json()
        reply = Reply(read_answer({**said, "output": said["output"]}))
    except (ValueError, KeyError, TypeError, RecursionError):
        quoted = shorten(clean(response.text), 200)
        raise CallFailed(f'The answer is not of the form {{"output", "tools_called"?}}: {quoted}') from None
    reply.reasoning, reply.answer.output = set_apart(reply.answer.output)
    return reply
