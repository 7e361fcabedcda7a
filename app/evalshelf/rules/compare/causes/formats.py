"""Answers that are now empty, cut off, or in another form."""

import re
from collections.abc import Iterator

import msgspec

from evalshelf.rules.compare.causes.traits import Attempt, Attempts, Kind, Sighting, risen

EMPTY, CUT_OFF, CUT_JSON, TEXT, JSON = "empty", "cut off", "JSON cut off", "no longer JSON", "now JSON"
_SAYS = {
    EMPTY: "now have an empty answer",
    CUT_OFF: "now have an answer that is cut off",
    CUT_JSON: "now answer in JSON that is cut off",
    TEXT: "no longer answer in JSON",
    JSON: "now answer in JSON",
}
_OPENS_JSON = re.compile(r'\[\s*[\[{"]|\{\s*"')
_SENTENCE_ENDS = tuple(".!?。！？")
# Shorter texts often lack a full stop, or begin as another does, without having been cut.
_PROSE, _OPENING = 80, 15


def answered(attempts: Attempts) -> Attempts:
    return [one for one in attempts if one.output is not None and one.crash is None]


def _form(attempt: Attempt) -> str:
    if not isinstance(attempt.output, str):
        return JSON if isinstance(attempt.output, dict | list) else TEXT
    if not (text := attempt.output.strip()):
        return EMPTY
    if text[0] in "[{":
        try:
            msgspec.json.decode(text, type=msgspec.Raw)
            return JSON
        except (msgspec.DecodeError, RecursionError):
            if _OPENS_JSON.match(text) and text.count("{") + text.count("[") > text.count("}") + text.count(
                "]"
            ):
                return CUT_JSON
    return CUT_OFF if attempt.cut_off else TEXT


def _find(before: Attempts, after: Attempts) -> Iterator[Sighting]:
    before, after = answered(before), answered(after)
    forms = {id(one): _form(one) for one in (*before, *after)}
    had = {forms[id(one)] for one in before}
    whole = [one.output.strip() for one in before if isinstance(one.output, str)]
    ends_sentences = any(text.endswith(_SENTENCE_ENDS) for text in whole)

    def traits(attempt: Attempt) -> tuple[str, ...]:
        form = forms[id(attempt)]
        if form == TEXT and isinstance(attempt.output, str) and _breaks_off(attempt.output.strip()):
            return (CUT_OFF,)
        return () if (form == TEXT and JSON not in had) or (form == JSON and TEXT not in had) else (form,)

    def _breaks_off(text: str) -> bool:
        """Where a model's finish reason is not known: it stops in a sentence, and the baseline's went on."""
        if len(text) < _OPENING or not (text[-1].isalnum() or text[-1] == ","):
            return False
        is_prose = ends_sentences and len(text) >= _PROSE and not text[-1].isdigit()
        return is_prose or any(len(old) > len(text) and old.startswith(text) for old in whole)

    return risen(before, after, traits)


FORMAT = Kind(_find, _SAYS.__getitem__, is_plain=True)
