"""Lets a client read a choice, such as a kind or a verdict, that a later server has added."""

from typing import Annotated, Any, TypeVar

from pydantic import GetPydanticSchema, ValidationInfo, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import core_schema

T = TypeVar("T")
# The validation context in which the client reads a reply.
REPLY = object()


def _any_text_in_a_reply(value: Any, known: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    return value if info.context is REPLY and isinstance(value, str) else known(value)


_OR_ANY_TEXT = GetPydanticSchema(
    lambda source, handler: core_schema.union_schema([handler(source), core_schema.str_schema()]),
    # The OpenAPI document still lists the values of today.
    lambda schema, handler: handler(schema["choices"][0]),
)

# For a field of an Output.
Open = Annotated[T, _OR_ANY_TEXT]
# For a field of an Input that replies also hold. A request must still give a known value.
OpenInReply = Annotated[T, WrapValidator(_any_text_in_a_reply)]
