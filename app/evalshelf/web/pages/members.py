"""Changes to a tenant's members, from its settings."""

from litestar import Response, delete, post
from litestar.response import Template

from evalshelf.contracts.accounts import LinkKind, NewInvitation, NewMember, RoleChange
from evalshelf.services.accounts import invitations, members, resets
from evalshelf.services.accounts.one_time import TERMS
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import ADMIN, done, fragment


def _new_link(call: Call, kind: LinkKind, email: str, path: str) -> Template:
    link, lasts = call.in_public(path), TERMS[kind].lasts
    return fragment(call, "settings/new_link.html", kind=kind, email=email, link=link, lasts=lasts)


@post("/settings/invitations", needs=ADMIN)
async def invite(request: Call) -> Template:
    new = (await request.fields()).into(NewInvitation)
    return _new_link(
        request, "invitation", new.email, await invitations.create(request.db, request.caller, new)
    )


@delete("/settings/invitations/{invitation_id:str}", needs=ADMIN, status_code=200)
async def withdraw(request: Call) -> Response[str]:
    await invitations.withdraw(request.db, request.caller, request.number("invitation_id"))
    return done("Withdrew the invitation.")


@post("/settings/members/{user_id:str}/reset", needs=ADMIN)
async def make_reset_link(request: Call) -> Template:
    made = await resets.create(request.db, request.caller, request.number("user_id"), request.ways)
    return _new_link(request, "reset", *made)


# No page sends this, but scripts written against the first release do.
@post("/settings/members", needs=ADMIN)
async def add_member(request: Call) -> Response[str]:
    new = (await request.fields()).into(NewMember)
    is_new = await members.add(request.db, request.caller, new, request.ways)
    return done(f"Added {new.email}" + ("." if is_new else ", who has an account and signs in as before."))


@post("/settings/members/{user_id:str}", needs=ADMIN)
async def change_role(request: Call) -> Response[str]:
    change = (await request.fields()).into(RoleChange)
    await members.change_role(request.db, request.caller, request.number("user_id"), change)
    return done(f"Changed the role to {change.role}.")


@delete("/settings/members/{user_id:str}", needs=ADMIN, status_code=200)
async def remove_member(request: Call) -> Response[str]:
    user_id = request.number("user_id")
    await members.remove(request.db, request.caller, user_id)
    return done("Removed the member.", "/" if user_id == request.caller.user_id else None)
