"""The checks that a case brings itself."""

import re
from decimal import Decimal
from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from evalshelf.contracts import patterns
from evalshelf.contracts.base import Input
from evalshelf.contracts.calls import structured
from evalshelf.contracts.choices import REPLY, OpenInReply

CheckType = Literal["equals", "contains", "regex", "number", "json_schema", "calls"]
ANY_TOOL = "*"
# A dash after a word or a digit joins them, as in "order-5" and "3-5".
NUMBER = re.compile(
    r"(?P<minus>(?<![\w-])[-−][$€£¥₹]?)?"
    r"(?P<digits>(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+)"
    r"(?P<exponent>[eE][-+]?[0-9]{1,3}\b)?"
)


def number_of(found: re.Match[str]) -> Decimal:
    return Decimal("-" * bool(found["minus"]) + found["digits"].replace(",", "") + (found["exponent"] or ""))


class CaseCheck(Input):
    type: OpenInReply[CheckType]
    value: Any = Field(description="For equals, contains and regex, a list means any of its items.")
    negate: bool = Field(default=False, exclude_if=lambda value: not value)
    ignore_case: bool = Field(default=False, exclude_if=lambda value: not value)

    @property
    def options(self) -> list[Any]:
        return self.value if isinstance(self.value, list) else [self.value]

    @field_validator("value")
    @classmethod
    def _suits_its_type(cls, value: Any, info: ValidationInfo) -> Any:
        if info.context is REPLY:
            return value
        options = value if isinstance(value, list) else [value]
        if not options or any(option is None for option in options):
            raise ValueError("must not be null or an empty list")
        match info.data.get("type"):
            case "contains" | "regex" if not all(
                type(one) in (str, int, float) and one != "" for one in options
            ):
                raise ValueError("must be text that is not empty, or a list of such")
            case "regex":
                for option in options:
                    patterns.regex(str(option))
            case "number" if type(value) not in (str, int, float) or len(NUMBER.findall(str(value))) != 1:
                raise ValueError("must be one number")
            case "json_schema":
                if not isinstance(value := structured(value), dict | bool):
                    raise ValueError("must be a JSON schema, which is an object")
                patterns.json_schema(value)
            case "calls" if not (isinstance(value, str) and value.strip()):
                raise ValueError(f"must be a tool's name, or {ANY_TOOL} for any")
        return value
