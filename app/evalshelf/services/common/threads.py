"""Runs work apart from its caller: off the event loop, or past a cancellation."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
# With fewer items, a thread costs more than it saves.
_MANY = 1_000


async def offload(items: int, function: Callable[P, T], *args: P.args, **options: P.kwargs) -> T:
    """Calls the function in a thread if it has many items to work on."""
    return (
        function(*args, **options) if items < _MANY else await asyncio.to_thread(function, *args, **options)
    )


async def to_the_end(work: Coroutine[Any, Any, T]) -> T:
    """Even if the caller is cancelled meanwhile."""
    task = asyncio.create_task(work)
    try:
        await asyncio.wait([task])
    finally:
        await task
    return task.result()
