"""Starts a server under test, and takes its CPU time."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil

from tests.support.waiting import until

BYTECODE = Path(tempfile.gettempdir()) / "evalshelf-bench-bytecode"
# Connections at once, where a peer has no batch route.
CLIENTS = 4


def seconds(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


class Server:
    """A server process group, an HTTP client for it, and the samples taken from it."""

    def __init__(self, command: list, env: dict, port: int, home: Path, health: str):
        self.command, self.home, self.health = command, home, health
        # A minimal environment, and a bytecode cache so that starts don't time the compiler.
        self.env = {
            "PATH": f"{Path(command[0]).parent}:/usr/bin:/bin",
            "HOME": str(home),
            "PYTHONPYCACHEPREFIX": str(BYTECODE),
            "DO_NOT_TRACK": "1",
            **env,
        }
        self.http = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False)
        self.process = None
        self.samples = {}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_) -> None:
        self.stop()

    def start(self) -> None:
        with open(self.home / "server.log", "ab") as log:
            self.process = subprocess.Popen(
                self.command, env=self.env, cwd=self.home, stdout=log, stderr=log, start_new_session=True
            )
        until(self.is_up, 180)

    def is_up(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError((self.home / "server.log").read_text()[-2000:])
        with suppress(httpx2.TransportError):
            return self.http.get(self.health).status_code == 200
        return False

    def stop(self, sig: int = signal.SIGTERM) -> None:
        if self.process:
            tree = self.tree()
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, sig)
            for straggler in psutil.wait_procs(tree, timeout=15 if sig == signal.SIGTERM else 0)[1]:
                with suppress(psutil.NoSuchProcess):
                    straggler.kill()
            self.process.wait()
            self.process = None

    def tree(self) -> list[psutil.Process]:
        if not self.process or self.process.poll() is not None:
            return []
        root = psutil.Process(self.process.pid)
        return [root, *root.children(recursive=True)]

    def cpu_s(self) -> float:
        """By Linux's clock for each process, since its tick counts are too coarse for a 20 ms request."""
        living = sum(time.clock_gettime(~process.pid << 3 | 2) for process in self.tree())
        return living + sum(sum(process.cpu_times()[2:4]) for process in self.tree())

    def note(self, name: str, value: float) -> None:
        self.samples.setdefault(name, []).append(value)
        print(f"{type(self).__name__} {name}: {value:.3f}", file=sys.stderr)

    @contextmanager
    def timed(self, name: str):
        cpu = self.cpu_s()
        yield
        self.note(name, self.cpu_s() - cpu)

    def measure_start(self) -> None:
        self.start()
        self.stop()
        with self.timed("start"):
            self.start()
        time.sleep(5)
        self.note("memory", sum(process.memory_info().rss for process in self.tree()) / 2**20)

    def get(self, path: str, **params):
        return self.http.get(path, params=params).raise_for_status().json()

    def post(self, path: str, body: dict):
        return self.http.post(path, json=body).raise_for_status().json()

    def export(self, batch: bytes, headers: dict | None = None) -> httpx2.Response:
        headers = {"content-type": "application/x-protobuf", **(headers or {})}
        return self.http.post("/v1/traces", content=batch, headers=headers)
