"""Posts one event to a webhook. Its URL is often a secret, so nothing that could hold it is ever quoted."""

import asyncio
import ssl
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.request import getproxies

import httpx2
from socksio import SOCKSError
from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from evalshelf.contracts.endpoints import NewEndpoint
from evalshelf.contracts.errors import Invalid
from evalshelf.outbound.wire import client_through, key_of
from evalshelf.rules.common import retries
from evalshelf.rules.common.proxies import proxy_for


class Outcome(NamedTuple):
    is_delivered: bool
    said: str
    asked_wait: float | None = None


async def post(endpoint: NewEndpoint, event_id: str, body: str, timeout: float) -> Outcome:
    try:
        headers = _headers(endpoint, event_id, body)
        http = await asyncio.to_thread(client_through, proxy_for(endpoint.url, getproxies()), timeout)
        # As a stream, since the answer's body is never read.
        posting = http.stream("POST", endpoint.url, content=body, headers=headers)
        async with http, asyncio.timeout(timeout), posting as response:
            said = f"HTTP {response.status_code}"
            said += ": a redirect, which is not followed" * (300 <= response.status_code < 400)
            return Outcome(response.is_success, said, retries.asked_wait(response.headers))
    except Invalid as error:
        return Outcome(False, error.message)
    except (TimeoutError, httpx2.TimeoutException):
        return Outcome(False, "Timed out")
    except (httpx2.RequestError, httpx2.InvalidURL, SOCKSError, UnicodeError) as error:
        return Outcome(False, f"The connection failed: {_kind_of(error)}")


def _headers(endpoint: NewEndpoint, event_id: str, body: str) -> dict[str, str]:
    now = datetime.now(UTC)
    headers = {"content-type": "application/json", "webhook-id": event_id}
    headers["webhook-timestamp"] = str(int(now.timestamp()))
    if key := key_of(endpoint):
        try:
            headers["webhook-signature"] = Webhook(key).sign(event_id, now, body)
        except (ValueError, EmptyWebhookSecretError):
            raise Invalid(
                f"The key in {endpoint.key_env} must be base64, with or without whsec_ before it."
            ) from None
    return headers


def _kind_of(error: BaseException) -> str:
    """The class of its first cause, such as ConnectionRefusedError."""
    while (cause := error.__cause__ or error.__context__) and not isinstance(error, ssl.SSLError):
        error = cause
    return "its host is not known" if type(error).__name__ == "gaierror" else type(error).__name__
