"""The files that a program names."""

import os
from pathlib import Path

from evalshelf.contracts import limits
from evalshelf.contracts.errors import TooLarge

# A path, or a file's name and content.
FileSource = str | os.PathLike[str] | tuple[str, bytes]


def read_file(source: FileSource) -> tuple[str, bytes]:
    if not isinstance(source, tuple):
        with open(source, "rb") as file:
            source = Path(source).name, file.read(limits.BODY_BYTES + 1)
    if len(source[1]) > limits.BODY_BYTES:
        raise TooLarge(limits.FILE_TOO_LARGE)
    return source
