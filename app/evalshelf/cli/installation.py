"""Opens the database that the environment names."""

import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import platformdirs

from evalshelf.contracts.errors import Unavailable
from evalshelf.rules import windows
from evalshelf.store.database import Database
from evalshelf.store.migrate import migrate


def _data_file() -> Path:
    folder = Path(
        os.environ.get("EVALSHELF_DATA_DIR") or platformdirs.user_data_dir("evalshelf")
    ).expanduser()
    file = folder.absolute() / "evalshelf.db"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite gives its journal the same mode.
        file.touch(mode=0o600)
    except OSError as error:
        raise Unavailable(f"The data folder {folder} cannot be used: {error.strerror}.") from None
    return file


@asynccontextmanager
async def database(url: str | None = None) -> AsyncIterator[Database]:
    url = url or os.environ.get("EVALSHELF_DATABASE_URL")
    db = Database.at(url) if url else Database.in_file(_data_file())
    try:
        await migrate(db)
        yield db
    finally:
        await db.close()


def log_warnings() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")


def trace_retention() -> int | None:
    name = "EVALSHELF_TRACE_RETENTION"
    return windows.duration(os.environ[name], name) if os.environ.get(name) else None
