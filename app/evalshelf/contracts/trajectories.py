"""One list of tool calls, marked against another."""

from typing import Literal

from pydantic import Field

from evalshelf.contracts.base import Output
from evalshelf.contracts.choices import Open


class ArgumentChange(Output):
    """Each value is the start of its JSON text, or null where the argument was not passed."""

    argument: str
    before: str | None
    after: str | None


class ToolStep(Output):
    name: str
    mark: Open[Literal["same", "skipped", "reordered", "repeated", "new"]]
    changed_arguments: list[ArgumentChange] = Field(default_factory=list)

    @property
    def differs(self) -> bool:
        return self.mark != "same" or bool(self.changed_arguments)

    def __str__(self) -> str:
        changes = (
            f"{c.argument}: {c.before or 'not passed'} → {c.after or 'not passed'}"
            for c in self.changed_arguments
        )
        said = ", ".join([*[self.mark] * (self.mark != "same"), *changes])
        return f"{self.name} ({said})" if said else self.name
