"""What all tables share."""

from typing import Any, NamedTuple

from sqlalchemy import JSON, BigInteger, Double, Integer, MetaData, String, Table, text
from sqlmodel import AutoString, Field, SQLModel

# SQLite numbers a row by itself only when its key is exactly INTEGER.
SERIAL: Any = BigInteger().with_variant(Integer, "sqlite")
DOCUMENT: Any = JSON(none_as_null=True)
# A key, a link or a run may still name a deleted row, so its id must never come back.
NO_REUSE = {"sqlite_autoincrement": True}

metadata = MetaData(
    naming_convention={"pk": "pk_%(table_name)s", "fk": "fk_%(table_name)s_%(column_0_name)s"}
)


def serial() -> Any:
    return Field(primary_key=True, sa_type=SERIAL)


def owner(table: str, primary_key: bool = False) -> Any:
    return Field(foreign_key=f"{table}.id", ondelete="CASCADE", sa_type=SERIAL, primary_key=primary_key)


def key() -> Any:
    return Field(primary_key=True)


def ordered(primary_key: bool = False) -> Any:
    """Text that sorts by code point on both databases."""
    in_order: Any = String().with_variant(String(collation="C"), "postgresql")
    return Field(primary_key=primary_key, sa_type=in_order)


def big() -> Any:
    return Field(sa_type=BigInteger)


def real() -> Any:
    return Field(sa_type=Double)


def choice() -> Any:
    return Field(sa_type=AutoString)


def partial(condition: str) -> dict[str, Any]:
    return {"sqlite_where": text(condition), "postgresql_where": text(condition)}


class Row(SQLModel):
    # Queries use the tables directly, so building a validator for each would only slow the start.
    model_config = SQLModel.model_config | {"defer_build": True}
    metadata = metadata


class Authored(Row):
    username: str
    user_email: str
    user_full_name: str
    created_at: int = big()


class Stamp(NamedTuple):
    """The values of `Authored`, for a new row."""

    username: str
    user_email: str
    user_full_name: str
    created_at: int


def table(model: type[SQLModel]) -> Table:
    return metadata.tables[str(model.__tablename__)]
