"""Reads an endpoint's refusal, in the forms that providers document, and says what it means."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import httpx2

# What providers say with 400, or with 429, as often as with a status of its own.
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|no such) model|model.{0,100}(not found|not exist)|not a valid model"
    r"|DeploymentNotFound|OperationNotSupported|model_decommissioned",
    re.I,
)
_BAD_KEY = re.compile(
    r"api[ _-]?key[ _](is )?(not valid|invalid|expired)|(invalid|incorrect)[ _](x-)?api[ _-]?key"
    r"|pass a valid api key|FAILED_PRECONDITION|blocked_api_access|organization has been disabled",
    re.I,
)
_NO_CREDIT = re.compile(
    r"credit balance (is )?too low|insufficient[ _](quota|credit|balance|funds)|billing[ _]hard[ _]limit"
    r"|billing_not_active|budget[ _](has been )?exceeded|reached your specified .{0,20}usage limits",
    re.I,
)
_MODERATED = re.compile(r"moderation|flagged|content[ _](policy|filter)", re.I)
_TOO_LONG = re.compile(
    r"context.(length|size|window)|too (long|large|many tokens)|maximum.{0,30}tokens", re.I
)
_BAD_OPTION = re.compile(r"response_format|json_schema|temperature")
_TROUBLE = re.compile(rb'"(error|abort|insufficient_system_resource)"')
# For an error that came with 200 and holds no status.
_STATUS_BY_WORDS = {
    429: re.compile(r"rate.?limit|too many requests|resource.exhausted", re.I),
    401: re.compile(r"authentication|unauthori[sz]ed", re.I),
    503: re.compile(r"overloaded|unavailable|server.error|internal|api_error|upstream|time.?out", re.I),
    400: re.compile(r"invalid.(request|argument)|context.(length|size|window)|content.(policy|filter)", re.I),
}


@dataclass(frozen=True)
class Refusal:
    # None for an error that does not say of which kind it is.
    status: int | None
    message: str
    # With its codes and types.
    text: str
    headers: Mapping[str, str]

    @classmethod
    def of(cls, response: "httpx2.Response", is_model: bool) -> Self | None:
        """A gateway that has begun to answer can only put a failure into the body of its 200."""
        if response.is_success and not (is_model and _TROUBLE.search(response.content)):
            return None
        error = _error_in(response)
        message = str(error.get("message") or error) if isinstance(error, dict) else str(error or "")
        if response.is_success and not error:
            return None
        text = (str(error) if response.is_success else response.text)[:2000]
        status = _status_in(error, text) if response.is_success else response.status_code
        # Some servers answer an option that they lack as if they had crashed.
        if is_model and status in (None, 500, 501) and _BAD_OPTION.search(message[:300]):
            status = 400
        return cls(status, message or response.text, text, response.headers)

    def may_pass(self, is_model: bool) -> bool:
        """498 is Groq's for a lack of capacity."""
        return self.status in (None, 429, *((408, 498) if is_model else ())) or (self.status or 0) >= 500

    @property
    def is_about_the_input(self) -> bool:
        return self.status == 413 or bool(_MODERATED.search(self.text) or _TOO_LONG.search(self.text))

    def lasting_cause(self, key: str, is_model: bool, has_answered: bool) -> str | None:
        """Why no later call would work either. An agent that has worked may refuse one case."""
        status, text = self.status or 0, self.text
        is_worded = is_model and status < 500
        is_general = not _MODERATED.search(text) if is_model else not has_answered
        causes = {
            "has no quota or credit left": status == 402 or (is_worded and _NO_CREDIT.search(text)),
            "is behind a proxy that wants credentials": status == 407,
            f"refused {key}": status == 401
            or (status == 403 and is_general)
            or (is_worded and _BAD_KEY.search(text)),
            "does not know this model": is_worded and _NO_SUCH_MODEL.search(text),
            "redirects, which is not followed": 300 <= status < 400 and is_general,
            f"has a wrong URL{' or model' if is_model else ''}": status in (404, 405, 410) and is_general,
        }
        return next((cause for cause, applies in causes.items() if applies), None)


def _error_in(response: "httpx2.Response") -> Any:
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        body = response.json()
        # Gemini wraps it in a list, and OpenRouter puts one that came late into the choice.
        body = body[0] if isinstance(body, list) else body
        if error := body.get("error"):
            return error
        choice = body["choices"][0]
        has_failed = _TROUBLE.fullmatch(f'"{choice["finish_reason"]}"'.encode())
        return choice.get("error") or (has_failed and f"A server error: {choice['finish_reason']}")
    return None


def _status_in(error: Any, text: str) -> int | None:
    for key in ("code", "status", "status_code") if isinstance(error, dict) else ():
        if re.fullmatch(r"[45]\d\d", str(error.get(key))):
            return int(error[key])
    return next((status for status, words in _STATUS_BY_WORDS.items() if words.search(text)), None)
