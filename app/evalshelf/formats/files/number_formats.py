"""The text that a sheet shows for a number or a date, for the usual format codes (ECMA-376, 18.8.31)."""

import re
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)(?:-(?!f[48]00|x-)[^\]]*)?\]'
    r"|(?P<unseen>[_*].|\[(?:black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\])"
    r"|(?P<code>\[[^\]]*\]|general|am/pm|e[+-]0+|y+|m+|d+|h+|s+|[0#?.,%;/@a-z])|(?P<other>.)",
    re.IGNORECASE | re.DOTALL,
)
_DIGITS = ("0", "#", "?")
_NUMBER_CODES = frozenset([*_DIGITS, ".", ",", "%", "general", "@"])
# Excel's short dates, which follow the settings of whoever opens the file.
_BY_LOCALE = ("mm-dd-yy", "m/d/yy h:mm")
_OTHER_LANGUAGE = re.compile(r"\[\$-(?!0*[0-9a-f]{0,2}09\]|en)", re.IGNORECASE)
_EXACT = Context(prec=2000, rounding=ROUND_HALF_UP)


class _Token(NamedTuple):
    text: str
    is_code: bool


def general(value: float) -> str:
    return str(int(value)) if float(value).is_integer() else f"{value:.15g}"


def shown(value: object, code: str) -> str | None:
    """None for a format that is not a usual one."""
    if len(code) > 255:
        return None
    sections = _sections(code)
    if isinstance(value, date | time):
        names_in_other_language = _OTHER_LANGUAGE.search(code) and re.search("mmm|ddd", code.lower())
        return None if code in _BY_LOCALE or names_in_other_language else _moment(value, sections[0])
    if not isinstance(value, int | float) or any(t.is_code and "[" in t.text for s in sections for t in s):
        return None
    at = 1 if value < 0 and len(sections) > 1 else 2 if value == 0 and len(sections) > 2 else 0
    text = _number(Decimal(f"{abs(value):.15g}"), sections[at])
    return "-" + text if text and value < 0 and not at and re.search("[1-9]", text) else text


@lru_cache(maxsize=256)
def _sections(code: str) -> list[list[_Token]]:
    sections: list[list[_Token]] = [[]]
    for found in _TOKEN.finditer(code):
        if found["code"] == ";":
            sections.append([])
        elif found["code"]:
            sections[-1].append(_Token(found["code"].lower(), True))
        elif found.lastgroup and not found["unseen"]:
            sections[-1].append(_Token(found[found.lastgroup], False))
    return sections


def _number(value: Decimal, tokens: list[_Token]) -> str | None:
    codes = [token.text if token.is_code else "" for token in tokens]
    exponent = next((code for code in codes if code.startswith(("e+", "e-"))), "")
    if not _NUMBER_CODES.issuperset(set(codes) - {"", exponent}) or codes.count(".") > 1:
        return None
    point = codes.index(".") if "." in codes else len(codes)
    places = [n for n, code in enumerate(codes) if code in _DIGITS]
    whole, decimal = [n for n in places if n < point], [n for n in places if n > point]
    commas = [n for n, code in enumerate(codes) if code == ","]
    grouping = [n for n in commas if whole and whole[0] < n < whole[-1]]
    # Any other comma stands for thousands.
    value = value.scaleb(2 * codes.count("%") - 3 * (len(commas) - len(grouping)))
    out = ["" if code == "," else token.text for code, token in zip(codes, tokens, strict=True)]
    if exponent:
        if len(whole) != 1:
            return None
        power = Context(len(decimal) + 1, ROUND_HALF_UP).create_decimal(value).adjusted() if value else 0
        sign = "-" if power < 0 else exponent[1].strip("-")
        value, out[codes.index(exponent)] = value.scaleb(-power), f"E{sign}{abs(power):0{len(exponent) - 2}}"
    before, _, after = f"{_EXACT.quantize(value, Decimal(1).scaleb(-len(decimal))):f}".partition(".")
    before = before.lstrip("0").rjust(sum(codes[n] == "0" for n in whole), "0")
    after = after.rstrip("0").ljust(sum(codes[n] == "0" for n in decimal), "0")
    for place, n in enumerate(decimal):
        out[n] = after[place : place + 1]
    for n in reversed(whole[1:]):
        before, out[n] = (before, "") if grouping else (before[:-1], before[-1:])
    if whole:
        out[whole[0]] = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", before) if grouping else before
    elif decimal:
        out[point] = before + "."
    return "".join(
        general(float(value)) if code in ("general", "@") else text
        for code, text in zip(codes, out, strict=True)
    ).strip()


def _moment(value: date | time, tokens: list[_Token]) -> str | None:
    if isinstance(value, time):
        at = datetime.combine(date(1900, 1, 1), value)
    else:
        at = value if isinstance(value, datetime) else datetime.combine(value, time())
    units = [token.text for token in tokens if token.is_code and token.text[0] in "ymdhsa"]
    hour = (at.hour + 11) % 12 + 1 if "am/pm" in units else at.hour
    numbers = {"d": at.day, "h": hour, "s": at.second, "m": at.month}
    words = {"yy": "%y", "yyyy": "%Y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A", "am/pm": "%p"}
    out, seen = [], 0
    for text, is_code in tokens:
        if not is_code or text in "/.,":
            out.append(text)
            continue
        before, after = units[seen - 1] if seen else "", "".join(units[seen + 1 : seen + 2])
        seen += 1
        if text in words:
            out.append(at.strftime(words[text]))
        elif text[0] in numbers and len(text) <= 2:
            is_minute = text[0] == "m" and (before.startswith("h") or after.startswith("s"))
            out.append(f"{at.minute if is_minute else numbers[text[0]]:0{len(text)}}")
        else:
            return None
    return "".join(out).strip()
