"""The files that a report is written to."""

import os
from typing import IO


def is_job_summary(path: str) -> bool:
    """GitHub gives all commands of a step one file, so a report is added to what is there."""
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    return bool(summary) and os.path.realpath(path) == os.path.realpath(summary or "")


def opened(path: str) -> IO[str]:
    file = open(path, "a" if is_job_summary(path) else "w", encoding="utf-8")  # noqa: SIM115
    if file.seekable() and file.tell():
        file.write("\n\n")
    return file
