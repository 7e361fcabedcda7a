"""A tenant's settings, and the changes to its keys, datasets, endpoints, webhooks and prices."""

from dataclasses import replace
from typing import get_args

from litestar import Response, delete, get, post
from litestar.response import Template

from evalshelf.contracts.accounts import Named, NewKey
from evalshelf.contracts.costs import ModelPrice
from evalshelf.contracts.endpoints import NewEndpoint
from evalshelf.contracts.roles import DEFAULT, Scope
from evalshelf.services.accounts import datasets, invitations, keys, members, resets
from evalshelf.services.common import links, prices
from evalshelf.services.jobs import endpoints, webhooks
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import ADMIN, done, fragment, page


@get("/settings", needs=["person"])
async def settings(request: Call) -> Template:
    db, caller = request.db, request.caller
    return await page(
        request,
        "settings/page.html",
        keys=await keys.listed(db, caller) if caller.may("admin") else None,
        members=await members.listed(db, caller, request.ways),
        invitations=await invitations.listed(db, caller) if caller.may("admin") else [],
        why_no_reset=resets.obstacle,
        endpoints=await endpoints.listed(db, caller),
        webhooks=await webhooks.listed(db, caller),
        deliveries=await webhooks.last_deliveries(db, caller),
        prices=await prices.listed(db, caller),
        scopes=get_args(Scope),
    )


@post("/settings/keys", needs=ADMIN)
async def create_key(request: Call) -> Template:
    form = await request.fields()
    new = form.into(NewKey, scopes=form.all("scopes"), datasets=form.all("datasets"))
    return fragment(
        request, "settings/new_key.html", secret=await keys.create(request.db, request.caller, new)
    )


@delete("/settings/keys/{key_id:str}", needs=ADMIN, status_code=200)
async def revoke_key(request: Call) -> Response[str]:
    await keys.revoke(request.db, request.caller, request.segment("key_id"))
    return done("Revoked the key.")


@post("/settings/datasets", needs=ADMIN)
async def create_dataset(request: Call) -> Response[str]:
    new = (await request.fields()).into(Named)
    await datasets.create(request.db, request.caller, new)
    return done(f"Created the dataset {new.name}.")


@delete("/settings/datasets/{name:str}", needs=ADMIN, status_code=200)
async def delete_dataset(request: Call) -> Response[str]:
    caller, name = request.caller, request.segment("name")
    await datasets.delete(request.db, caller, name)
    elsewhere = links.page(replace(caller, dataset=DEFAULT), "/settings") if name == caller.dataset else None
    return done(f"Deleted the dataset {name}.", elsewhere)


@post("/settings/endpoints", needs=["instance_admin"])
async def add_endpoint(request: Call) -> Response[str]:
    new = (await request.fields()).into(NewEndpoint)
    await endpoints.add(request.db, request.caller, new)
    return done(f"Added the {'webhook' if new.kind == 'webhook' else 'endpoint'} {new.name}.")


@post("/settings/endpoints/{name:str}/test", needs=["instance_admin"])
async def test_endpoint(request: Call) -> Response[str]:
    return done(
        await endpoints.test(
            request.db, request.caller, request.segment("name"), request.app.state.public_url
        )
    )


@delete("/settings/endpoints/{name:str}", needs=["instance_admin"], status_code=200)
async def remove_endpoint(request: Call) -> Response[str]:
    await endpoints.remove(request.db, request.caller, request.segment("name"))
    return done(f"Removed {request.segment('name')}.")


@post("/settings/prices", needs=ADMIN)
async def set_price(request: Call) -> Response[str]:
    price = (await request.fields()).into(ModelPrice)
    await prices.put(request.db, request.caller, price)
    return done(f"Set the price of {price.model}.")


@delete("/settings/prices/{model:str}", needs=ADMIN, status_code=200)
async def remove_price(request: Call) -> Response[str]:
    await prices.remove(request.db, request.caller, request.segment("model"))
    return done("Removed the price.")
