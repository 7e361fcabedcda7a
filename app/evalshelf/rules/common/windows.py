"""Time windows, as requests write them."""

import re
from datetime import datetime, timedelta

from evalshelf.contracts.base import EPOCH
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.traces import Range

SECOND = 10**9
HOUR = 3600 * SECOND
DAY = 24 * HOUR
END_OF_TIME = 2**63 - 1
_UNITS = {"s": SECOND, "m": 60 * SECOND, "h": HOUR, "d": DAY, "w": 7 * DAY}
_RELATIVE = re.compile(r"now(?:([+-][0-9]{1,12})([smhdw]))?")


def resolve(window: Range, now: int) -> tuple[int, int]:
    """Both ends in epoch nanoseconds. Both belong to the window."""
    start, end = _instant(window.start, now, "range.from"), _instant(window.end, now, "range.to")
    if start >= end:
        raise Invalid.at("range", "is empty: 'from' must be before 'to'")
    return max(0, min(start, END_OF_TIME)), max(0, min(end, END_OF_TIME))


def between(start: str | None, end: str | None, now: int) -> tuple[int, int]:
    """For a list's filters, as people type them: either may be open, and a time without a zone is in UTC."""
    first = _instant(_in_utc(start, "00:00"), now, "from") if start else 0
    last = _instant(_in_utc(end, "23:59:59.999999"), now, "to") if end else END_OF_TIME
    if first > last:
        raise Invalid.at("from", "must be before 'to'")
    return max(0, min(first, END_OF_TIME)), max(0, min(last, END_OF_TIME))


def past(text: str, now: int, field: str) -> int:
    """The start of a window that ends now, as people type it."""
    if (start := _instant(_in_utc(text, "00:00"), now, field)) > now:
        raise Invalid.at(field, "must not be in the future")
    return max(0, start)


def _in_utc(text: str, time_of_day: str) -> str:
    found = re.fullmatch(r"(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:\d\d(?::[\d.]+)?))?", text.strip())
    return f"{found[1]}T{found[2] or time_of_day}Z" if found else text


def _instant(text: str, now: int, field: str) -> int:
    text = text.strip()
    if relative := _RELATIVE.fullmatch(text):
        return now + (int(relative[1]) * _UNITS[relative[2]] if relative[1] else 0)
    if re.fullmatch(r"[0-9]{1,20}", text):
        return int(text)
    try:
        return (datetime.fromisoformat(text.upper()) - EPOCH) // timedelta(microseconds=1) * 1000
    except (ValueError, TypeError):  # TypeError: it names no time zone.
        raise Invalid.at(
            field, "must be like 2026-03-01T09:00:00Z, now-7d, or epoch nanoseconds as a string"
        ) from None


def duration(text: str, field: str) -> int:
    if not (found := re.fullmatch(r"([1-9][0-9]{0,8}) ?([smhdw])", text.strip().lower())):
        raise Invalid.at(field, "must be a length of time, such as 30d, 12h or 8w")
    return int(found[1]) * _UNITS[found[2]]
