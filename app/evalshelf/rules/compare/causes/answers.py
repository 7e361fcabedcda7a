"""Cases that now get one and the same answer, such as a refusal."""

import re
from collections.abc import Iterable

from evalshelf.rules.common.wording import as_text, shorten
from evalshelf.rules.compare.causes.traits import SUBJECT_LENGTH, Attempt, Conduct, Kind, Sighting, risen

# A sentence of four words or more, with text after it.
_OPENING = re.compile(r"(?:[^\s.!?]+ ){3,}[^\s.!?]+[.!?](?= )")
_NUMBER = re.compile(r"\d+")


def texts_of(attempt: Attempt) -> tuple[str, ...]:
    """The answer, and its first sentence without numbers."""
    text = shorten(" ".join(as_text(attempt.output)[: 3 * SUBJECT_LENGTH].split()), SUBJECT_LENGTH)
    if opening := _OPENING.match(text):
        return text, f"{_NUMBER.sub('…', opening[0])} …"
    return (text,) if text else ()


def _find(before: Conduct, after: Conduct) -> Iterable[Sighting]:
    return risen(
        [texts_of(one) for one in before.answered], [texts_of(one) for one in after.answered], after.answered
    )


SAME_ANSWER = Kind(_find, lambda text: f'now answer "{shorten(text, 120)}"', is_plain=True)
