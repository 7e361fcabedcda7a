"""Keeps long computations off the event loop, so that other requests are answered meanwhile."""

import asyncio
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
# With fewer items, a thread costs more than it saves.
_MANY = 1_000


async def offload(items: int, function: Callable[P, T], *args: P.args, **options: P.kwargs) -> T:
    """Calls the function in a thread if it has many items to work on."""
    return (
        function(*args, **options) if items < _MANY else await asyncio.to_thread(function, *args, **options)
    )
