"""What a failing database means to a caller."""

import sqlite3

from sqlalchemy import exc

from evalshelf.contracts.errors import Conflict, EvalshelfError, Invalid, Unavailable

# PostgreSQL's codes.
_READ_ONLY, NO_RIGHT, NO_SCHEMA = "25006", "42501", "3F000"
# Its classes: connection, rollback, resources, lock not available, operator, system.
_PASSING = "08", "40", "53", "55", "57", "58"


def meaning(error: Exception) -> EvalshelfError | None:
    cause, state = getattr(error, "orig", error), state_of(error)
    if isinstance(error, exc.IntegrityError):
        return Conflict("Someone else changed or deleted this just now. Nothing was stored.")
    if getattr(error, "connection_invalidated", False):
        return Unavailable(
            "The connection to the database was lost, or it hangs. A write is stored whole or not at all."
        )
    if state == _READ_ONLY:
        return Unavailable("The database is read-only just now, as in a failover. Nothing was stored.")
    if isinstance(cause, sqlite3.OperationalError) or state.startswith((*_PASSING, NO_RIGHT)):
        return Unavailable(f"The database failed: {in_one_line(cause)}. Nothing was stored.")
    if state.startswith(("22", "54")):
        return Invalid(f"The database cannot take one of these values: {in_one_line(cause)}.")
    return None


def state_of(error: Exception) -> str:
    return getattr(getattr(error, "orig", None), "sqlstate", None) or ""


def in_one_line(cause: BaseException) -> str:
    """The further lines quote the statement and its values."""
    return str(cause).strip().partition("\n")[0].rstrip(".")
