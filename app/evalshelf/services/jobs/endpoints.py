"""The agents and models that the server may call. Callers name one, and never give a URL."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from evalshelf.contracts.endpoints import Endpoint, EndpointKind, NewEndpoint
from evalshelf.contracts.errors import Conflict, Invalid, NotFound
from evalshelf.outbound import agent
from evalshelf.outbound.failures import CallFailed
from evalshelf.outbound.model import Model, deployment_in
from evalshelf.outbound.terms import Terms
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.wording import as_text, plural, shorten
from evalshelf.services.jobs import webhooks
from evalshelf.store import endpoints
from evalshelf.store.database import Database, Tx

if TYPE_CHECKING:
    from evalshelf.outbound.connection import Connection

_AT_ONCE = Terms(timeout=20, tries=1)


async def listed(db: Database, caller: Caller) -> list[Endpoint]:
    caller.require("evals:read")
    async with db.read() as tx:
        rows = await endpoints.of_kind(tx, caller.tenant_id, webhooks=False)
    hidden = {} if caller.may("instance_admin") else dict.fromkeys(["url", "key_env", "key_header"])
    return [
        Endpoint.model_validate(row, from_attributes=True).model_copy(update=hidden) for row in rows.values()
    ]


async def names(db: Database, caller: Caller, kind: EndpointKind) -> list[str]:
    return [endpoint.name for endpoint in await listed(db, caller) if endpoint.kind == kind]


async def add(db: Database, caller: Caller, new: NewEndpoint) -> None:
    caller.require("instance_admin")
    async with db.write() as tx:
        if new.name in await endpoints.by_name(tx, caller.tenant_id):
            raise Conflict(f"An endpoint named {new.name!r} already exists.")
        await endpoints.add(tx, caller.tenant_id, new)


async def remove(db: Database, caller: Caller, name: str) -> None:
    caller.require("instance_admin")
    async with db.write() as tx:
        if name not in await endpoints.by_name(tx, caller.tenant_id):
            raise NotFound(f"There is no endpoint named {name!r}.")
        await endpoints.delete(tx, caller.tenant_id, name)


async def test(db: Database, caller: Caller, name: str, public_url: str) -> str:
    """Says what answered, or raises with the reason why nothing did."""
    caller.require("instance_admin")
    if any(webhook.name == name for webhook in await webhooks.listed(db, caller)):
        return await webhooks.test(db, caller, name, public_url)
    async with db.read() as tx:
        endpoint = await find(tx, caller, name, "name")
    async with connect(endpoint, _AT_ONCE) as connection:
        try:
            if endpoint.kind == "openai":
                if deployment := deployment_in(endpoint.url):
                    await Model(connection, deployment).complete([{"role": "user", "content": "Hello"}])
                names = await Model(connection, "").names()
                return shorten(f"{name} works, with {plural(len(names), 'model')}: {', '.join(names)}", 200)
            reply = await agent.ask(connection, "Hello", "connection-test", 0, secrets.token_hex(16))
            return f"{name} works. To “Hello” it answered: {shorten(as_text(reply.answer.output), 150)}"
        except CallFailed as failure:
            raise Invalid(f"{name} does not work. {failure}") from None


async def models(db: Database, caller: Caller, name: str) -> list[str]:
    """Those that the endpoint says it serves."""
    caller.require("evals:write")
    async with db.read() as tx:
        endpoint = await find(tx, caller, name, "endpoint")
    if endpoint.kind != "openai":
        raise Invalid(f"{name} is an HTTP agent, which has no models.")
    async with connect(endpoint, _AT_ONCE) as connection:
        try:
            return sorted(await Model(connection, "").names())
        except CallFailed as failure:
            raise Invalid(f"{name} did not list its models. {failure}") from None


async def find(tx: Tx, caller: Caller, name: str, field: str) -> NewEndpoint:
    """Never a webhook."""
    rows = await endpoints.of_kind(tx, caller.tenant_id, webhooks=False)
    if name not in rows:
        how = "An instance admin registers one in Settings, or with 'evalshelf manage endpoint add'"
        others = f"There are: {', '.join(rows)}" if rows else how
        raise Invalid.at(field, f"there is no endpoint named {name!r}. {others}")
    return NewEndpoint.model_validate(rows[name], from_attributes=True)


@asynccontextmanager
async def connect(endpoint: NewEndpoint, terms: Terms) -> AsyncIterator["Connection"]:
    def build() -> "Connection":
        """In a thread, since the imports and the certificates would hold the pages up."""
        from evalshelf.outbound.connection import Connection

        return Connection(endpoint, terms)

    connection = await asyncio.to_thread(build)
    async with connection.wire.http:
        yield connection
