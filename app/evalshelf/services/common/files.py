"""A file on its way in or out."""

from typing import NamedTuple

from evalshelf.contracts.validation import clean
from evalshelf.rules.common.wording import shorten


class File(NamedTuple):
    name: str
    content: bytes

    @property
    def label(self) -> str:
        return shorten(clean(self.name), 100) or "a file"
