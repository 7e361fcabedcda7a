"""The output holds the reference, in any letter case."""

from evalshelf.contracts.case_checks import NUMBER, number_of
from evalshelf.contracts.cases import Case
from evalshelf.rules.common.wording import as_text, shorten
from evalshelf.rules.scoring.answers import Answer
from evalshelf.rules.scoring.findings import Finding, skipped, verdict
from evalshelf.rules.scoring.references import right_answers


def check(case: Case, answer: Answer) -> Finding:
    if not (wanted := [text for one in right_answers(case.reference) if (text := as_text(one).strip())]):
        return skipped("The case has no reference.")
    output = as_text(answer.output).casefold()
    found = any(holds(output, text.casefold()) for text in wanted)
    return verdict(found, f"The output does not contain {either(wanted)}.")


def either(texts: list[str]) -> str:
    return shorten(" or ".join(repr(shorten(text, 80)) for text in texts), 400)


def holds(output: str, wanted: str) -> bool:
    """A number at either end does not match inside another: 11 is not in 711 or 11.5, but is in 11.00."""
    own = list(NUMBER.finditer(wanted))
    ends = [one for one in own[:1] + own[-1:] if one.start() == 0 or one.end() == len(wanted)]
    if not ends or wanted not in output:
        return wanted in output
    numbers = {one.start("digits"): one for one in NUMBER.finditer(output)}

    def stands_at(at: int) -> bool:
        if at < 0 or not output.startswith(wanted, at):
            return False
        pairs = ((one, numbers.get(at + one.start("digits"))) for one in ends)
        return all(there and number_of(there) == number_of(one) for one, there in pairs)

    return any(stands_at(start - ends[0].start("digits")) for start in numbers)
