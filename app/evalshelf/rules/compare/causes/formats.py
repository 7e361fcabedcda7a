"""Answers that are now empty, cut off, or in another form."""

import re
from collections.abc import Iterable, Sequence

import msgspec

from evalshelf.rules.compare.causes.traits import Attempt, Conduct, Kind, Sighting, risen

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


def _find(before: Conduct, after: Conduct) -> Iterable[Sighting]:
    was, now = [_form(one) for one in before.answered], [_form(one) for one in after.answered]
    if TEXT in now:
        whole = [one.output.strip() for one in before.answered if isinstance(one.output, str)]
        now = [
            CUT_OFF if form == TEXT and _breaks_off(one.output, whole) else form
            for one, form in zip(after.answered, now, strict=True)
        ]
    if len({*was, *now}) == 1:
        return ()
    # Text is news only after JSON, and JSON only after text.
    no_news = {form for form, other in ((TEXT, JSON), (JSON, TEXT)) if other not in was}
    return risen([{form} for form in was], [{form} - no_news for form in now], after.answered)


def _breaks_off(output: object, whole: Sequence[str]) -> bool:
    """Where a model's finish reason is not known: it stops in a sentence, and the baseline's went on."""
    text = output.strip() if isinstance(output, str) else ""
    if len(text) < _OPENING or not (text[-1].isalnum() or text[-1] == ",") or text in whole:
        return False
    is_prose = len(text) >= _PROSE and not text[-1].isdigit()
    return any(old.startswith(text) or (is_prose and old.endswith(_SENTENCE_ENDS)) for old in whole)


FORMAT = Kind(_find, _SAYS.__getitem__, is_plain=True)
