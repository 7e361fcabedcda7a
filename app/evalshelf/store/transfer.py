"""Copies a whole installation from one database to another."""

from sqlalchemy import func, select, text

from evalshelf.contracts.errors import Conflict
from evalshelf.store import bulk, sql
from evalshelf.store.database import Database, Tx, lock_installation
from evalshelf.store.tables import metadata

_ROWS_AT_ONCE = 2_000


async def copy(source: Database, target: Database) -> int:
    """From one snapshot, in one transaction. Both are migrated. Returns the number of rows."""
    copied = 0
    async with source.read() as reading, target.write() as writing:
        await lock_installation(writing)
        for table in metadata.sorted_tables:
            if await sql.first(writing, table.select().limit(1)):
                raise Conflict("That database holds an installation already. Copy to an empty one.")
        for table in metadata.sorted_tables:
            result = await reading.stream(table.select())
            async for rows in result.partitions(_ROWS_AT_ONCE):
                await bulk.write(writing, table.insert(), table.c.keys(), rows)
                copied += len(rows)
            if table.autoincrement_column is not None:
                newest = await reading.scalar(select(func.max(table.c.id))) or 0
                await _continue_ids(reading, writing, table.name, newest)
    return copied


async def _continue_ids(reading: Tx, writing: Tx, name: str, newest: int) -> None:
    """From the last id ever given, since a key may still name a deleted dataset's."""
    serial = "pg_get_serial_sequence(:name, 'id')"
    last_given = {
        "sqlite": "SELECT seq FROM sqlite_sequence WHERE name = :name",
        "postgresql": f"SELECT pg_sequence_last_value({serial})",
    }
    go_on = {
        "sqlite": [
            "DELETE FROM sqlite_sequence WHERE name = :name",
            "INSERT INTO sqlite_sequence VALUES (:name, :last)",
        ],
        "postgresql": [f"SELECT setval({serial}, :last)"],
    }
    last = max(newest, await reading.scalar(text(last_given[reading.dialect.name]), {"name": name}) or 0)
    for statement in go_on[writing.dialect.name] if last else []:
        await writing.execute(text(statement), {"name": name, "last": last})
