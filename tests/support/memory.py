import re
from contextlib import contextmanager
from pathlib import Path


def peak_mib(process, reset=False):
    """The most memory that a process has held, as Linux records it."""
    folder = Path(f"/proc/{process.pid}")
    if reset:
        (folder / "clear_refs").write_text("5")
    return int(re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text())[1]) / 1024


@contextmanager
def taking_at_most(process, mib):
    """Beyond what the process holds now."""
    before = peak_mib(process, reset=True)
    yield
    assert peak_mib(process) - before < mib
