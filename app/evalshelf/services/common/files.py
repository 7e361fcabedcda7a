"""A file on its way in or out."""

from collections.abc import Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from evalshelf.contracts.validation import clean
from evalshelf.rules.common.wording import shorten

_PIECE = 2**20


class File(NamedTuple):
    name: str
    content: bytes

    @property
    def label(self) -> str:
        return shorten(clean(self.name), 100) or "a file"


class Spool:
    """An answer that may be large. It waits on disk, so a slow reader holds no memory and no connection."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_PIECE)  # noqa: SIM115 - closed by whoever reads it
        # What goes first, and is known only at the end.
        self.head = b""

    def write(self, piece: bytes) -> None:
        self._file.write(piece)

    @property
    def size(self) -> int:
        self._file.flush()
        return len(self.head) + self._file.tell()

    def pieces(self) -> Iterator[bytes]:
        with self._file as file:
            file.seek(0)
            yield self.head + file.read(_PIECE)
            while piece := file.read(_PIECE):
                yield piece

    def __del__(self) -> None:
        with suppress(OSError):
            self._file.close()


class Download(NamedTuple):
    name: str
    content: Spool
