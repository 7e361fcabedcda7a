"""A posted form, parsed into the API's contracts."""

import json
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel

from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.validation import parse
from evalshelf.formats.files import cells
from evalshelf.services.common.files import File

M = TypeVar("M", bound=BaseModel)


@dataclass
class Form:
    values: dict[str, list[str]] = field(default_factory=dict)
    files: dict[str, File] = field(default_factory=dict)

    def all(self, name: str) -> list[str]:
        return self.values.get(name, [])

    def rows(self, *names: str) -> list[tuple[str, ...]]:
        """Of a list whose every row has these fields."""
        return list(zip(*map(self.all, names), strict=False))

    def text(self, name: str) -> str:
        return self.values.get(name, [""])[-1]

    def names(self, name: str) -> Any:
        """Tools or tags, typed as they are in a file's cell."""
        try:
            return cells.names(self.text(name))
        except ValueError as error:
            raise Invalid.at(name, str(error)) from None

    def json(self, name: str) -> Any:
        try:
            return json.loads(self.text(name)) if self.text(name).strip() else None
        except (ValueError, RecursionError) as error:
            raise Invalid.at(name, f"is not valid JSON: {error}") from None

    def file(self) -> File:
        if "file" not in self.files:
            raise Invalid.at("file", "is required: choose a file")
        return self.files["file"]

    def into(self, model: type[M], **fixed: Any) -> M:
        """Takes the model's fields that were filled in, trimmed unless they are passwords."""
        filled = {
            name: value
            for name in model.model_fields
            if (
                value := self.text(name)
                if name.endswith("password")
                else self.text(name).replace("\r\n", "\n").strip()
            )
        }
        return parse(model, filled | fixed)
