"""Finds and calls the user's own functions."""

import asyncio
import contextvars
import inspect
import os
import pkgutil
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

from evalshelf.contracts.errors import Invalid
from evalshelf.rules.scoring.answers import describe


class Crash(Exception):
    """The function raised, exited or timed out. What it raised is the `__cause__`."""


def load(reference: str) -> Callable[..., Any]:
    """Takes MODULE:FUNCTION. Modules are found from the working directory first."""
    module, _, name = reference.rpartition(":")
    if not module or not name:
        raise Invalid(f"{reference!r} is not of the form MODULE:FUNCTION.")
    if sys.path[0] != os.getcwd():
        sys.path.insert(0, os.getcwd())
    dotted = module.removesuffix(".py").removeprefix("./").replace("/", ".")
    try:
        function = pkgutil.resolve_name(f"{dotted}:{name}")
    except (Exception, SystemExit) as error:
        raise Invalid(f"Cannot load {reference}: {describe(error)}") from None
    if not callable(function):
        raise Invalid(f"{reference} is not a function.")
    return function  # type: ignore[no-any-return]


async def call(
    function: Callable[[], Any], timeout: float, then: Callable[[Any], Awaitable[Any]] | None = None
) -> Any:
    """Plain or async. `then` gets its result, within the same time. Raises Crash."""
    deadline = asyncio.timeout(timeout)
    try:
        async with deadline:
            result = function() if inspect.iscoroutinefunction(function) else await in_thread(function)
            result = await result if inspect.isawaitable(result) else result
            return await then(result) if then else result
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise Crash(f"Timed out after {timeout:g} s" if deadline.expired() else describe(error)) from error


async def in_thread(function: Callable[[], Any]) -> Any:
    """A daemon thread: one that hangs cannot be stopped, and must not keep the process alive."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function())
        except StopIteration as error:  # A future cannot carry this one.
            future.set_exception(RuntimeError(describe(error)))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(future)
