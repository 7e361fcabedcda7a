"""Tells a tenant's webhooks of events: each is stored with its cause, and sent until it has arrived."""

import asyncio
import importlib
import json
import secrets
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from evalshelf.contracts.base import moment
from evalshelf.contracts.endpoints import Delivery, NewEndpoint, Webhook
from evalshelf.contracts.errors import Invalid
from evalshelf.rules.common import retries
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.windows import DAY, SECOND
from evalshelf.rules.common.wording import from_chat
from evalshelf.services.common import links
from evalshelf.services.common.chores import Found
from evalshelf.store import deliveries, endpoints
from evalshelf.store.database import Database, Tx
from evalshelf.store.tables import DeliveryRow

_TIMEOUT_SECONDS = 15
# Until another worker may take a try for lost.
_LEASE = (_TIMEOUT_SECONDS + 10) * SECOND
_KEPT, _SHOWN = 30 * DAY, 20
_TEST = "webhook.test"


class Event(NamedTuple):
    type: str
    # One line, with users' text through `chat_text`.
    text: str
    # Of the page that it links to.
    path: str
    data: dict[str, Any]


async def announce(tx: Tx, caller: Caller, now: int, event: Event) -> None:
    values = _values(caller, now, event)
    for name in await endpoints.of_kind(tx, caller.tenant_id, webhooks=True):
        await deliveries.add(tx, **values, endpoint=name, due_at=0, tries=0)


async def listed(db: Database, caller: Caller) -> list[Webhook]:
    caller.require("evals:read")
    async with db.read() as tx:
        rows = (await endpoints.of_kind(tx, caller.tenant_id, webhooks=True)).values()
    if not caller.may("instance_admin"):
        return [Webhook(name=row.name, host=None, key_env=None) for row in rows]
    return [Webhook(name=row.name, host=urlsplit(row.url).netloc, key_env=row.key_env) for row in rows]


async def last_deliveries(db: Database, caller: Caller) -> list[Delivery]:
    """Of every dataset, so not for keys."""
    caller.require("person")
    async with db.read() as tx:
        rows = await deliveries.newest(tx, caller.tenant_id, _SHOWN)
    copied = Delivery.model_fields.keys() - {"created_at", "text"}
    return [
        Delivery(
            created_at=moment(row.created_at),
            text=from_chat(row.text),
            **{n: getattr(row, n) for n in copied},
        )
        for row in rows
    ]


async def test(db: Database, caller: Caller, name: str, public_url: str) -> str:
    """Sends an event at once, and only once."""
    caller.require("instance_admin")
    event = Event(_TEST, "This is a test of an Evalshelf webhook.", links.page(caller, "/settings"), {})
    async with db.write() as tx:
        values = _values(caller, db.now(), event)
        row = await deliveries.add(tx, **values, endpoint=name, due_at=db.now() + _LEASE, tries=1)
        endpoint = await _endpoint(tx, row)
    if fault := await _try(db, endpoint, row, public_url):
        raise Invalid(f"{name} does not work. {fault.rstrip('.')}.")
    return f"{name} took a test event."


async def find_due(db: Database, public_url: str, tx: Tx) -> Found:
    """Each webhook has a line of its own, so that one that hangs holds up no other."""
    return {
        key: partial(_send_due, db, public_url, *key) for key in await deliveries.due_webhooks(tx, db.now())
    }


async def _send_due(db: Database, public_url: str, tenant_id: int, name: str) -> None:
    while True:
        async with db.write() as tx:
            if (row := await deliveries.claim(tx, tenant_id, name, db.now(), db.now() + _LEASE)) is None:
                return await deliveries.forget(tx, tenant_id, db.now() - _KEPT)
            endpoint = await _endpoint(tx, row)
        await _try(db, endpoint, row, public_url)


async def _try(db: Database, endpoint: NewEndpoint, row: DeliveryRow, public_url: str) -> str | None:
    """Returns what went wrong."""
    # In a thread, since the imports would hold the pages up.
    await asyncio.to_thread(importlib.import_module, "evalshelf.outbound.webhook")
    from evalshelf.outbound import webhook

    link = public_url + row.path
    timestamp = moment(row.created_at).isoformat().replace("+00:00", "Z")
    body = {
        "type": row.type,
        "timestamp": timestamp,
        "text": f"{row.text} {link}",
        "data": row.data | {"url": link},
    }
    outcome = await webhook.post(endpoint, row.event_id, json.dumps(body), _TIMEOUT_SECONDS)
    async with db.write() as tx:
        if outcome.is_delivered or row.type == _TEST or db.now() >= row.created_at + DAY:
            await deliveries.record(
                tx, row, "delivered" if outcome.is_delivered else "failed", outcome.said, None
            )
        else:
            wait = retries.delivery_delay(row.tries, outcome.asked_wait)
            await deliveries.record(tx, row, "waiting", outcome.said, db.now() + round(wait * SECOND))
    return None if outcome.is_delivered else outcome.said


def _values(caller: Caller, now: int, event: Event) -> dict[str, Any]:
    data = event.data | {"tenant": caller.tenant, "dataset": caller.dataset}
    own = {"tenant_id": caller.tenant_id, "event_id": f"msg_{secrets.token_hex(16)}", "created_at": now}
    return event._replace(data=data)._asdict() | own


async def _endpoint(tx: Tx, row: DeliveryRow) -> NewEndpoint:
    return NewEndpoint.model_validate(
        (await endpoints.by_name(tx, row.tenant_id))[row.endpoint], from_attributes=True
    )
