"""`evalshelf manage`: operator commands that work on the database directly."""

from contextlib import suppress
from typing import TYPE_CHECKING, get_args

import click

from evalshelf.cli.operating import on_database, tenant_option
from evalshelf.cli.prices import price
from evalshelf.cli.remote import dry_run_option
from evalshelf.cli.terminal import table, tell
from evalshelf.cli.users import user
from evalshelf.contracts.roles import Scope
from evalshelf.rules.common.wording import plural

if TYPE_CHECKING:
    from evalshelf.store.database import Database


@click.group()
def manage() -> None:
    """Operator commands. They work on the database directly, also while the server runs."""


tenant, dataset = click.Group("tenant", help="Tenants."), click.Group("dataset", help="A tenant's datasets.")
key = click.Group("key", help="API keys.")
endpoint = click.Group("endpoint", help="The agents and models that the server may call.")
for _group in (tenant, dataset, key, user, endpoint, price):
    manage.add_command(_group)


@tenant.command("create")
@click.argument("name")
@on_database
async def create_tenant(db: "Database", name: str) -> None:
    """Create a tenant, with a dataset 'default'."""
    from evalshelf.contracts.accounts import Named
    from evalshelf.contracts.validation import parse
    from evalshelf.services.accounts import operator

    await operator.create_tenant(db, parse(Named, {"name": name}))
    tell(f"Created the tenant {name}.")


@dataset.command("create")
@click.argument("name")
@tenant_option
@on_database
async def create_dataset(db: "Database", name: str, tenant: str) -> None:
    """Create a dataset."""
    from evalshelf.contracts.accounts import Named
    from evalshelf.contracts.validation import parse
    from evalshelf.services.accounts import datasets, operator

    await datasets.create(db, await operator.as_admin(db, tenant), parse(Named, {"name": name}))
    tell(f"Created the dataset {name}.")


def _confirm(_: click.Context, __: click.Parameter, yes: bool) -> None:
    # Click's own option would exit with 1, which here means that a gate failed.
    with suppress(click.Abort):
        if yes or click.confirm("Delete the dataset with all its sets, runs, scores and traces?", err=True):
            return
    raise click.UsageError("Nothing was deleted. Answer yes, or pass --yes.")


@dataset.command("delete")
@click.argument("name")
@tenant_option
@click.option("--yes", is_flag=True, expose_value=False, callback=_confirm, help="Don't ask first.")
@on_database
async def delete_dataset(db: "Database", name: str, tenant: str) -> None:
    """Delete a dataset and everything in it."""
    from evalshelf.services.accounts import datasets, operator

    await datasets.delete(db, await operator.as_admin(db, tenant), name)
    tell(f"Deleted the dataset {name}.")


@key.command("create")
@tenant_option
@click.option(
    "--name", default="API key", show_default=True, help="Shown as the author of what the key writes."
)
@click.option("--scope", "scopes", multiple=True, type=click.Choice(get_args(Scope)), help="Default: all.")
@click.option("--dataset", "datasets", multiple=True, help="Default: all.")
@on_database
async def create_key(
    db: "Database", tenant: str, name: str, scopes: tuple[str, ...], datasets: tuple[str, ...]
) -> None:
    """Create an API key, and print it alone."""
    from evalshelf.contracts.accounts import NewKey
    from evalshelf.contracts.validation import parse
    from evalshelf.services.accounts import keys, operator

    new = parse(NewKey, {"name": name, "scopes": list(scopes), "datasets": list(datasets)})
    click.echo(await keys.create(db, await operator.as_admin(db, tenant), new))


@key.command("list")
@tenant_option
@on_database
async def list_keys(db: "Database", tenant: str) -> None:
    """List a tenant's keys."""
    from evalshelf.services.accounts import keys, operator

    def joined(names: list[str] | None) -> str:
        return "all" if names is None else ",".join(names) or "none"

    table(
        ("ID", "PREFIX", "NAME", "SCOPES", "DATASETS", "CREATED"),
        [
            (key.id, key.prefix, key.name, joined(key.scopes), joined(key.datasets), key.created_at.date())
            for key in await keys.listed(db, await operator.as_admin(db, tenant))
        ],
    )


@key.command("revoke")
@click.argument("key")
@tenant_option
@on_database
async def revoke_key(db: "Database", key: str, tenant: str) -> None:
    """Revoke a key, named by its id, its prefix or itself."""
    from evalshelf.services.accounts import keys, operator

    await keys.revoke(db, await operator.as_admin(db, tenant), key)
    tell("Revoked the key.")


@endpoint.command("add")
@click.argument("name")
@tenant_option
@click.option("--kind", required=True, type=click.Choice(["http", "openai", "webhook"]))
@click.option(
    "--url", required=True, help="An agent's or a webhook's address, or an OpenAI-compatible base URL."
)
@click.option("--key-env", metavar="VARIABLE", help="Holds the key where the server and workers run.")
@click.option("--key-header", metavar="NAME", help="Such as api-key for Azure. Default: a bearer token.")
@on_database
async def add_endpoint(db: "Database", tenant: str, **fields: str | None) -> None:
    """Register an endpoint."""
    from evalshelf.contracts.endpoints import NewEndpoint
    from evalshelf.contracts.validation import parse
    from evalshelf.services.accounts import operator
    from evalshelf.services.jobs import endpoints

    await endpoints.add(db, await operator.as_admin(db, tenant), parse(NewEndpoint, fields))
    tell(f"Added the endpoint {fields['name']}.")


@endpoint.command("list")
@tenant_option
@on_database
async def list_endpoints(db: "Database", tenant: str) -> None:
    """List a tenant's endpoints."""
    from evalshelf.services.accounts import operator
    from evalshelf.services.jobs import endpoints, webhooks

    admin = await operator.as_admin(db, tenant)
    called = [
        (e.name, e.kind, e.url, (e.key_env or "-") + (f" as {e.key_header}" if e.key_header else ""))
        for e in await endpoints.listed(db, admin)
    ]
    told = [(w.name, "webhook", f"{w.host}/…", w.key_env or "-") for w in await webhooks.listed(db, admin)]
    table(("NAME", "KIND", "URL", "KEY"), [*called, *told])


@endpoint.command("test")
@click.argument("name")
@tenant_option
@on_database
async def test_endpoint(db: "Database", name: str, tenant: str) -> None:
    """Call an endpoint once, with this shell's environment."""
    from evalshelf.services.accounts import operator
    from evalshelf.services.jobs import endpoints
    from evalshelf.settings import Settings

    tell(await endpoints.test(db, await operator.as_admin(db, tenant), name, Settings().link_base()))


@endpoint.command("remove")
@click.argument("name")
@tenant_option
@on_database
async def remove_endpoint(db: "Database", name: str, tenant: str) -> None:
    """Remove an endpoint."""
    from evalshelf.services.accounts import operator
    from evalshelf.services.jobs import endpoints

    await endpoints.remove(db, await operator.as_admin(db, tenant), name)
    tell(f"Removed the endpoint {name}.")


@manage.command()
@click.argument("file", type=click.Path(dir_okay=False))
@on_database
async def backup(db: "Database", file: str) -> None:
    """Write a consistent copy of the database to a new file."""
    from pathlib import Path

    from evalshelf.store.backup import back_up

    await back_up(db, Path(file))
    tell(f"Wrote {file}.")


@manage.command("copy-to")
@click.argument("url")
@on_database
async def copy_to(db: "Database", url: str) -> None:
    """Copy the whole installation to an empty database, such as postgresql://user@host/name."""
    from evalshelf.cli import installation
    from evalshelf.store.transfer import copy

    async with installation.database(url) as target:
        tell(f"Copied {await copy(db, target):,} rows. Set EVALSHELF_DATABASE_URL to use them.")


@manage.command()
@click.option("--older-than", required=True, metavar="AGE", help="Such as 30d.")
@dry_run_option
@on_database
async def prune(db: "Database", older_than: str, dry_run: bool) -> None:
    """Remove old traces, except those that cases, runs or people's scores point to."""
    from evalshelf.rules.common.windows import duration
    from evalshelf.services.traces import retention

    done = await retention.prune(db, duration(older_than, "--older-than"), dry_run)
    verb = "Would remove" if dry_run else "Removed"
    tell(f"{verb} {plural(done.traces, 'trace')}; {done.kept:,} old but in use.")
    if done.stray_content or done.stray_scores:
        traces, scores = plural(done.stray_content, "trace"), plural(done.stray_scores, "production score")
        tell(f"{verb} the messages of {traces}, and {scores}, whose spans never arrived.")
