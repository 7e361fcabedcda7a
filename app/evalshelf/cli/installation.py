"""Opens the database that the environment names."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import platformdirs

from evalshelf.contracts.errors import Unavailable
from evalshelf.services import upgrade, worker
from evalshelf.settings import DEFAULT_URL, Settings
from evalshelf.store.database import Database


def _data_file(settings: Settings) -> Path:
    folder = Path(settings.data_dir or platformdirs.user_data_dir("evalshelf")).expanduser()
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
    settings = Settings()
    url = url or settings.database_url
    db = Database.at(url) if url else Database.in_file(_data_file(settings))
    try:
        await upgrade.to_newest(db)
        yield db
    finally:
        await db.close()


@asynccontextmanager
async def database_for_serving() -> AsyncIterator[Database]:
    async with database() as db:
        yield db.for_serving()


def run(work: Coroutine[Any, Any, None], loop: Callable[[], asyncio.AbstractEventLoop] | None = None) -> None:
    # PostgreSQL's driver cannot use the loop that is usual on Windows.
    with asyncio.Runner(
        loop_factory=asyncio.SelectorEventLoop if sys.platform == "win32" else loop
    ) as runner:
        runner.run(work)


def worker_options(own_address: str = DEFAULT_URL) -> worker.Options:
    """Checks the settings at once, before anything has started."""
    settings = Settings()
    return worker.Options(
        job_lease=settings.job_lease_ns(),
        patience=settings.provider_patience_ns(),
        quiet=settings.trace_quiet_ns(),
        keep_traces=settings.trace_retention_ns(),
        public_url=settings.link_base(own_address),
    )
