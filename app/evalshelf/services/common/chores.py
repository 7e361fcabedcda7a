"""Work that a worker looks for again and again."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from evalshelf.contracts.errors import Conflict, Unavailable
from evalshelf.store.database import Database, Tx

# Each piece of work under a key of its own.
Found = Mapping[Hashable, Callable[[], Awaitable[object]]]
# Between two transactions of a long piece, so that writers in other processes get their turn.
BREATH_SECONDS = 0.02
# What has failed would most likely fail again at once.
_SECONDS_AFTER_A_FAULT = 10
logger = logging.getLogger("evalshelf")


class Chore(NamedTuple):
    name: str
    find: Callable[[Tx], Awaitable[Found]]
    # So that a backlog leaves room for requests and jobs.
    at_once: int


async def keep_doing(db: Database, chores: Sequence[Chore], every: float) -> None:
    """Until it is cancelled. A piece runs beside the others, but never beside one of its own key."""
    going: set[Hashable] = set()
    rooms = {chore.name: asyncio.Semaphore(chore.at_once) for chore in chores}

    async def do(name: str, key: Hashable, work: Callable[[], Awaitable[object]]) -> None:
        async with _surviving(name), rooms[name]:
            await work()
        going.discard((name, key))

    async with asyncio.TaskGroup() as group:
        while True:
            async with _surviving("Looking for work"), db.read() as tx:
                for name, find, _ in chores:
                    for key, work in (await find(tx)).items():
                        if (name, key) not in going:
                            going.add((name, key))
                            group.create_task(do(name, key, work))
            await asyncio.sleep(every)


@asynccontextmanager
async def _surviving(what: str) -> AsyncIterator[None]:
    try:
        yield
    except (Unavailable, Conflict):
        pass  # The health check reports a database that is down, and what was deleted needs no more work.
    except Exception:
        logger.exception("%s failed", what)
        await asyncio.sleep(_SECONDS_AFTER_A_FAULT)
