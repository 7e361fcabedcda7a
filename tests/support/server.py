"""A real server process on a real database."""

import asyncio
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from evalshelf.store.database import Database
from tests.support.api import Api
from tests.support.command import COMMAND, in_process


class Server:
    def __init__(self, folder, *flags, database=None, lease=""):
        self.folder, self.flags = folder, flags
        self.file = folder / "data" / "evalshelf.db"
        self.env = {"EVALSHELF_DATA_DIR": str(self.file.parent), "EVALSHELF_DATABASE_URL": database or ""}
        self.env["EVALSHELF_JOB_LEASE"] = lease
        self.database = database or f"sqlite:///{self.file}"
        # For endpoints that name them.
        self.env |= {"STUB_KEY": "stub-secret", "OPENAI_API_KEY": "not-for-every-endpoint"}
        self.log = folder / "server.log"
        self.command = [COMMAND]

    def __enter__(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.command, "serve", "--port", "0", *self.flags],
                env=os.environ | self.env,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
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
        self.process.terminate()
        self.process.wait(30)
        self.process.stdout.close()

    def api(self, key=None):
        """With the key of the first start, unless another is given."""
        return Api(self.url, key or self.first_key)

    @property
    def setup_link(self):
        return re.search(r"http\S+/setup\S+", self.printed)[0]

    def manage(self, *arguments, **options):
        return in_process("manage", *arguments, env=self.env, **options)

    @contextmanager
    def worker(self):
        with self.log.open("a") as log:
            options = {"env": os.environ | self.env, "stdout": subprocess.PIPE, "stderr": log}
            with subprocess.Popen([COMMAND, "worker"], **options) as process:
                assert b"running" in process.stdout.readline()
                try:
                    yield process
                finally:
                    process.terminate()

    def on_database(self, action):
        """Calls services beside the server, as `manage` does, without the cost of a process."""

        async def opened():
            db = Database.at(self.database)
            try:
                return await action(db)
            finally:
                await db.close()

        # A thread, since Playwright keeps an event loop running in this one.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, opened()).result()
