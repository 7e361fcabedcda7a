"""Small pieces of English that messages and pages share."""

import html
import json
import math
from collections.abc import Sequence
from typing import Any

# How many things a message names, before it counts the rest.
NAMED = 10


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def listing(names: Sequence[str], total: int | None = None, most: int = NAMED) -> str:
    shown = [shorten(name, 60) for name in names[:most]]
    rest = (len(names) if total is None else total) - len(shown)
    return ", ".join(shown) + (f" and {rest:,} more" if rest else "")


def series(words: Sequence[str], last: str) -> str:
    """Such as "a, b or c"."""
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else words[0]


def as_text(value: Any, indent: int | None = None) -> str:
    """Text as it is, nothing for null, and any other value as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, indent=indent)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def brief(value: Any, length: int = 48) -> str:
    """Any value on one short line, for a table."""
    return shorten(" ".join(as_text(value).split()), length) or "-"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def printable(text: str) -> str:
    """Users' text cannot move the cursor or recolour the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def chat_text(text: str) -> str:
    """Users' text for Slack and its like: one line, as code, so that it can be no link, mention or markup."""
    plain = printable(shorten(" ".join(text.split()), 100)).replace("`", "'")
    return f"`{html.escape(plain, quote=False)}`"


def from_chat(line: str) -> str:
    return html.unescape(line.replace("`", ""))


def percent(share: float | None) -> str:
    """Never rounds to 0% or 100%, which would hide the one case that differs."""
    if share is None:
        return "–"
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def number(value: float | None) -> str:
    if value is None:
        return "–"
    if abs(value) >= 1e12 or 0 < abs(value) < 0.001:
        return f"{value:.2g}".replace("-", "−")
    return f"{value + 0:,.{1 if abs(value) >= 100 else 3}f}".rstrip("0").rstrip(".").replace("-", "−")


def dollars(amount: float | None, is_partial: bool = False) -> str:
    """With three significant digits below a dollar, so that a small cost never reads as none."""
    if amount is None:
        return "unknown"
    places = min(9, 2 - math.floor(math.log10(amount))) if 0 < amount < 1 else 2
    text = f"{amount:,.{places}f}"
    shown = f"${text[:4]}{text[4:].rstrip('0')}" if places > 2 else f"${text}"
    return f"at least {shown}" if is_partial else shown


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "–"
    if milliseconds < 1000:
        return f"{milliseconds:.{1 if milliseconds < 10 else 0}f} ms"
    return f"{milliseconds / 1000:.1f} s" if milliseconds < 120_000 else f"{milliseconds / 60_000:,.0f} min"


def points(share: float) -> str:
    count = number(share * 100)
    return f"{count} point{'' if count == '1' else 's'}"


def span_of(seconds: float) -> str:
    return f"{max(0, seconds):.0f} s" if seconds < 119.5 else f"{seconds / 60:,.0f} min"


def signed(value: float | None) -> str:
    rounded = value and round(value, 9) + 0
    return ("+" if rounded and rounded > 0 else "") + number(rounded)
