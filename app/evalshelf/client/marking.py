"""Marks what an agent traces during an eval as a replay, so that monitors and alerts leave it out."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evalshelf.contracts.traces import REPLAY_ATTRIBUTE

_VARIABLE = "OTEL_RESOURCE_ATTRIBUTES"


@contextmanager
def in_environment() -> Iterator[None]:
    """For the providers that are set up meanwhile, in this process or in one that it starts."""
    before = os.environ.get(_VARIABLE)
    os.environ[_VARIABLE] = ",".join(filter(None, [before, f"{REPLAY_ATTRIBUTE}=true"]))
    try:
        yield
    finally:
        os.environ.pop(_VARIABLE, None)
        os.environ.update({} if before is None else {_VARIABLE: before})


class Marker:
    """For the providers that were set up before. It marks every span, as the root comes last or never."""

    def __init__(self) -> None:
        self._trials, self._has_looked = 0, False

    @contextmanager
    def during_trial(self) -> Iterator[None]:
        if not self._has_looked and "opentelemetry.sdk.trace" in sys.modules:
            self._has_looked = True
            self._join_providers()
        self._trials += 1
        try:
            yield
        finally:
            self._trials -= 1

    def _join_providers(self) -> None:
        from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
        from opentelemetry.trace import get_tracer_provider

        marker = self

        class Marking(SpanProcessor):
            def on_start(self, span: Any, parent_context: Any = None) -> None:
                if marker._trials:
                    span.set_attribute(REPLAY_ATTRIBUTE, True)

        # The SDK keeps no list of providers, and an agent need not make its own the global one.
        known: tuple[Any, ...] = (get_tracer_provider(), *gc.get_objects())
        for provider in {id(one): one for one in known if issubclass(type(one), TracerProvider)}.values():
            provider.add_span_processor(Marking())
