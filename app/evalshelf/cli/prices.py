"""`evalshelf manage price`: a tenant's own prices for models."""

from typing import TYPE_CHECKING, Any

import click

from evalshelf.cli.operating import on_database, tenant_option
from evalshelf.cli.terminal import table, tell
from evalshelf.rules.common.wording import dollars

if TYPE_CHECKING:
    from evalshelf.store.database import Database

price = click.Group("price", help="Prices of models, in US dollars for a million tokens.")


@price.command("set")
@click.argument("model")
@tenant_option
@click.option("--input", "input_usd", type=float, required=True)
@click.option("--output", "output_usd", type=float, required=True)
@click.option("--cached", "cached_usd", type=float, help="Default: as other input.")
@click.option("--cache-write", "cache_write_usd", type=float, help="Default: as other input.")
@on_database
async def set_price(db: "Database", tenant: str, **fields: Any) -> None:
    """Set a model's price, for past runs and traces too."""
    from evalshelf.contracts.costs import ModelPrice
    from evalshelf.contracts.validation import parse
    from evalshelf.services.accounts import operator
    from evalshelf.services.common import prices

    await prices.put(db, await operator.as_admin(db, tenant), parse(ModelPrice, fields))
    tell(f"Set the price of {fields['model']}.")


@price.command("list")
@tenant_option
@on_database
async def list_prices(db: "Database", tenant: str) -> None:
    """List the prices that are set."""
    from evalshelf.services.accounts import operator
    from evalshelf.services.common import prices

    found = await prices.listed(db, await operator.as_admin(db, tenant))
    table(
        ("MODEL", "INPUT", "OUTPUT", "CACHED", "CACHE WRITE"),
        [(one.model, *map(dollars, one.rates)) for one in found],
    )


@price.command("remove")
@click.argument("model")
@tenant_option
@on_database
async def remove_price(db: "Database", model: str, tenant: str) -> None:
    """Go back to a model's list price, if it has one."""
    from evalshelf.services.accounts import operator
    from evalshelf.services.common import prices

    await prices.remove(db, await operator.as_admin(db, tenant), model)
    tell(f"Removed the price of {model}.")
