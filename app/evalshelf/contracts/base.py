"""Base classes and the small types that many contracts share."""

from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from evalshelf.contracts import limits

API = "/api/v1"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
T = TypeVar("T")


class Input(BaseModel):
    """Unknown fields are refused: a misspelt one would otherwise be lost in silence."""

    model_config = ConfigDict(
        extra="forbid", validate_by_name=True, serialize_by_alias=True, allow_inf_nan=False, defer_build=True
    )
    # The fields whose stored value null removes.
    null_clears: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _null_is_left_out(cls, given: Any) -> Any:
        """Generated clients send null for what was not set."""
        if type(given) is not dict or None not in given.values():
            return given
        may_lack = _optional_names(cls)
        return {name: value for name, value in given.items() if value is not None or name not in may_lack}


@cache
def _optional_names(model: type[Input]) -> set[str | None]:
    return {
        spelling
        for name, field in model.model_fields.items()
        if not field.is_required() and name not in model.null_clears
        for spelling in (name, field.alias)
    }


class Output(BaseModel):
    """Unknown fields are ignored, so that a client keeps working when the server adds one."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True, defer_build=True)


def optional(description: str | None = None) -> Any:
    """A field that is left out of JSON while it is not set."""
    return Field(default=None, description=description, exclude_if=lambda value: value is None)


def unless(usual: Any, description: str | None = None) -> Any:
    """A field that is left out of JSON while it has its usual value."""
    return Field(default=usual, description=description, exclude_if=lambda value: value == usual)


def left_out_when_empty(description: str, max_length: int) -> Any:
    return Field(
        default_factory=list,
        description=description,
        max_length=max_length,
        exclude_if=lambda value: not value,
    )


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


Text = Annotated[str, AfterValidator(_not_blank)]
Name = Annotated[str, StringConstraints(max_length=255), AfterValidator(_not_blank)]
Slug = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9._-]*$", max_length=128)]
TraceId = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{32}$", to_lower=True)]
SpanId = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{16}$", to_lower=True)]
Id = Annotated[int, Field(ge=1, le=limits.MAX_INT)]
RevisionNumber = Annotated[int, Field(ge=1, le=limits.MAX_INT)]

PATTERN_MESSAGES = {
    r"^[a-z0-9][a-z0-9._-]*$": (
        "use lowercase letters, digits, '-', '_' and '.', starting with a letter or digit"
    ),
    r"^[0-9a-fA-F]{32}$": "must be 32 hex characters",
    r"^[0-9a-fA-F]{16}$": "must be 16 hex characters",
}


def moment(unix_nano: int) -> datetime:
    return EPOCH + timedelta(microseconds=unix_nano // 1000)


class Link(Output):
    href: str
    method: str | None = optional()


class Linked(Output):
    links: dict[str, Link] = Field(default_factory=dict, alias="_links")


class Creator(Output):
    """Who made a record. For an API key: its name and two empty strings."""

    username: str = ""
    user_email: str = ""
    user_full_name: str = ""


class Paging(Input):
    page: int = Field(default=1, ge=1, le=limits.MAX_INT)
    limit: int = Field(default=limits.PAGE_SIZE, ge=1, le=limits.MAX_PAGE_SIZE)

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.limit

    def cut(self, items: list[T]) -> list[T]:
        return items[self.offset : self.offset + self.limit]


class Items(Output, Generic[T]):
    items: list[T]


class Page(Output, Generic[T]):
    count: int
    next: str | None = None
    previous: str | None = None
    results: list[T]
