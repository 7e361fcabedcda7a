"""`evalshelf manage user`."""

import sys
from typing import TYPE_CHECKING, get_args

import click

from evalshelf.cli.operating import on_database, tenant_option
from evalshelf.cli.terminal import table, tell
from evalshelf.contracts.roles import Role

if TYPE_CHECKING:
    from evalshelf.contracts.accounts import LinkKind, Person
    from evalshelf.store.database import Database

user = click.Group("user", help="People who sign in.")
_role = click.option("--role", required=True, type=click.Choice(get_args(Role)))
_password_stdin = click.option(
    "--password-stdin", is_flag=True, help="Read the password from stdin, instead of asking."
)


def _password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


def _person(email: str) -> "Person":
    from evalshelf.contracts.accounts import Person
    from evalshelf.contracts.validation import parse

    return parse(Person, {"email": email})


def _show_link(kind: "LinkKind", path: str) -> None:
    from evalshelf.services.accounts.one_time import TERMS
    from evalshelf.settings import Settings

    settings = Settings()
    click.echo(settings.link_base() + path)
    unsure = "" if settings.public_url else " For another address, set EVALSHELF_PUBLIC_URL."
    tell(f"It works once, within {TERMS[kind].lasts}.{unsure}")


@user.command()
@click.argument("email")
@tenant_option
@_role
@click.option("--full-name", default="")
@click.option("--instance-admin", is_flag=True, help="Make them an admin of every tenant.")
@_password_stdin
@on_database
async def create(
    db: "Database", tenant: str, instance_admin: bool, password_stdin: bool, **person: str
) -> None:
    """Add a person to a tenant. Someone who has an account keeps their password."""
    from evalshelf.contracts.accounts import NewMember
    from evalshelf.contracts.validation import parse
    from evalshelf.services.accounts import members, operator
    from evalshelf.settings import Settings

    ways = Settings().ways_in()
    password = _password(password_stdin) if ways.passwords or password_stdin else None
    new = parse(NewMember, {**person, "password": password})
    is_new = await members.add(db, await operator.as_admin(db, tenant), new, ways)
    if instance_admin:
        await operator.make_instance_admin(db, new.email)
    tell(
        f"Added {new.email} to {tenant}"
        + ("." if is_new else ". They have an account, and sign in as before.")
    )


@user.command()
@click.argument("email")
@tenant_option
@_role
@on_database
async def invite(db: "Database", email: str, tenant: str, role: Role) -> None:
    """Print a link with which a person joins a tenant."""
    from evalshelf.contracts.accounts import NewInvitation
    from evalshelf.contracts.validation import parse
    from evalshelf.services.accounts import invitations, operator

    new = parse(NewInvitation, {"email": email, "role": role})
    _show_link("invitation", await invitations.create(db, await operator.as_admin(db, tenant), new))


@user.command("list")
@tenant_option
@on_database
async def list_users(db: "Database", tenant: str) -> None:
    """List a tenant's members and invitations."""
    from evalshelf.services.accounts import invitations, members, operator
    from evalshelf.settings import Settings

    admin = await operator.as_admin(db, tenant)
    joined = [
        (
            one.email,
            "instance admin" if one.is_instance_admin else one.role,
            "linked" if one.is_linked else "member",
            one.full_name,
        )
        for one in await members.listed(db, admin, Settings().ways_in())
    ]
    invited = [(one.email, one.role, "invited", "") for one in await invitations.listed(db, admin)]
    table(("EMAIL", "ROLE", "STATE", "NAME"), [*joined, *invited])


@user.command()
@click.argument("email")
@tenant_option
@on_database
async def remove(db: "Database", email: str, tenant: str) -> None:
    """Remove a person from a tenant, or withdraw their invitation."""
    from evalshelf.services.accounts import invitations, members, operator

    admin, email = await operator.as_admin(db, tenant), _person(email).email
    if invited := [one.id for one in await invitations.listed(db, admin) if one.email == email]:
        await invitations.withdraw(db, admin, *invited)
    else:
        await members.remove(db, admin, await members.id_of(db, admin, email))
    tell(f"Removed {email} from {tenant}.")


@user.command()
@click.argument("email")
@tenant_option
@click.option("--role", type=click.Choice(get_args(Role)), help="In this tenant.")
@click.option("--instance-admin/--no-instance-admin", default=None)
@click.option("--new-email", metavar="EMAIL")
@on_database
async def change(
    db: "Database",
    email: str,
    tenant: str,
    role: Role | None,
    instance_admin: bool | None,
    new_email: str | None,
) -> None:
    """Change a person's role or address, or whether they are an instance admin."""
    from evalshelf.contracts.accounts import RoleChange
    from evalshelf.services.accounts import members, operator

    email, new = _person(email).email, _person(new_email) if new_email else None
    if [role, instance_admin, new].count(None) != 2:
        raise click.UsageError("Give one of --role, --instance-admin, --no-instance-admin and --new-email.")
    if role:
        admin = await operator.as_admin(db, tenant)
        await members.change_role(db, admin, await members.id_of(db, admin, email), RoleChange(role=role))
    elif new:
        await operator.change_email(db, email, new)
    else:
        await (operator.make_instance_admin if instance_admin else operator.end_instance_admin)(db, email)
    tell(f"Changed {email}.")


@user.command("reset-password")
@click.argument("email")
@_password_stdin
@on_database
async def reset_password(db: "Database", email: str, password_stdin: bool) -> None:
    """Set a new password, and sign the person out everywhere."""
    from evalshelf.contracts.accounts import NewPassword
    from evalshelf.contracts.validation import parse
    from evalshelf.services.accounts import operator
    from evalshelf.settings import Settings

    if not Settings().ways_in().passwords:
        tell("Passwords are switched off. To let them in now, use 'manage user sign-in-link'.")
    await operator.reset_password(
        db, parse(NewPassword, {"email": email, "password": _password(password_stdin)})
    )
    tell("Changed the password.")


@user.command("sign-in-link")
@click.argument("email")
@on_database
async def sign_in_link(db: "Database", email: str) -> None:
    """Print a link that signs a person in, with no password and no provider."""
    from evalshelf.services.accounts import operator

    _show_link("sign_in", await operator.sign_in_link(db, _person(email)))


@user.command()
@click.argument("email")
@on_database
async def unlink(db: "Database", email: str) -> None:
    """Forget who a person is at the identity provider, and sign them out everywhere."""
    from evalshelf.services.accounts import operator

    await operator.unlink(db, _person(email))
    tell("Unlinked. Their next single sign-on links the account anew.")
