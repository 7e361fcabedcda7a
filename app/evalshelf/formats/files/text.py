"""Turns a file's bytes into text."""

import codecs
from typing import NamedTuple

from evalshelf.contracts.errors import Invalid

# Given a free choice, chardet takes a short Windows-1252 file for another Latin code page one time in four.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"),
    *("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
)
# Windows saves its own extension of Shift-JIS under that name.
_SHIFT_JIS = "cp932", "shift_jis"


class Decoded(NamedTuple):
    text: str
    encoding: str
    warnings: list[str]


def decode(data: bytes, chosen: str | None = None) -> Decoded:
    encoding = chosen or _detected(data)
    codec = codecs.lookup(encoding).name
    name = "Shift-JIS" if codec in _SHIFT_JIS else "utf-8" if codec == "ascii" else encoding
    codec = _SHIFT_JIS[0] if codec in _SHIFT_JIS else codec
    warnings = []
    if not codec.startswith(("utf", "ascii")):
        warnings.append(
            f"The file was read as {name}."
            if chosen
            else f"The file is not valid UTF-8, and was read as {name}. If its text looks wrong, choose"
            " its encoding: utf-8 if it has only a stray byte."
        )
    try:
        text = data.decode(codec)
    except UnicodeDecodeError as error:
        if not chosen:
            raise Invalid(
                "The file is not an xlsx workbook, nor text in a usual encoding. If it is text, choose its"
                " encoding."
            ) from None
        text, line = data.decode(codec, "replace"), data.count(b"\n", 0, error.start) + 1
        warnings.append(f"Bytes that are not {name} were read as \ufffd, first on line {line}.")
    return Decoded(text.removeprefix("\ufeff") if chosen else text, name, warnings)


def _detected(data: bytes) -> str:
    # Imported here, to keep it out of the server's start.
    import chardet

    # Without an ending, an accent in the last byte would be taken for UTF-8 that was cut short.
    ended = data + b"\n\n"
    # It names none for text with many control characters, such as a terminal's colours.
    return chardet.detect(ended, max_bytes=len(ended), include_encodings=_ENCODINGS)["encoding"] or "utf-8"
