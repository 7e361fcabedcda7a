"""YAML, read so that what people type as text stays text: `no`, `0042`, `1.10` and dates."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import yaml

from evalshelf.contracts import limits
from evalshelf.contracts.errors import Detail, Invalid, TooLarge
from evalshelf.formats.files.documents import rows_key
from evalshelf.formats.files.table import Table

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?(e[+-][0-9]+)?")


class _Mapping(dict[str, Any]):
    line = 1


@dataclass
class _Builder:
    """Builds values from parser events, because PyYAML's loaders bound neither depth nor aliases."""

    events: Iterator[Any]
    anchors: dict[str, tuple[Any, int]]
    size: int = 0

    def value(self, event: Any, depth: int) -> Any:
        if depth > limits.JSON_DEPTH:
            raise _bad(event, limits.TOO_DEEP)
        before = self.size
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _bad(event, f"refers to *{event.anchor}, which is not defined above")
            value, size = self.anchors[event.anchor]
            self.size += size
        elif isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else _scalar(event.value)
            self.size += len(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)]
        else:
            value = self._mapping(event, depth)
        self.size += 1
        if self.size > limits.BODY_BYTES:
            raise TooLarge(f"With its aliases expanded, the file is over {limits.BODY_BYTES // 2**20} MiB.")
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            # Counted generously: walking an expanded alias costs far more than a byte a node.
            self.anchors[event.anchor] = value, self.size - before + 32
        return value

    def _mapping(self, start: Any, depth: int) -> _Mapping:
        mapping = _Mapping()
        mapping.line = start.start_mark.line + 1
        for key in self._until(yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise _bad(key, "has a key that is not text; put quotes around text that starts with '{'")
            value = self.value(next(self.events), depth + 1)
            if key.value == "<<" and not key.style and isinstance(value, dict):
                mapping.update({**value, **mapping})
            else:
                mapping[key.value] = value
        return mapping

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self.events), end):
            yield event


def load_yaml(text: str) -> list[Any]:
    """Every document in the text."""
    builder = _Builder(events := _events(text), {})
    try:
        _check_size(text)
        return [builder.value(event, 0) for event in events if isinstance(event, yaml.NodeEvent)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise Invalid.listing([Detail(line=line, message=f"is not valid YAML: {error.problem}")]) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise Invalid(
            f"The file is not valid YAML: {getattr(error, 'reason', 'it is unreadable')}."
        ) from None


def _events(text: str) -> Iterator[Any]:
    return iter(yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)))


def _check_size(text: str) -> None:
    """Counting is several times faster than building."""
    # Empty values take no room, so a character can make more than one.
    if 3 * len(text) > limits.YAML_VALUES:
        values = (event for event in _events(text) if isinstance(event, yaml.NodeEvent))
        if next(islice(values, limits.YAML_VALUES, None), None):
            raise TooLarge(f"The file holds more than the limit of {limits.YAML_VALUES:,} YAML values.")


def read_yaml(text: str, table: Table) -> None:
    for document in load_yaml(text):
        if isinstance(document, dict) and (key := rows_key(document, table.shape)):
            table.wrapper, document = document, document[key]
        line = 1
        for row in document if isinstance(document, list) else filter(None, [document]):
            line = getattr(row, "line", line)
            table.add_object(line, row)


def _scalar(text: str) -> Any:
    """A number only where writing it again gives the same characters."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _NUMBER.fullmatch(text) and json.dumps(number := json.loads(text)) == text:
        return number
    return text


def _bad(event: Any, message: str) -> Invalid:
    return Invalid.listing([Detail(line=event.start_mark.line + 1, message=message)])
