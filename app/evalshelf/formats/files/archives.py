"""Zip archives, unpacked within a limit."""

import io
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from evalshelf.contracts import limits
from evalshelf.contracts.errors import Invalid, TooLarge

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_DAMAGE = zipfile.BadZipFile, zlib.error, ZstdError, EOFError, RuntimeError, ValueError, OSError
_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD


def is_zip(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def names(data: bytes) -> list[str]:
    """Empty, if it cannot be opened."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return archive.namelist()
    except _DAMAGE:
        return []


def members(
    data: bytes, kind: str, most: int, wanted: Callable[[str], object] = bool
) -> Iterator[tuple[str, bytes]]:
    """One at a time. Together they may unpack to `most` bytes."""
    with _opened(data, kind) as archive:
        chosen = [member for member in archive.infolist() if wanted(member.filename)]
        sizes = [member.file_size for member in chosen]
        for size, limit in ((sum(sizes), most), (max(sizes, default=0), limits.BODY_BYTES)):
            if size > limit:
                part = "the" if limit == most else "a part of the"
                raise TooLarge(f"Unpacked, {part} {kind} is over the limit of {limit // 2**20} MiB.")
        for member in chosen:
            if member.compress_type not in _METHODS:
                raise zipfile.BadZipFile
            with archive.open(member) as file:
                # Without a size, one that lies about its own would be unpacked whole.
                yield member.filename, file.read(member.file_size + 1)


def of(parts: Mapping[str, bytes]) -> bytes:
    """For a library that would unpack an archive by itself, and might find more in it than `members` did."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return packed.getvalue()


@contextmanager
def _opened(data: bytes, kind: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield archive
    except _DAMAGE:
        raise Invalid(f"The file is not a readable {kind}.") from None
