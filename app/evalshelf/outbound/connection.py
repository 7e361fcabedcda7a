"""Sends calls to one endpoint, and decides what a failure is: tried again, the call's, or the job's end."""

import asyncio
import math
import time
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import count
from typing import Any

import httpx2
from socksio import SOCKSError

from evalshelf.contracts.endpoints import NewEndpoint
from evalshelf.outbound.failures import CallFailed, Doubtful, EndpointUnusable, NotServed
from evalshelf.outbound.pace import Pace
from evalshelf.outbound.refusals import Refusal
from evalshelf.outbound.terms import Terms
from evalshelf.outbound.wire import Wire
from evalshelf.rules.common import retries
from evalshelf.rules.common.wording import plural, span_of

_try_began: ContextVar[float] = ContextVar("try_began")


@dataclass
class _Setback(Exception):
    """A try failed, and the next may not."""

    # Raised when there is to be no next.
    at_last: Exception
    # Whether it is an outage, which gets the whole patience and not just a few tries.
    is_outage: bool = False
    refusal: Refusal | None = None


class Connection:
    def __init__(self, endpoint: NewEndpoint, terms: Terms) -> None:
        self.endpoint, self._terms, self._is_model = endpoint, terms, endpoint.kind == "openai"
        self.wire, self._pace = Wire(endpoint, terms.timeout), Pace()
        # Until a call has worked, a 404 means a wrong URL and not a crash.
        self.has_answered = terms.has_answered
        self._was_reached = False
        # For each call that is being tried again: why, when it is tried next, and when it is given up.
        self._waits: dict[object, tuple[str, float, float]] = {}

    @property
    def waiting(self) -> str | None:
        if not self._waits:
            return None
        (cause, _, end), now = next(iter(self._waits.values())), time.monotonic()
        soonest = min(next_try for _, next_try, _ in self._waits.values())
        limit = self._pace.limit
        fewer = f", with {plural(int(limit), 'call')} at once" if limit < math.inf else ""
        return (
            f"{cause.rstrip('.')}. Waiting: the next try is in {span_of(max(1, soonest - now))}{fewer}."
            f" The job ends if this lasts another {span_of(end - now)}."
        )

    def latency_ms(self) -> float:
        """Since this task's last try began: waiting for a provider is not the agent's time."""
        return round((time.perf_counter() - _try_began.get()) * 1000, 1)

    async def send(
        self, method: str, url: str, body: Any = None, headers: Mapping[str, str] | None = None
    ) -> httpx2.Response:
        """A successful response."""
        call, end, tries = object(), math.inf, count(1)
        try:
            while True:
                try:
                    async with self._pace.turn():
                        return await self._try(method, url, body, headers)
                except _Setback as setback:
                    end = min(end, time.monotonic() + self._terms.patience)
                    wait = self._wait_after(setback, next(tries), end - time.monotonic())
                    if setback.is_outage:
                        self._waits[call] = str(setback.at_last), time.monotonic() + wait, end
                await asyncio.sleep(wait)
        finally:
            self._waits.pop(call, None)

    def _wait_after(self, setback: _Setback, tries: int, left: float) -> float:
        refusal, terms = setback.refusal, self._terms
        headers = refusal.headers if refusal else {}
        if not (setback.is_outage and terms.patience):
            if tries >= terms.tries:
                raise setback.at_last from None
            return retries.delay(tries, headers.get("retry-after"))
        asked = retries.asked_wait(headers)
        if left <= 0:
            raise NotServed(f"{setback.at_last} (Still so after {span_of(terms.patience)}.)") from None
        if asked is not None and asked > terms.patience:
            raise NotServed(f"{setback.at_last} (It asks to wait {span_of(asked)}.)") from None
        if asked and refusal and refusal.status == 429:
            self._pace.hold_back(asked)
        return retries.patient_delay(tries, asked, left)

    async def _try(self, method: str, url: str, body: Any, headers: Any) -> httpx2.Response:
        """A timeout is not tried again, since slowness is a result."""
        _try_began.set(time.perf_counter())
        try:
            async with asyncio.timeout(self._terms.timeout):
                response = await self.wire.http.request(method, url, json=body, headers=headers)
        except TimeoutError:
            raise Doubtful(f"Timed out after {self._terms.timeout:g} s") from None
        except (httpx2.RequestError, SOCKSError) as error:
            raise self._unconnected(error) from None
        self._was_reached = True
        if refusal := Refusal.of(response, self._is_model):
            raise self._refused(refusal)
        self.has_answered = True
        self._pace.worked()
        return response

    def _unconnected(self, error: Exception) -> Exception:
        proxy, cause = self.wire.proxy, self.wire.quote(str(error) or type(error).__name__)
        way = f" through {proxy.name}" if proxy else ""
        said = f"The connection to the endpoint {self.endpoint.name}{way} failed: {cause}"
        if not isinstance(
            error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError | SOCKSError
        ):
            lost = NotServed(said, may_have_run=True)
            return _Setback(lost, is_outage=True) if self._is_model else CallFailed(said)
        if isinstance(error, httpx2.ProxyError) and cause.startswith("4"):
            return EndpointUnusable(said)
        if self._was_reached and not (self._is_model or proxy):
            # The agent was up, and has gone down under its cases.
            return _Setback(CallFailed(said))
        # In a new job, an endpoint that was never found more likely has a wrong URL than an outage.
        return _Setback(EndpointUnusable(said), is_outage=self._was_reached or self._terms.is_resumed)

    def _refused(self, refusal: Refusal) -> Exception:
        name, key_env, status = self.endpoint.name, self.endpoint.key_env, refusal.status
        said = f"{f'HTTP {status}' if status else 'An error'}: {self.wire.quote(refusal.message)}"
        key = f"the key in {key_env}" if key_env else "a call without a key"
        if cause := refusal.lasting_cause(key, self._is_model, self.has_answered):
            return EndpointUnusable(f"The endpoint {name} {cause}. {said}")
        if not refusal.may_pass(self._is_model):
            return (CallFailed if refusal.is_about_the_input else Doubtful)(said, status)
        if status == 429:
            self._pace.slow_down()
        if not self._is_model:
            return _Setback(CallFailed(said, status), refusal=refusal)
        state = "limits the rate of calls" if status == 429 else "is failing"
        outage = NotServed(f"The endpoint {name} {state}. {said}", retries.asked_wait(refusal.headers))
        return _Setback(outage, status is not None, refusal)
