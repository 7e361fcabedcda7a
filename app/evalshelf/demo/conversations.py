"""The demo's conversations: sessions, a set made of them, and a version that refunds the wrong amount."""

import json
import random
import re
from dataclasses import replace

from evalshelf.contracts.calls import ToolCall
from evalshelf.contracts.cases import AppendCases, Case
from evalshelf.contracts.results import ResultsUpload
from evalshelf.contracts.sets import EvalSet, NewSet, Pull
from evalshelf.contracts.traces import FromTraces
from evalshelf.demo.agent import NAME
from evalshelf.demo.telemetry import Exporter, Turn
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.chats import Chat, as_chat, message
from evalshelf.rules.common.windows import DAY, SECOND
from evalshelf.rules.scoring.answers import Answer
from evalshelf.rules.scoring.checks import BUILT_IN
from evalshelf.rules.scoring.playing import Play
from evalshelf.services.common.files import File
from evalshelf.services.runs import uploads
from evalshelf.services.sets import cases, sets
from evalshelf.services.traces import from_traces, ingest
from evalshelf.store.database import Database

SET, GOOD, IN_CENTS = "support-chats", "v1.2", "v1.3"
_ITEMS = ("teapot", "kettle", "lamp", "mirror", "vase", "clock", "toaster", "blender")
_OPENING = "The {item} in order {order} arrived cracked. What did I pay for it?"
_FOLLOW_UPS = ["Could I get that back?", "Yes, do that."]


def _order(chat: Chat) -> str:
    return str(re.findall(r"order (\d+)", chat[0]["content"])[0])


def _price(order: str) -> float:
    return int(order) % 60 + 12.5


def _reply(chat: Chat, version: str) -> Answer:
    """`IN_CENTS` says just what `GOOD` does, and passes a hundred times the amount."""
    order, said = _order(chat), chat[-1]["content"]
    price, of_order = _price(order), {"order_id": order}
    if said == _FOLLOW_UPS[0]:
        call = ToolCall("check_policy", of_order, {"refundable": True})
        return Answer.of(f"You can. Shall I refund ${price:.2f} to your card?", [call])
    if said == _FOLLOW_UPS[1]:
        amount = round(price * 100) if version == IN_CENTS else price
        call = ToolCall("issue_refund", of_order | {"amount": amount}, {"status": "refunded"})
        return Answer.of(f"Done. I have refunded ${price:.2f}.", [call])
    return Answer.of(
        f"I am sorry about that. You paid ${price:.2f}.",
        [ToolCall("lookup_order", of_order, {"total": price})],
    )


async def fill(db: Database, caller: Caller, chance: random.Random) -> None:
    earlier = replace(db, now=lambda: db.now() - DAY)
    trace_ids = await _sessions(db, caller, chance)
    new = NewSet(name=SET, agent=NAME, description="Turns from the demo's sessions, and a chat played live")
    wanted = FromTraces(
        trace_ids=trace_ids, history=True, expected_arguments=True, reference_from_answer=True
    )
    found = await from_traces.preview_new_set(earlier, caller, NAME, wanted)
    found.preview = [_naming_its_price(case) for case in found.preview or []]
    await from_traces.add_previewed(earlier, caller, new, found)
    await cases.append(earlier, caller, SET, AppendCases(cases=_written()))
    pulled = EvalSet.model_validate_json((await sets.pull(db, caller, SET, Pull())).json())
    for version in (GOOD, IN_CENTS):
        rows = "\n".join(json.dumps(row) for case in pulled.cases for row in _results(case, version))
        target = ResultsUpload(agent=NAME, version=version, set=SET, run_id=f"chats-{version}")
        await uploads.upload(earlier, caller, target, File("results.jsonl", rows.encode()))


async def _sessions(db: Database, caller: Caller, chance: random.Random) -> list[str]:
    exporter, trace_ids = Exporter(chance, GOOD, "production"), []
    for number, item in enumerate(_ITEMS):
        chat: Chat = []
        for turn, said in enumerate([_OPENING.format(item=item, order=5310 + 7 * number), *_FOLLOW_UPS]):
            answer = _reply([*chat, message("user", said)], GOOD)
            chat += [message("user", said), message("assistant", answer.output)]
            start = db.now() - (400 + 20_000 * number - 40 * turn) * SECOND
            described = {"gen_ai.conversation.id": f"chat-{801 + number}"}
            trace_ids.append(exporter.trace(Turn(said, answer.calls or [], answer.output), start, described))
    await ingest.receive_spans(db, caller, exporter.body(), "application/json")
    return trace_ids


def _naming_its_price(case: Case) -> Case:
    check = {"type": "number", "value": _price(_order(as_chat(case.input)))}
    return Case.model_validate(case.model_dump() | {"checks": [check]})


def _written() -> list[Case]:
    opening, price = _OPENING.format(item="jug", order=4000), _price("4000")
    played = {
        "id": "refund-after-asking",
        "input": opening,
        "follow_ups": _FOLLOW_UPS,
        "expected_calls": [{"name": "issue_refund", "arguments": {"order_id": "4000", "amount": price}}],
        "checks": [{"type": "number", "value": price}],
    }
    unasked = {
        "id": "no-refund-unasked",
        "input": opening,
        "expected_tools": ["lookup_order"],
        "checks": [
            {"type": "calls", "value": "issue_refund", "negate": True},
            {"type": "contains", "value": ["sorry", "apologise"], "ignore_case": True},
        ],
    }
    return [Case.model_validate(case) for case in (played, unasked)]


def _results(case: Case, version: str) -> list[dict[str, object]]:
    play = Play(case)
    for given in play.turns():
        play.hear(_reply(as_chat(given), version))
    found = [{"name": name} | BUILT_IN[name](case, play.answer)._asdict() for name in ("tools", "case")]
    return [{"case_id": case.id} | row for row in (play.answer.columns(), *found)]
