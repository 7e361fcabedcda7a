"""A database that fails says so, and the server recovers with it."""

import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import otlp
from tests.support.api import SETS, cases, ok, refused, scores
from tests.support.command import COMMAND
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.support.stub import Stub
from tests.support.waiting import until


def test_a_full_disk(tmp_path):
    # A small disk that only the server sees.
    small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=8m none "$0" && exec "$@"']
    if not shutil.which("unshare") or subprocess.run([*small_disk, tmp_path, "true"]).returncode:
        pytest.skip("this machine allows no mount namespace")
    server = Server(tmp_path)
    server.file.parent.mkdir()
    server.env["TMPDIR"] = str(server.file.parent)
    server.command = [*small_disk, server.file.parent, COMMAND]
    many = cases(*map(str, range(500)))
    with server, server.api() as api:
        api.create(cases("a"))
        # Past a megabyte, a file waits in the temporary folder.
        large = "input\n" + "x" * 2**21
        ok(api.upload(large, dry_run="true"))
        filler = Path(f"/proc/{server.process.pid}/root{server.file.parent}/filler")
        with suppress(OSError):
            filler.write_bytes(bytes(8 * 2**20))

        full = api.post(f"{SETS}/core/cases", json={"cases": many})
        assert "disk is full" in refused(full, 503)["error"] and full.headers["Retry-After"]
        spans = {"resourceSpans": [{"scopeSpans": [{"spans": [otlp.agent(n) for n in range(1, 500)]}]}]}
        assert "disk is full" in ok(api.post("/v1/traces", json=spans), 503)["message"]
        assert "disk is full" in refused(api.upload(large), 503)["error"]
        assert api.ids() == ["a"]

        filler.unlink()
        assert ok(api.post(f"{SETS}/core/cases", json={"cases": many}))["added"] == 500
        assert api.pull()["revision"] == 2
    assert "Traceback" not in server.log.read_text()


@pytest.mark.usefixtures("postgres")
def test_a_restart_of_postgresql(tmp_path):
    release = threading.Event()
    with (
        Postgres() as postgres,
        Server(tmp_path, database=postgres.new_database(), lease="4s") as server,
        server.api() as api,
        Stub(lambda _: release.wait(60) and {"output": "fine"}) as stub,
    ):
        server.manage("endpoint", "add", "bot", "--kind", "http", "--url", stub.url)
        api.create(cases("a", "b"))
        job = api.start()
        until(lambda: len(stub.seen) == 2)

        postgres.stop()
        release.set()
        for down in (api.get(SETS), api.get("/healthz"), api.send_results("x", scores(a=1))):
            assert "database" in refused(down, 503)["error"] and down.headers["Retry-After"]
        assert api.get("/evals/sets").status_code == 503

        postgres.start()
        assert api.ids() == ["a", "b"]
        api.record("x", scores(a=1))
        assert [api.ended(job)[name] for name in ("status", "done")] == ["completed", 2]

        # Connections that died unused are replaced, and nobody notices.
        postgres.stop("fast")
        postgres.start()
        api.record("y", scores(a=1))
    assert "Traceback" not in server.log.read_text()


@pytest.mark.both_databases
def test_a_backup_under_load_is_one_moments_data(own_server, tmp_path):
    restored, done = Server(tmp_path / "restored"), threading.Event()
    restored.file.parent.mkdir(parents=True)

    def keep_writing():
        for n in range(1, 10_000):
            ok(api.post(f"{SETS}/core/cases", json={"cases": cases(str(n))}))
            api.record("r", scores(**{str(n): 1}))
            if done.is_set():
                return

    with own_server, own_server.api() as api, ThreadPoolExecutor(1) as pool:
        api.create()
        writing = pool.submit(keep_writing)
        before = until(lambda: (count := len(api.ids())) > 5 and count)
        backup = own_server.manage("backup", restored.file)
        done.set()
        writing.result()
        assert backup.returncode == 0, backup.stderr
        with restored, restored.api(api.key) as copy:
            found = copy.pull()
            assert found == api.pull(revision=found["revision"]) and found["case_count"] >= before
            assert found["case_count"] - copy.run("r")["cases"] in (0, 1)
