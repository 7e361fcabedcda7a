"""The connections of one process to one database. They keep no state outside a transaction, for poolers."""

import msgspec
import psycopg
from psycopg import sql
from psycopg.types.json import set_json_dumps, set_json_loads
from sqlalchemy import URL, event, exc
from sqlalchemy.ext.asyncio import AsyncEngine

from evalshelf.contracts.errors import Unavailable
from evalshelf.store import engines
from evalshelf.store.faults import in_one_line
from evalshelf.store.postgresql import urls
from evalshelf.store.postgresql.hangs import Connection, Probe, for_a_while


class _Pooled(Connection):
    is_used = False


class Source:
    def __init__(self, url: str) -> None:
        self._parameters, settings = urls.read(url)
        self._probe = Probe(self._parameters)
        # Compiling a query takes longer than running ours does.
        settings = {"lock_timeout": f"{engines.WAIT_SECONDS}s", "jit": "off"} | settings
        local = [sql.SQL("set_config({}, {}, true)").format(*pair) for pair in settings.items()]
        first = sql.SQL("SELECT current_setting('transaction_read_only'), {}")
        self._first_statement = first.format(sql.SQL(", ").join(local)).as_bytes()

    def engines(self) -> engines.Engines:
        """Writers lock the rows that they depend on, and then read what is newest. Readers get a snapshot."""
        return engines.Engines(
            reader=self._engine(8, "REPEATABLE READ"),
            writer=self._engine(4, "READ COMMITTED"),
            checker=self._engine(1, "READ COMMITTED"),
        )

    def _engine(self, connections: int, isolation: str) -> AsyncEngine:
        engine = engines.pooled(
            URL.create("postgresql+psycopg"),
            connections,
            async_creator=self._connect,
            isolation_level=isolation,
            use_native_hstore=False,
            # By position, as `bulk` gives them.
            paramstyle="format",
        )
        event.listen(engine.sync_engine, "checkout", lambda adapted, *_: adapted.run_async(self._begin))
        return engine

    async def _connect(self) -> Connection:
        try:
            # A prepared statement would stay behind on one of a pooler's connections.
            connection = await _Pooled.connect(prepare_threshold=None, **self._parameters)
        except psycopg.Error as error:
            raise _unreachable(error) from error
        set_json_dumps(msgspec.json.encode, connection)
        set_json_loads(msgspec.json.decode, connection)
        connection.is_worth_waiting = for_a_while()
        return connection

    async def _begin(self, connection: _Pooled) -> None:
        """Also finds a connection that died or hung while it lay unused, which the pool then replaces."""
        connection.is_worth_waiting = None if connection.is_used else for_a_while()
        try:
            [(read_only, *_)] = await (await connection.execute(self._first_statement)).fetchall()
        except psycopg.Error as error:
            raise (exc.InvalidatePoolError() if connection.is_used else _unreachable(error)) from error
        if connection.is_used and read_only == "on":
            # After a failover the address leads to another host, which only a new connection reaches.
            raise exc.DisconnectionError
        connection.is_used, connection.is_worth_waiting = True, self._probe.answers


def _unreachable(error: psycopg.Error) -> Unavailable:
    return Unavailable(f"The database cannot be reached: {in_one_line(error)}.")
