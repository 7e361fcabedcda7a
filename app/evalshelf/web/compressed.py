"""Request bodies with a Content-Encoding."""

import gzip
import io
import zlib
from collections.abc import Iterator

from evalshelf.contracts import limits
from evalshelf.contracts.errors import BadData, TooLarge, Unsupported

_PIECE = 2**20


def inflated_size(body: bytes, encoding: str, limit: int) -> int:
    """Keeps nothing, and stops at the limit, so that a small body cannot fill memory."""
    size = 0
    for piece in pieces(body, encoding):
        if (size := size + len(piece)) > limit:
            raise TooLarge(limits.body_too_large(limit))
    return size


def pieces(body: bytes, encoding: str) -> Iterator[bytes]:
    try:
        if encoding in ("gzip", "x-gzip"):
            file = gzip.GzipFile(fileobj=io.BytesIO(body))
            yield from iter(lambda: file.read(_PIECE), b"")
        elif encoding == "deflate":
            stream = zlib.decompressobj()
            while piece := stream.decompress(body, _PIECE):
                yield piece
                body = stream.unconsumed_tail
            if not stream.eof:
                raise EOFError("it ends early")
        else:
            raise Unsupported(f"The content encoding {encoding!r} is not supported. Use gzip, or none.")
    except (OSError, EOFError, zlib.error) as error:
        raise BadData(f"The body is not valid {encoding}: {error}.") from None
