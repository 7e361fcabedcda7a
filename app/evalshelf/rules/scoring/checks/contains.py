"""The output holds the reference, in any letter case."""

from evalshelf.contracts.cases import Case
from evalshelf.rules.common.wording import as_text, shorten
from evalshelf.rules.scoring.answers import Answer
from evalshelf.rules.scoring.findings import Finding, skipped, verdict


def check(case: Case, answer: Answer) -> Finding:
    wanted = as_text(case.reference).strip()
    if not wanted:
        return skipped("The case has no reference.")
    found = wanted.casefold() in as_text(answer.output).casefold()
    return verdict(found, f"The output does not contain {shorten(wanted, 80)!r}.")
