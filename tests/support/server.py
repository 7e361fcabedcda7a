"""A real server process on a real database."""

import os
import re
import subprocess
from contextlib import ExitStack, asynccontextmanager, contextmanager

from anyio.from_thread import start_blocking_portal
from sqlalchemy import text

from evalshelf.store.database import Database
from tests.support.api import Api
from tests.support.command import in_process
from tests.support.forked import Forked

HOOK_KEY = "whsec_c2lnbnMgdGhlIGV2ZW50cyBvZiB0ZXN0cw=="


def _stop(process):
    process.terminate()
    process.wait(30)
    assert process.poll() is not None, "it did not stop"
    process.stdout.close()


class Server:
    def __init__(self, folder, *flags, database=None, lease="", command=None, **settings):
        """With a `command` it starts as users start it, for tests of the start itself or of memory."""
        self.folder, self.flags = folder, flags
        self.file = folder / "data" / "evalshelf.db"
        self.env = {"EVALSHELF_DATA_DIR": str(self.file.parent), "EVALSHELF_DATABASE_URL": database or ""}
        self.env["EVALSHELF_JOB_LEASE"] = lease
        self.env |= {f"EVALSHELF_{name.upper()}": value for name, value in settings.items()}
        self.database = database or f"sqlite:///{self.file}"
        # For endpoints that name them.
        self.env |= {"STUB_KEY": "stub-secret", "OPENAI_API_KEY": "not-for-every-endpoint"}
        self.env["HOOK_KEY"] = HOOK_KEY
        self.log = folder / "server.log"
        self.command = command
        self._stack, self._shared = ExitStack(), None

    def __enter__(self):
        self.process = self._start("serve", "--port", "0", *self.flags)
        self.printed = ""
        for line in self.process.stdout:
            self.printed += line
            if found := re.search(r"es_\w+", line):
                self.first_key = found[0]
            if found := re.search(r"is running at (http://[^/]+)", line):
                self.url = found[1]
                return self
        raise AssertionError(self.log.read_text())

    def __exit__(self, *_):
        self._stack.close()
        self._shared = None
        _stop(self.process)

    def _start(self, *arguments):
        env = os.environ | self.env
        with self.log.open("a") as log:
            if self.command is None:
                return Forked(arguments, env, self.log)
            return subprocess.Popen(
                [*self.command, *arguments], env=env, stdout=subprocess.PIPE, stderr=log, text=True
            )

    def api(self, key=None):
        """With the key of the first start, unless another is given."""
        return Api(self.url, key or self.first_key)

    @property
    def setup_link(self):
        return re.search(r"http\S+/setup\S+", self.printed)[0]

    def troubles(self):
        """The log, without the requests that it refused."""
        return [line for line in self.log.read_text().splitlines() if " INFO " not in line]

    def manage(self, *arguments, **options):
        return in_process("manage", *arguments, env=self.env, **options)

    @contextmanager
    def worker(self):
        process = self._start("worker")
        try:
            assert "running" in process.stdout.readline()
            yield process
        finally:
            _stop(process)

    def on_database(self, action):
        """Calls services beside the server, as `manage` does, on engines that the action may listen to."""

        async def opened():
            async with self._opened() as db:
                return await action(db)

        # A thread, since Playwright keeps an event loop running in this one.
        with start_blocking_portal() as portal:
            return portal.call(opened)

    def rows(self, query):
        async def ask(db):
            async with db.read() as tx:
                return [tuple(row) for row in await tx.execute(text(query))]

        return self.on_shared_database(ask)

    def on_shared_database(self, action):
        """The same, on engines that last while the server runs, and so compile each statement once."""
        if self._shared is None:
            portal = self._stack.enter_context(start_blocking_portal())
            self._shared = (
                portal,
                self._stack.enter_context(portal.wrap_async_context_manager(self._opened())),
            )
        portal, db = self._shared
        return portal.call(action, db)

    @asynccontextmanager
    async def _opened(self):
        db = Database.at(self.database)
        try:
            yield db
        finally:
            await db.close()
