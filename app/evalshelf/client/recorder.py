"""Sends results as they come, from a thread of its own, so that an interrupted run loses nothing."""

import threading
from collections.abc import Callable, Mapping, Sequence
from queue import SimpleQueue
from typing import Any

from evalshelf.client.clients import Client
from evalshelf.client.request import as_json
from evalshelf.contracts.runs import ResultsTarget

_BATCH_BYTES = 4 * 1024 * 1024


class Recorder:
    def __init__(
        self, client: Client, target: ResultsTarget, on_stored: Callable[[], None] = lambda: None
    ) -> None:
        self._client, self._target, self._on_stored = client, target, on_stored
        self._queue: SimpleQueue[bytes | None] = SimpleQueue()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._send, daemon=True)
        self._thread.start()

    def add(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """The rows of one trial, which are stored together or not at all. Raises if sending has failed."""
        if self._error:
            raise self._error
        self._queue.put(b"".join(as_json(row) + b"\n" for row in rows))

    def close(self) -> None:
        """Waits until everything is stored. The run stays open."""
        self._queue.put(None)
        self._thread.join()
        if self._error:
            raise self._error

    def _send(self) -> None:
        batch, target = bytearray(), self._target.model_dump(exclude={"partial"})
        try:
            while True:
                batch += (rows := self._queue.get()) or b""
                # Whatever arrives during one upload goes into the next.
                if batch and (rows is None or self._queue.empty() or len(batch) > _BATCH_BYTES):
                    self._client.upload_eval_results(("results.jsonl", bytes(batch)), partial=True, **target)
                    batch.clear()
                    self._on_stored()
                if rows is None:
                    return
        except Exception as error:
            self._error = error
