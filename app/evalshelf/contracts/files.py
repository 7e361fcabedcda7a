"""What a person can say about how a file is read, and how it was."""

import codecs
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from evalshelf.contracts import limits
from evalshelf.contracts.base import Input, Output, optional, unless

# Python's codecs that no program saves text in.
_NO_ENCODINGS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")


def _encoding(name: str) -> str:
    try:
        if codecs.lookup(name).name not in _NO_ENCODINGS:
            b"a".decode(name, "ignore")
            return name
    except (LookupError, ValueError):
        pass
    raise ValueError("is not a known encoding. Write one such as utf-8, windows-1251 or shift_jis")


class Reading(Input):
    sheet: str | None = Field(default=None, description="Default: the first visible one with a table.")
    header_row: Annotated[int, Field(ge=0, le=limits.MAX_INT)] | None = Field(
        default=None, description="The header's line in a CSV file or sheet; 0 if it has none."
    )
    encoding: Annotated[str, Field(max_length=40), AfterValidator(_encoding)] | None = Field(
        default=None, description="Default: detected."
    )

    def reading(self) -> dict[str, Any]:
        """Those of its own fields that are given, to pass on."""
        return self.model_dump(include=set(Reading.model_fields), exclude_none=True)


AS_FOUND = Reading.model_construct()


class HowRead(Output):
    columns: list[str] = unless([], "With dotted paths into nested values.")
    sheet: str | None = optional()
    sheets: list[str] = unless([], "Hidden ones too.")
    header_row: int | None = optional("0 for none.")
    encoding: str | None = optional()
