"""Finds a set by its name."""

from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.sets import SetFields
from evalshelf.rules.common.access import Caller
from evalshelf.store import sets
from evalshelf.store.database import Tx
from evalshelf.store.sets import StoredSet
from evalshelf.store.tables import RevisionRow


async def find_set(
    tx: Tx, caller: Caller, name: str, revision: int | None = None, lock: bool = False
) -> StoredSet:
    row = await sets.named(tx, caller.dataset_id, name, lock)
    if row is None:
        raise NotFound(f"There is no eval set named {name!r} in the dataset {caller.dataset}.")
    found = await sets.revision(tx, row.id, revision or row.newest)
    if found is None:
        raise NotFound(f"The set {name} has no revision {revision}. Its newest is {row.newest}.")
    return StoredSet(row, found)


def etag(stored: StoredSet) -> str:
    """With the set's id, so that a tag of a deleted set does not fit a new one of the same name."""
    return '"{}-{}"'.format(*stored.at)


def fields_of(revision: RevisionRow) -> SetFields:
    return SetFields(
        agent=revision.agent,
        description=revision.description,
        metadata=revision.set_metadata,
        eval_id=revision.eval_id,
    )


async def find_set_id(tx: Tx, caller: Caller, name: str | None) -> int | None:
    row = await sets.named(tx, caller.dataset_id, name) if name else None
    return row.id if row else None
