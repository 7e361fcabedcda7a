"""The log of a server or worker, on stderr."""

import json
import logging
import traceback
from datetime import UTC, datetime
from typing import Any

from evalshelf.settings import Settings


class _AsJson(logging.Formatter):
    """It goes to other systems, and so lacks the words of exceptions and libraries, which quote input."""

    def format(self, record: logging.LogRecord) -> str:
        is_own = record.name == "evalshelf"
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage() if is_own else f"Logged at {record.filename}:{record.lineno}",
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line["exceptions"] = _causes(record.exc_info[1])
        return json.dumps({name: value for name, value in line.items() if value is not None})


def _causes(first: BaseException) -> list[dict[str, Any]]:
    found = [first]
    for error in found:
        inner = *getattr(error, "exceptions", ()), error.__cause__ or error.__context__
        found += [cause for cause in inner if isinstance(cause, BaseException) and cause not in found]
    return [
        {
            "type": type(error).__name__,
            "stack": [
                f"{at.filename}:{at.lineno} {at.name}" for at in traceback.extract_tb(error.__traceback__)
            ],
        }
        for error in found
    ]


def begin() -> None:
    as_json, handler = Settings().logs_json(), logging.StreamHandler()
    handler.setFormatter(_AsJson() if as_json else logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("evalshelf").setLevel(logging.DEBUG if as_json else logging.INFO)
