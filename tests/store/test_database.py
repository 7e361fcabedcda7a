import pytest


@pytest.mark.both_databases
def test_a_read_inside_a_transaction_shares_its_connection(server):
    async def shared(db):
        async with db.read() as outer, db.read() as inner:
            in_read = outer is inner
        async with db.write() as outer, db.read() as inner:
            return in_read, outer is inner

    assert server.on_database(shared) == (True, True)


@pytest.mark.both_databases
def test_a_write_inside_a_transaction_is_refused(server):
    async def nested(db):
        async with db.read(), db.write():
            pass

    with pytest.raises(RuntimeError, match="inside another"):
        server.on_database(nested)
