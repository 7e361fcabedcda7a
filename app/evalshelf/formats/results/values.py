"""What a metric's value says, however it is written."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import Any

from evalshelf.formats.files import cells
from evalshelf.rules.common.wording import as_text, shorten
from evalshelf.rules.scoring.findings import Finding
from evalshelf.rules.scoring.passing import label_verdict

# Further words for those of the pass rule.
_WORDS = {
    **dict.fromkeys(["y", "✓", "✔", "✔️", "✅", "ja", "oui", "sí", "wahr", "vrai"], "yes"),
    **dict.fromkeys(["n", "✗", "✘", "❌", "nein", "non", "falsch", "faux"], "no"),
    **dict.fromkeys(["success", "ok", "good", "👍"], "pass"),
    **dict.fromkeys(["bad", "poor", "👎"], "fail"),
    # Half right is not right, and leaving it out of a rate would flatter.
    **dict.fromkeys(["failure", "wrong", "partial", "partially correct", "not attempted"], "fail"),
}
_WITH_REASON = re.compile(r"(?is)\s*+(pass(?:ed)?|fail(?:ed)?)(?: ?:| -)\s*(.*)")


def no_score(cell: Any) -> Finding:
    """An evaluator that was asked and gave no number has failed."""
    return Finding(error=f"the score is {shorten(as_text(cell).strip(), 200) or 'blank'}")


def decided(passed: bool, score: Any = None, reason: Any = None) -> Finding:
    """The metric's own verdict stands, whatever its number."""
    number = found.score if (found := said(score)) and found.score is not None else float(passed)
    return Finding(number, "pass" if passed else "fail", as_text(reason) or None)


def said(value: Any) -> Finding | None:
    """Of a number, a yes or no, or a pass or fail. None for anything else."""
    if isinstance(value, list) and len(value) == 1 and not isinstance(value[0], list):
        [value] = value
    if isinstance(value, str) and (found := _WITH_REASON.match(value)):
        return decided(found[1].lower().startswith("pass"), reason=found[2])
    is_short = isinstance(value, int | float) or (isinstance(value, str) and len(value) < 100)
    return _said(value) if is_short else None


@lru_cache(maxsize=4096, typed=True)
def _said(value: str | float) -> Finding | None:
    if isinstance(value, bool | str):
        # A list of one score is that score.
        value = value[1:-1] if isinstance(value, str) and re.fullmatch(r"\[[^,]+\]", value) else value
        word = as_text(value).strip().lower().replace("_", " ")
        if (is_so := label_verdict(label := _WORDS.get(word, word))) is not None:
            return Finding(float(is_so), label)
    try:
        number = float(cells.number(value))
    except (ValueError, OverflowError):
        return None
    return Finding(number) if math.isfinite(number) else no_score(value)


def of_tool(value: Any, reason: Any = None) -> Finding:
    """Other text is a label."""
    is_label = isinstance(value, str) and value.strip()
    finding = said(value) or (Finding(label=value) if is_label else no_score(value))
    return finding._replace(explanation=as_text(reason) or None)


def all_of(findings: Sequence[Finding]) -> Finding:
    """Of one name on one trial. One that fails decides, even if another could not be applied."""
    failed = [one for one in findings if label_verdict(one.label) is False]
    if len(findings) == 1 or (not failed and any(one.error for one in findings)):
        return max(findings, key=lambda one: one.error is not None)
    numbers = [one.score for one in findings if one.score is not None]
    has_verdicts = failed or all(label_verdict(one.label) for one in findings)
    # Numbers that a threshold will decide all pass only if the lowest does.
    score = (fmean if has_verdicts else min)(numbers) if numbers else None
    reasons = dict.fromkeys(one.explanation for one in failed or findings if one.explanation)
    label = ("fail" if failed else "pass") if has_verdicts else None if numbers else findings[0].label
    return Finding(score, label, "\n".join(reasons) or None)
