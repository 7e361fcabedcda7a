"""A real PostgreSQL and a real PgBouncer, each in a temporary folder, on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.support.waiting import until

# They refuse to run as root.
_USER = "postgres" if os.geteuid() == 0 else None


def _needed(path, name):
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return Path(path).resolve()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def run_sql(url, *statements):
    """The last one's rows."""
    with psycopg.connect(url, autocommit=True) as connection:
        *_, last = [connection.execute(statement) for statement in statements]
        return last.fetchall() if last.description else None


class Postgres:
    def __init__(self, primary=None):
        """With a primary, it is that one's standby."""
        self._primary = primary

    def __enter__(self):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
        self.programs = _needed(found[-1], "PostgreSQL").parent
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="evalshelf-pg-")), _free_port()
        if _USER:
            shutil.chown(self.folder, _USER)
        # With a collation like most servers', which does not sort by code point.
        locale = "--encoding=UTF8", "--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en-US"
        if self._primary:
            self._run("pg_basebackup", "-D", "data", "-d", self._primary.url(""), "-RN", "-c", "fast")
        else:
            self._run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "--no-sync", *locale)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c max_connections=200"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def stop(self, mode="immediate"):
        self._run("pg_ctl", "stop", "-D", "data", "-m", mode)

    def promote(self):
        self._run("pg_ctl", "promote", "-D", "data")

    def new_database(self, port=None):
        name = f"test_{secrets.token_hex(4)}"
        run_sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name, port)

    def url(self, name, port=None):
        return f"postgresql://postgres@127.0.0.1:{port or self.port}/{name}?sslmode=disable"

    def demand_tls(self, role):
        """With a password, as providers do. Returns the certificate's file."""
        subject = "-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"
        key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "data/server.key"
        self._run(shutil.which("openssl"), "req", "-x509", *key, *subject, "-out", "data/server.crt")
        rules = self.folder / "data/pg_hba.conf"
        rules.write_text(
            f"hostssl all {role} all scram-sha-256\nhost all {role} all reject\n{rules.read_text()}"
        )
        run_sql(self.url("postgres"), "ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf()")
        until(lambda: run_sql(self.url("postgres"), "SHOW ssl") == [("on",)])
        return self.folder / "data/server.crt"

    @contextmanager
    def pooler(self):
        """Gives its port. Transactions take the database's connections in turn."""
        program, port = (
            _needed(shutil.which("pgbouncer", path="/usr/sbin") or shutil.which("pgbouncer"), "PgBouncer"),
            _free_port(),
        )
        (self.folder / "users").write_text('"postgres" ""\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )

        def listens():
            with socket.socket() as asking:
                return asking.connect_ex(("127.0.0.1", port)) == 0

        with subprocess.Popen([program, "--quiet", "pgbouncer.ini"], cwd=self.folder, user=_USER) as process:
            try:
                until(listens)
                yield port
            finally:
                process.kill()

    def _run(self, program, *arguments):
        command = [self.programs / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, user=_USER, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
