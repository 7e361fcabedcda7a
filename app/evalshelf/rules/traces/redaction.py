"""Replaces personal data and secrets in text with placeholders."""

import re
from typing import Any

import re2

_KEY = re2.compile(
    r"\b(?:(?:sk|pk|rk|es|hf|gh[pousr]|github_pat|glpat|xox[abprs])[-_][A-Za-z0-9_-]{16,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{30,}"
    r"|eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]+|Bearer [A-Za-z0-9._~+/=-]{20,})"
)
_EMAIL = re2.compile(r"[\p{L}0-9._%+-]+@[\p{L}0-9-]+(?:\.[\p{L}0-9-]+)+")
_CARD = re2.compile(r"\b(?:\d{13,19}|\d{4}[ -]\d{4}[ -]\d{4}[ -]\d{4}|\d{4}[ -]\d{6}[ -]\d{4,5})\b")
# Bare digits are left alone: they are order numbers more often than phone numbers.
_PHONE = re2.compile(
    r"\+\d(?:[ .()-]{0,2}\d){7,14}\b"
    r"|(?:\b1[ .-])?(?:\(\d{3}\) ?|\b\d{3}[ .-])\d{3}[ .-]\d{4}\b"
    r"|\b0\d{1,4}[ /]\d{3,4} ?\d{3,4}\b|\b0\d(?:[ .]\d\d){4}\b"
)


def redact(text: str) -> str:
    text = _EMAIL.sub("[EMAIL]", _KEY.sub("[API_KEY]", text))
    return str(_PHONE.sub("[PHONE]", _CARD.sub(_card, text)))


def redact_all(value: Any) -> Any:
    """Every text in a JSON value, and a card number that stands there as a number."""
    if isinstance(value, dict):
        return {redact(key): redact_all(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(redact_all, value))
    if type(value) is int and (text := redact(str(value))) != str(value):
        return text
    return redact(value) if isinstance(value, str) else value


def _card(match: Any) -> str:
    """Only numbers with a valid Luhn check digit, so that long order numbers survive."""
    digits = [int(digit) for digit in reversed(re.sub(r"\D", "", match.group()))]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return "[CARD]" if total % 10 == 0 else str(match.group())
