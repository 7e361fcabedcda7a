"""Released clients stay in people's CI. Their own code, from the history, runs against today's server."""

import importlib
import io
import os
import re
import subprocess
import sys
import tarfile

import pytest

from tests.support import showcase
from tests.support.data import ROOT

RELEASES = ["ab16f07", "88eca10"]
# The client's functions take and return their types.
KEPT_RULES = "gate", "checks", "answers"


@pytest.fixture(params=RELEASES)
def released(request, tmp_path):
    """The folder that holds its package."""
    archive = subprocess.run(["git", "archive", request.param, "app"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout's history lacks {request.param}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path, filter="data")
    return tmp_path / "app"


def test_it_reads_every_kind_of_reply_and_gates_a_run(released, tenant, api, tmp_path):
    result, job = showcase.fill(tenant, api)
    command = [sys.executable, ROOT / "tests/release/old_program.py", released, str(result), str(job)]
    env = os.environ | tenant.env() | {"PYTHONPATH": str(released)}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")
    assert "The gate failed." in done.stdout and "missing_cases" in done.stdout


def test_what_a_program_could_import_is_where_it_was(released):
    package = released / "evalshelf"
    files = [
        *package.glob("client/**/*.py"),
        *package.glob("contracts/*.py"),
        *(file for name in KEPT_RULES for file in package.glob(f"rules/{name}.py")),
    ]
    assert len(files) > 35
    missing = []
    for file in files:
        name = ".".join(file.relative_to(released).with_suffix("").parts).removesuffix(".__init__")
        module = importlib.import_module(name)
        defined = re.findall(r"^(?:(?:async )?def |class )?([A-Za-z]\w*)(?:\(|:| =)", file.read_text(), re.M)
        missing += [f"{name}.{public}" for public in defined if not hasattr(module, public)]
    assert missing == []
