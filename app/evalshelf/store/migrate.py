"""Brings a database up to the newest schema."""

from sqlalchemy import Connection, exc, inspect, text

from evalshelf import assets
from evalshelf.contracts.errors import Unavailable
from evalshelf.store import faults
from evalshelf.store.database import Database, lock_installation

# A schema that may not be used is not even current, so the search path's first stands in.
_SCHEMA_TO_BE = """
    SELECT quote_ident(nspname) AS schema, quote_ident(current_user) AS role,
        has_schema_privilege(oid, 'CREATE') AS may_create, has_schema_privilege(oid, 'USAGE') AS may_use
    FROM pg_namespace
    WHERE nspname = coalesce(
        current_schema(),
        btrim(regexp_replace(current_setting('search_path'), '"\\$user",|,.*', '', 'g'), ' "')
    )
"""


async def migrate(db: Database) -> None:
    try:
        async with db.read() as tx:
            current = await tx.run_sync(_current)
    except exc.DatabaseError as error:
        raise Unavailable(
            f"The database cannot be opened: {faults.in_one_line(error.orig or error)}."
        ) from error
    known = sorted(path.name.partition("_")[0] for path in (assets.MIGRATIONS / "versions").glob("[0-9]*.py"))
    if current == known[-1]:
        return
    if current and current not in known:
        raise Unavailable(f"The database was written by a newer Evalshelf (schema {current}). Upgrade first.")
    try:
        await _run(db)
    except exc.DBAPIError as error:
        if faults.state_of(error) in (faults.NO_RIGHT, faults.NO_SCHEMA) and (grant := await _lacking(db)):
            raise Unavailable(
                f"The database user may not create tables. Have an owner run: {grant}"
            ) from None
        raise faults.meaning(error) or error from None
    await db.writer.dispose()


async def _run(db: Database) -> None:
    async with db.writer.connect() as connection:
        if db.is_sqlite:
            # SQLite alters a table by rebuilding it, which would cascade to its children.
            await connection.run_sync(
                lambda sync: sync.connection.cursor().execute("PRAGMA foreign_keys=OFF")
            )
        async with connection.begin():
            if not db.is_sqlite:
                await connection.execute(text("SET LOCAL lock_timeout = 0"))
            # Of several servers that start at once, the later ones then find nothing to do.
            await lock_installation(connection)
            await connection.run_sync(_upgrade)


async def _lacking(db: Database) -> str | None:
    """Since version 15, PostgreSQL lets only a database's owner create in `public`."""
    async with db.read() as tx:
        found = (await tx.execute(text(_SCHEMA_TO_BE))).first()
    if found is None:
        return "CREATE SCHEMA, for one that the search_path names."
    rights = "CREATE" if found.may_use else "USAGE, CREATE"
    return (
        None
        if found.may_create and found.may_use
        else f"GRANT {rights} ON SCHEMA {found.schema} TO {found.role};"
    )


def _current(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()


def _upgrade(connection: Connection) -> None:
    # Imported here, since most starts have nothing to migrate.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(assets.MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
