"""Who made a record, and when."""

from datetime import datetime
from typing import TypedDict

from evalshelf.contracts.base import moment
from evalshelf.rules.common.access import Caller
from evalshelf.store.tables import Authored, Stamp


class Shown(TypedDict):
    username: str
    user_email: str
    user_full_name: str
    created_at: datetime


def stamp(caller: Caller, now: int) -> Stamp:
    return Stamp(caller.creator.username, caller.creator.user_email, caller.creator.user_full_name, now)


def shown(row: Authored) -> Shown:
    return Shown(
        username=row.username,
        user_email=row.user_email,
        user_full_name=row.user_full_name,
        created_at=moment(row.created_at),
    )
