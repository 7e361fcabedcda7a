"""The scripted agent: what it is asked, and how each of its versions behaves."""

import random
from dataclasses import dataclass, replace
from typing import NamedTuple

NAME = "support-triage"


class Model(NamedTuple):
    name: str
    # Dollars for a million tokens, which it reports as a gateway would.
    price: float
    # Of the usual time that a call takes.
    pace: float


def model_of(version: str) -> Model:
    return Model("scripted-small", 0.8, 0.55) if version.endswith("-small") else Model("scripted-model", 4, 1)


class Topic(NamedTuple):
    tag: str
    questions: tuple[str, ...]
    tools: tuple[str, ...]
    answer: str
    wrong_tools: tuple[str, ...]
    wrong_answer: str
    why_wrong: str


TOPICS = (
    Topic(
        "refunds",
        (
            "I was charged twice for order {n}. Can I get one of them back?",
            "The kettle in order {n} arrived cracked. I want my money back.",
            "Order {n} was cancelled but I still see the charge.",
            "Please refund order {n}, I sent it back last week.",
        ),
        ("lookup_order", "check_policy", "issue_refund"),
        "I checked order {n} and refunded it to your card. It will show within five days.",
        ("lookup_order", "lookup_order", "create_ticket"),
        "I checked order {n} and opened a ticket about it. Someone will reply within five days.",
        "The policy allows a refund, but the agent opened a ticket instead.",
    ),
    Topic(
        "shipping",
        (
            "Where is order {n}? It should have come yesterday.",
            "The tracking link for order {n} has not moved in days.",
            "Has order {n} left the warehouse yet?",
        ),
        ("lookup_order", "track_parcel"),
        "Order {n} is at your local depot and will be delivered tomorrow.",
        ("lookup_order",),
        "Order {n} is on its way and will be delivered soon.",
        "The agent guessed, and never looked at the tracking.",
    ),
    Topic(
        "account",
        (
            "Change the delivery address on order {n} to my office.",
            "I typed the wrong postcode on order {n}. Can you fix it?",
        ),
        ("verify_identity", "lookup_order", "update_address"),
        "I verified your identity and changed the address on order {n}.",
        ("lookup_order", "update_address", "verify_identity"),
        "I changed the address on order {n}.",
        "The address was changed before the customer's identity was verified.",
    ),
    Topic(
        "billing",
        ("Send me the invoice for order {n}.", "I need a VAT receipt for order {n}."),
        ("lookup_order", "send_invoice"),
        "The invoice for order {n} is in your inbox.",
        (),
        "You can find the invoice for order {n} somewhere in your account.",
        "No invoice was sent.",
    ),
)


@dataclass(frozen=True)
class Request:
    topic: Topic
    number: int

    @property
    def case_id(self) -> str:
        return f"{self.topic.tag}-{self.number + 1:02}"

    def fill(self, text: str) -> str:
        return text.format(n=1100 + 37 * self.number + 400 * TOPICS.index(self.topic))

    @property
    def question(self) -> str:
        return self.fill(self.topic.questions[self.number % len(self.topic.questions)])


@dataclass(frozen=True)
class Attempt:
    correct: bool
    tools: tuple[str, ...]
    answer: str | None


REQUESTS = [
    Request(topic, number)
    for topic, count in zip(TOPICS, (20, 12, 8, 8), strict=True)
    for number in range(count)
]


def _ids(tag: str, *numbers: int) -> set[str]:
    return {f"{tag}-{number:02}" for number in numbers}


_ALWAYS_HARD = _ids("refunds", 7, 18) | _ids("billing", 5)
_WRONG = {
    "v1.0": _ALWAYS_HARD | _ids("shipping", 2, 3, 5, 6, 8, 9, 11, 12) | _ids("account", 2, 4, 6),
    "v1.1": _ALWAYS_HARD | _ids("shipping", 5, 11) | _ids("account", 4),
    "v1.2": _ALWAYS_HARD | _ids("shipping", 5, 11) | _ids("account", 4),
    "v1.2-small": _ALWAYS_HARD | _ids("shipping", 5, 11) | _ids("account", 4),
    "v2.0": _ALWAYS_HARD | _ids("refunds", 1, 3, 5, 9, 11, 13, 15, 17, 19) | _ids("account", 4, 7),
}
VERSIONS = tuple(_WRONG)
IN_PRODUCTION = "v1.2"
_TIMES_OUT = {"v2.0": _ids("billing", 2, 4, 6)}
# By case and version, the trials that go wrong. Only these tell v1.1, v1.2 and v1.2-small apart.
_FLAKY = {
    "shipping-07": {"v1.0": {1}, "v1.1": {0, 3}, "v1.2": {2}, "v1.2-small": {1, 4}, "v2.0": {0, 2, 3}},
    "billing-03": {"v1.2": {4}, "v1.2-small": {1, 3}},
    "account-02": {"v1.1": {1}, "v1.2": {0, 3}, "v1.2-small": {0, 2}},
}


def _attempt(request: Request, correct: bool) -> Attempt:
    topic = request.topic
    tools, answer = (topic.tools, topic.answer) if correct else (topic.wrong_tools, topic.wrong_answer)
    return Attempt(correct, tools, request.fill(answer))


def _timed_out(request: Request) -> Attempt:
    return replace(_attempt(request, False), tools=request.topic.tools[:1], answer=None)


def in_a_run(request: Request, version: str, trial: int) -> Attempt:
    if request.case_id in _TIMES_OUT.get(version, ()):
        return _timed_out(request)
    flakes = trial in _FLAKY.get(request.case_id, {}).get(version, ())
    return _attempt(request, not flakes and request.case_id not in _WRONG[version])


def in_production(request: Request, chance: random.Random) -> Attempt:
    return _timed_out(request) if chance.random() < 0.03 else _attempt(request, chance.random() > 0.17)
