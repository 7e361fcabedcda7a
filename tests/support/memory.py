import re
from pathlib import Path


def peak_mib(process):
    """The most memory that a process has held, as Linux records it."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024
