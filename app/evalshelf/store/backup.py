"""Copies a database that is in use."""

import os
import sqlite3
from pathlib import Path

from sqlalchemy import exc

from evalshelf.contracts.errors import Invalid, Unavailable
from evalshelf.store.database import Database


async def back_up(db: Database, file: Path) -> None:
    try:
        # Private, since it holds everything; and new, so that no earlier backup is lost.
        file.touch(mode=0o600, exist_ok=False)
    except OSError as error:
        raise Invalid(f"Cannot create {file}: {error.strerror}.") from None
    try:
        async with db.reader.connect() as connection:
            # The driver's own cursor, because VACUUM cannot run inside a transaction.
            await connection.run_sync(
                lambda sync: sync.connection.cursor().execute("VACUUM INTO ?", [str(file.absolute())])
            )
        with file.open("rb+") as written:
            os.fsync(written.fileno())
    except (OSError, exc.DBAPIError, sqlite3.Error) as error:
        file.unlink()
        raise Unavailable(f"The backup failed: {error}.") from None
