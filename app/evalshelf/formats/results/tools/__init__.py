"""Other tools' results, each recognised by its content."""

from collections.abc import Callable
from typing import Any

from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.validation import clean, unstorable
from evalshelf.formats.results.samples import storable
from evalshelf.formats.results.tools import deepeval, inspect_logs, lm_eval, promptfoo, pydantic_evals
from evalshelf.formats.results.tools.reading import Report
from evalshelf.rules.common.wording import plural
from evalshelf.rules.scoring.findings import Finding

# Each takes a file's JSON, or the list of its lines', and gives None if another tool wrote it.
READERS: dict[str, Callable[[Any], Report | None]] = {
    "promptfoo": promptfoo.read,
    "Inspect": inspect_logs.read,
    "DeepEval": deepeval.read,
    "pydantic-evals": pydantic_evals.read,
    "lm-evaluation-harness": lm_eval.read,
}


def recognise(document: Any) -> tuple[str, Report] | None:
    for tool, read in READERS.items():
        try:
            if report := read(document):
                return tool, _made_storable(report)
        except Invalid as error:
            raise Invalid(f"This file of {tool} cannot be read: {error.message}.") from None
        except RecursionError:
            raise Invalid(f"This file of {tool} is nested too deeply.") from None
    return None


def _made_storable(report: Report) -> Report:
    """Nobody can be asked to edit a tool's log, such as where a model's answer ends in half an emoji."""
    changed = 0
    for sample in report.samples:
        parts = [sample.id, sample.fields, {name: list(one) for name, one in sample.findings.items()}]
        if unstorable(parts):
            sample.id, sample.fields, findings = map(storable, parts)
            sample.findings, changed = {name: Finding(*one) for name, one in findings.items()}, changed + 1
        sample.known_storable = True
        sample.variant = sample.variant and clean(sample.variant)
    if changed:
        report.warnings.append(
            f"{plural(changed, 'result')} held NaN, or a character that cannot be stored, now null or \ufffd."
        )
    report.warnings = list(map(clean, report.warnings))
    return report
