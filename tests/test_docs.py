"""The manual's examples run, and it names every command and setting."""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
import yaml

from evalshelf.settings import Settings
from tests.release.surface import commands
from tests.support.data import ROOT

MANUAL = "\n".join(page.read_text() for page in sorted((ROOT / "docs").glob("*.md")))


@pytest.mark.parametrize("page", ["cli.md", "python.md"])
def test_examples_run(page, tenant, tmp_path):
    """A block whose fence names a file is saved. Shell lines exit with 0, unless they say otherwise."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | tenant.env() | {"PATH": path, "GITHUB_STEP_SUMMARY": "summary.md", "VERSION": "main"}
    ran = 0
    for language, name, text in re.findall(
        r"^```(\w+) ?(\S*)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.S | re.M
    ):
        lines = text.replace("\\\n", "").splitlines() if language == "sh" else []
        if language == "yaml" and name.startswith(".github"):
            steps = yaml.safe_load(text)["jobs"]["evals"]["steps"]
            lines = [step["run"] for step in steps if step.get("run", "").startswith("evalshelf")]
            assert lines
        elif name:
            (tmp_path / name).write_text(text)
        for line in lines:
            done = subprocess.run(["bash", "-c", line], cwd=tmp_path, env=env, capture_output=True, text=True)
            assert done.returncode == line.endswith("# exits 1"), line + done.stdout + done.stderr
            ran += 1
    assert ran >= 2


def test_every_command_and_flag_is_documented():
    missing = []
    for line, command in commands():
        flags = [
            option.opts[0]
            for option in command.params
            if isinstance(option, click.Option) and not option.hidden
        ]
        missing += [name for name in (line, *flags) if not re.search(rf"{name}(?![\w-])", MANUAL)]
    assert missing == []


def test_the_table_of_settings_has_each_with_its_default():
    """A default in words stands for None."""
    rows = re.findall(r"^\| `(EVALSHELF_\w+)` \| ?(.*?) ?\|", (ROOT / "docs/server.md").read_text(), re.M)
    listed = {name: default.strip("`") if default.startswith("`") else None for name, default in rows}
    assert listed == {
        f"EVALSHELF_{name.upper()}": field.default for name, field in Settings.model_fields.items()
    }


def test_only_settings_keys_the_job_summary_and_the_mark_of_replays_use_the_environment():
    readers = [
        file.name
        for file in (ROOT / "app").rglob("*.py")
        if re.search(r"\b(environ|getenv)\b", file.read_text())
    ]
    assert sorted(readers) == ["files.py", "marking.py", "wire.py"]


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
