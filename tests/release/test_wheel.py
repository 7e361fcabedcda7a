"""The wheel has all that the product needs, away from the checkout and the development tools."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.data import OWN, ROOT
from tests.support.server import Server


def test_the_main_loop_runs_from_the_wheel(tmp_path):
    if not (uv := os.environ.get("UV") or shutil.which("uv")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("uv is not installed")

    def run(*command, **options):
        done = subprocess.run(command, **{"cwd": tmp_path} | options, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(uv, "build", "--out-dir", tmp_path, cwd=ROOT)
    (tmp_path / "pins.txt").write_text(
        run(uv, "export", "--frozen", "--no-emit-project", "--no-hashes", cwd=ROOT)
    )
    run(uv, "venv", "--python", sys.executable, "venv")
    run(uv, "pip", "install", "--python", "venv", "--constraint", "pins.txt", *tmp_path.glob("*.whl"))

    server, files = Server(tmp_path, "--demo"), OWN / "refunds"
    server.command = [command := tmp_path / "venv/bin/evalshelf"]
    with server, server.api() as api:
        env = {"EVALSHELF_URL": server.url, "EVALSHELF_API_KEY": api.key}
        create = "admin", "eval-sets", "create", "refunds", "--agent", "bot"
        run(command, *create, "--file", files / "cases.jsonl", env=env)
        for version in ("old", "new"):
            target = "--set", "refunds", "--agent", "bot", "--version", version, "--run-id", version
            run(command, "evals", "upload", files / f"{version}.jsonl", *target, env=env)
        assert "regressed" in run(command, "evals", "compare", "old", "new", env=env)
        for path in ("/evals/compare?baseline=old&candidate=new", "/static/css/base.css", "/docs"):
            api.get(path).raise_for_status()
    assert server.troubles() == []
