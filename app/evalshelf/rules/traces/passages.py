"""Takes the long passages out of a span's JSON text, so that what later calls repeat is stored once.

It knows no convention: in any of them a message's text lies between quotes or braces.
"""

import base64
import hashlib
import re
import zlib
from collections.abc import Iterator, Mapping

# Shorter ones cost more to name than to repeat.
_SHORTEST = 64
# What lies between long passages, such as many short messages, is cut into pieces of this length.
_BLOCK = 1_000
_QUOTE = re.compile(r'("(?<!\\"))')
_PASSAGE = re.compile(rf"(?<![^{{}}])([^{{}}]{{{_SHORTEST},}})")
# No JSON text holds it.
_BETWEEN = "\0"


def pack(text: str, passages: dict[str, str]) -> bytes:
    """The text with a digest in place of each passage. Those are added to `passages`."""
    parts: list[str] = []
    kept: list[str] = []
    for piece, is_passage in _pieces(text):
        if is_passage:
            digest = base64.b64encode(hashlib.sha256(piece.encode()).digest()[:15]).decode()
            passages[digest] = piece
            parts += "".join(kept), digest
            kept.clear()
        else:
            kept.append(piece)
    return zlib.compress(_BETWEEN.join([*parts, "".join(kept)]).encode(), 1)


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    for value in _QUOTE.split(text):
        if len(value) < _SHORTEST:
            yield value, False
            continue
        for n, piece in enumerate(_PASSAGE.split(value)):
            if n % 2:
                yield piece, True
            else:
                for start in range(0, len(piece), _BLOCK):
                    yield (block := piece[start : start + _BLOCK]), len(block) == _BLOCK


class Packed:
    def __init__(self, packed: bytes) -> None:
        self._parts = zlib.decompress(packed).decode().split(_BETWEEN)
        self.digests = self._parts[1::2]

    def text(self, passages: Mapping[str, str]) -> str:
        parts = self._parts.copy()
        parts[1::2] = map(passages.__getitem__, self.digests)
        return "".join(parts)
