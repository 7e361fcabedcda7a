"""Answers that are now empty, cut off, or in another form."""

import re
from collections.abc import Iterable, Sequence

import msgspec

from evalshelf.rules.compare.causes.traits import Attempt, Conduct, Kind, Sighting, risen

EMPTY, CUT_OFF, CUT_JSON, TEXT, JSON = "empty", "cut off", "JSON cut off", "no longer JSON", "now JSON"
_SAYS = {
    EMPTY: "now have an empty answer",
    CUT_OFF: "now have an answer that seems cut off",
    CUT_JSON: "now answer in JSON that is cut off",
    TEXT: "no longer answer in JSON",
    JSON: "now answer in JSON",
}
_FENCED = "fenced"
# The same where there is no baseline to have changed from.
STATES = {
    EMPTY: "have an empty answer",
    CUT_OFF: "have an answer that seems cut off",
    CUT_JSON: "answer in JSON that is cut off",
    TEXT: "do not answer in JSON",
    JSON: "answer in JSON",
    _FENCED: "answer in a code fence",
}
_OPENS_JSON, _OPENS_FENCE = re.compile(r'\[\s*[\[{"]|\{\s*"'), re.compile(r"```(?:json)?\s*[\[{]", re.I)
_SENTENCE_ENDS = tuple(".!?。！？")
# Shorter texts often lack a full stop, or begin as another does, without having been cut.
_PROSE, _OPENING = 80, 15


def form_of(attempt: Attempt) -> str:
    if not isinstance(attempt.output, str):
        return JSON if isinstance(attempt.output, dict | list) else TEXT
    if not (text := attempt.output.strip()):
        return EMPTY
    if text[0] in "[{":
        try:
            msgspec.json.decode(text, type=msgspec.Raw)
            return JSON
        except (msgspec.DecodeError, RecursionError):
            opened, closed = (sum(map(text.count, marks)) for marks in ("{[", "}]"))
            if opened > closed and _OPENS_JSON.match(text):
                return CUT_JSON
    if _OPENS_FENCE.match(text) and text.endswith("```"):
        return _FENCED
    return CUT_OFF if attempt.cut_off else TEXT


def _find(before: Conduct, after: Conduct) -> Iterable[Sighting]:
    was, now = [form_of(one) for one in before.answered], [form_of(one) for one in after.answered]
    if TEXT in now:
        whole = [one.output.strip() for one in before.answered if isinstance(one.output, str)]
        now = [
            CUT_OFF if form == TEXT and _breaks_off(one.output, whole) else form
            for one, form in zip(after.answered, now, strict=True)
        ]
    if len({*was, *now}) == 1:
        return ()
    # Text is news only after JSON, and JSON only after text. A fence breaks whatever parsed the bare JSON.
    news: dict[str, set[str]] = {
        TEXT: {TEXT} if JSON in was or _FENCED in was else set(),
        JSON: {JSON} if TEXT in was else set(),
        _FENCED: {TEXT} if JSON in was and _FENCED not in was else set(),
    }
    return risen([{form} for form in was], [news.get(form, {form}) for form in now], after.answered)


def _breaks_off(output: object, whole: Sequence[str]) -> bool:
    """Where a model's finish reason is not known: it stops in a sentence, and the baseline's went on."""
    text = output.strip() if isinstance(output, str) else ""
    if len(text) < _OPENING or not (text[-1].isalnum() or text[-1] == ",") or text in whole:
        return False
    # Not a signature, an item of a list or a link.
    line = text.rpartition("\n")[2]
    is_prose = len(line) >= _PROSE and line.rpartition(" ")[2].rstrip(",").isalpha()
    return any(
        any(map(str.isalnum, old[len(text) :]))
        if old.startswith(text)
        else is_prose and old.endswith(_SENTENCE_ENDS)
        for old in whole
    )


FORMAT = Kind(_find, _SAYS.__getitem__, is_plain=True)
