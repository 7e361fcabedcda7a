"""How the whole installation is doing, for whoever runs it."""

from functools import partial

from evalshelf.store import backlog
from evalshelf.store.backlog import Backlog
from evalshelf.store.database import Database


async def now(db: Database) -> Backlog:
    return await db.check(partial(backlog.count, now=db.now()))
