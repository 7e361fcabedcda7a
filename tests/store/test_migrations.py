import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from evalshelf.store.tables import metadata
from tests.support.server import Server


@pytest.mark.both_databases
def test_the_migrations_match_the_models(server):
    async def differences(db):
        async with db.read() as tx:
            return await tx.run_sync(
                lambda sync: compare_metadata(MigrationContext.configure(sync), metadata)
            )

    of_the_other = (
        {"trace_in_time"} if server.database.startswith("sqlite") else {"trace_by_time", "trace_by_id"}
    )
    assert {(change, index.name) for change, index in server.on_database(differences)} == {
        ("add_index", name) for name in of_the_other
    }


def test_writes_are_durable_and_foreign_keys_hold(tmp_path):
    (tmp_path / "data").mkdir()

    async def pragmas(db):
        async with db.write() as tx:
            return [await tx.scalar(text(f"PRAGMA {name}")) for name in ("synchronous", "foreign_keys")]

    assert Server(tmp_path).on_database(pragmas) == [2, 1]


def test_a_database_from_a_newer_version_is_left_alone(tmp_path):
    server = Server(tmp_path)
    server.manage("key", "list")
    with closing(sqlite3.connect(server.file)) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "newer Evalshelf" in server.manage("key", "list").stderr
