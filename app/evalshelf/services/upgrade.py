"""Brings a database to the newest schema, and derives again what a migration has left out."""

from evalshelf.services.runs.upgrade import count_again
from evalshelf.services.traces.upgrade import read_again
from evalshelf.store.database import Database
from evalshelf.store.migrate import migrate


async def to_newest(db: Database) -> None:
    await migrate(db)
    await count_again(db)
    await read_again(db)
