import re
from pathlib import Path


def peak_mib(process, reset=False):
    """The most memory that a process has held, as Linux records it."""
    own = Path(f"/proc/{process.pid}")
    if reset:
        (own / "clear_refs").write_text("5")
    return int(re.search(r"VmHWM:\s*(\d+)", (own / "status").read_text())[1]) / 1024
