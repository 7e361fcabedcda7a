"""Joins the pieces of an answer that a target streams."""

import asyncio
import io
import threading
from collections.abc import AsyncIterator, Iterator
from itertools import takewhile
from typing import Any

from evalshelf.client.user_code import in_thread
from evalshelf.contracts import limits


async def joined(returned: Any) -> Any:
    """A generator, plain or async, alone or as `output`. Anything else is left as it is."""
    if isinstance(returned, dict) and "output" in returned:
        return returned | {"output": await joined(returned["output"])}
    text, is_over = io.StringIO(), threading.Event()

    def add(piece: Any) -> None:
        # Providers end a stream with a piece that has no text.
        if not isinstance(piece, str | None):
            raise TypeError(f"a target that streams must yield text, not {type(piece).__name__}")
        text.write(piece or "")
        if text.tell() > limits.ANSWER_BYTES:
            raise ValueError(limits.ANSWER_TOO_LARGE)

    def drain() -> None:
        for piece in takewhile(lambda _: not is_over.is_set(), returned):
            add(piece)

    if isinstance(returned, AsyncIterator):
        async for piece in returned:
            add(piece)
            # Lets the timeout fire, even if the generator never waits.
            await asyncio.sleep(0)
    elif isinstance(returned, Iterator):
        try:
            await in_thread(drain)
        finally:
            is_over.set()
    else:
        return returned
    return text.getvalue()
