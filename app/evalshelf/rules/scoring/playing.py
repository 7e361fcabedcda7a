"""Plays a case's follow-ups: what the agent gets at each turn, and what its turns add up to."""

import copy
from collections.abc import Iterator
from typing import Any

from evalshelf.contracts.calls import ToolCall
from evalshelf.contracts.cases import Case
from evalshelf.rules.common.chats import Chat, as_chat, message
from evalshelf.rules.costs.usage import UNREPORTED, Use
from evalshelf.rules.scoring.answers import Answer


class Play:
    """A case without follow-ups has one turn, which gets its input as it is."""

    def __init__(self, case: Case) -> None:
        self._case, self._output = case, None
        self._chat: Chat | None = list(as_chat(case.input)) if case.follow_ups else None
        self._calls: list[ToolCall] | None = None
        self._usage: list[Use] = []
        self._asked = 0
        self._heard = 0

    def turns(self) -> Iterator[Any]:
        """Copies, since agents append to a list of messages. `hear` each answer before the next."""
        self._asked = 1
        yield copy.deepcopy(self._chat or self._case.input)
        for text in self._case.follow_ups:
            self._chat, self._output = [*(self._chat or []), message("user", text)], None
            self._asked += 1
            yield copy.deepcopy(self._chat)

    def hear(self, answer: Answer) -> None:
        self._output, self._heard = answer.output, self._heard + 1
        self._usage += answer.usage or [UNREPORTED]
        if self._chat:
            self._chat.append(message("assistant", answer.output))
        if answer.calls is not None:
            self._calls = (self._calls or []) + answer.calls

    @property
    def answer(self) -> Answer:
        """After a crash it has the chat and the calls so far, and no output."""
        usage = self._usage + [UNREPORTED] * (self._asked - self._heard)
        is_reported = any(use != UNREPORTED for use in usage)
        return Answer.of(self._output, self._calls, self._chat, usage if is_reported else ())
