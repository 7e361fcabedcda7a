"""Runs the `evalshelf` command: in this process, or in one of its own where that is the point."""

import io
import os
import signal
import subprocess
import sys
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from evalshelf.cli.main import main

COMMAND = str(Path(sys.executable).with_name("evalshelf"))


def _environment(given):
    return {name: value for name, value in os.environ.items() if not name.startswith("EVALSHELF_")} | (
        given or {}
    )


def as_process(*arguments, env=None, **options):
    options = {"capture_output": True, "text": True, "timeout": 120} | options
    return subprocess.run([COMMAND, *map(str, arguments)], env=_environment(env), **options)


def in_process(*arguments, env=None, cwd=".", input=""):
    """Answers as `as_process` does, without the second that Python needs to start."""
    words, stdin = list(map(str, arguments)), io.BytesIO(input.encode())
    stdin.name = "<stdin>"
    with mock.patch.dict(os.environ, _environment(env), clear=True), _in_folder(cwd):
        result = CliRunner(catch_exceptions=False).invoke(main, words, stdin, prog_name="evalshelf")
    return subprocess.CompletedProcess(words, result.exit_code, result.stdout, result.stderr)


@contextmanager
def _in_folder(folder):
    """Afterwards, undoes what `evals run` does to its process."""
    known, on_term = set(sys.modules), signal.getsignal(signal.SIGTERM)
    with chdir(folder), mock.patch.object(sys, "path", list(sys.path)):
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, on_term)
            for name in sys.modules.keys() - known:
                if Path(name.partition(".")[0] + ".py").exists():
                    del sys.modules[name]
