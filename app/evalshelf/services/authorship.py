"""Who made a record, and when."""

from typing import Any

from evalshelf.contracts.base import moment
from evalshelf.rules.access import Caller
from evalshelf.store.tables import Authored


def stamp(caller: Caller, now: int) -> dict[str, Any]:
    return {**caller.creator.model_dump(), "created_at": now}


def shown(row: Authored) -> dict[str, Any]:
    return {
        "username": row.username,
        "user_email": row.user_email,
        "user_full_name": row.user_full_name,
        "created_at": moment(row.created_at),
    }
