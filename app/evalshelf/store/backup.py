"""Copies a database that is in use."""

import os
import sqlite3
from pathlib import Path

from sqlalchemy import exc

from evalshelf.contracts.errors import Invalid, Unavailable
from evalshelf.store.database import Database
from evalshelf.store.migrate import migrate
from evalshelf.store.transfer import copy


async def back_up(db: Database, file: Path) -> None:
    """A SQLite file, from either kind of database."""
    try:
        # Private, since it holds everything; and new, so that no earlier backup is lost.
        file.touch(mode=0o600, exist_ok=False)
    except OSError as error:
        raise Invalid(f"Cannot create {file}: {error.strerror}.") from None
    try:
        await (_vacuum_into if db.is_sqlite else _copy_into)(db, file.absolute())
        with file.open("rb+") as written:
            os.fsync(written.fileno())
    except (OSError, exc.DBAPIError, sqlite3.Error, Unavailable) as error:
        file.unlink()
        raise Unavailable(f"The backup failed: {error}.") from None


async def _vacuum_into(db: Database, file: Path) -> None:
    async with db.reader.connect() as connection:
        # The driver's own cursor, because VACUUM cannot run inside a transaction.
        await connection.run_sync(lambda sync: sync.connection.cursor().execute("VACUUM INTO ?", [str(file)]))


async def _copy_into(db: Database, file: Path) -> None:
    target = Database.in_file(file)
    try:
        await migrate(target)
        await copy(db, target)
    finally:
        await target.close()
