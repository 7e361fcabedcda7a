"""Brings a database up to the newest schema."""

from sqlalchemy import Connection, exc, inspect, text

from evalshelf import assets
from evalshelf.contracts.errors import Unavailable
from evalshelf.store.database import Database, lock_installation


async def migrate(db: Database) -> None:
    try:
        async with db.read() as tx:
            current = await tx.run_sync(_current)
    except exc.DatabaseError as error:
        raise Unavailable(f"The database cannot be opened: {error.orig}.") from error
    known = sorted(path.name.partition("_")[0] for path in (assets.MIGRATIONS / "versions").glob("[0-9]*.py"))
    if current == known[-1]:
        return
    if current and current not in known:
        raise Unavailable(f"The database was written by a newer Evalshelf (schema {current}). Upgrade first.")
    async with db.writer.connect() as connection:
        if db.is_sqlite:
            # SQLite alters a table by rebuilding it, which would cascade to its children.
            await connection.run_sync(
                lambda sync: sync.connection.cursor().execute("PRAGMA foreign_keys=OFF")
            )
        async with connection.begin():
            # Of several servers that start at once, the later ones then find nothing to do.
            await lock_installation(connection)
            await connection.run_sync(_upgrade)
    await db.writer.dispose()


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
