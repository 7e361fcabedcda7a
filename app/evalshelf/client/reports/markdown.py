"""A report for a pull request: the verdict, each cause with an example, figures, other regressions."""

import re
from collections.abc import Iterator, Sequence

from evalshelf.client.reports import parts
from evalshelf.client.reports.parts import REGRESSIONS_SHOWN, Block
from evalshelf.contracts.causes import EXAMPLE_CHARACTERS, Example, Said
from evalshelf.contracts.gate import Report
from evalshelf.rules.common.wording import plural, printable, shorten
from evalshelf.rules.compare.text_diff import around_difference

# GitHub takes a comment of 65,536 characters.
LIMIT = 60_000
_ROWS, _CELL, _PARAGRAPH = 40, 1_000, 2_000
# An underscore inside a word is no emphasis, and reads better as it is.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])")
# What a forge makes into a mention, a reference or a link, even when it is escaped.
_LIVE = re.compile(r"@|#(?=\d)|:(?=//)|www(?=\.)|gh-(?=\d)", re.I)


def as_markdown(report: Report, limit: int = LIMIT) -> str:
    """Users' texts are cut shorter until it fits."""
    link = f"[Open in Evalshelf](<{report.url}>)\n" if report.url else ""
    for length in (EXAMPLE_CHARACTERS, 300, 150, 60):
        said = list(_parts(report, length))
        if len(text := "\n\n".join([*said, link])) < limit:
            return text
    link = f"The rest is too long for a comment. {link}"
    while len(text := "\n\n".join([*said, link])) >= limit and said:
        said.pop()
    return text


def _parts(report: Report, length: int) -> Iterator[str]:
    mark = (
        ("❌ " if not report.passed else "⚠️ " if parts.doubt_in(report) else "✅ ") if report.checks else ""
    )
    yield f"### {mark}{_escaped(parts.headline(report))}"
    compared, shown = report.comparison, []
    for cause in compared.causes or () if compared else ():
        if cause.example:
            shown.append(cause.example)
            yield f"#### {_escaped(cause.summary)}"
            yield from [_block(" ".join(cause.remarks))] * bool(cause.remarks)
            yield _example(cause.example, length)
    others = compared.examples[:REGRESSIONS_SHOWN] if compared else []
    if compared and shown:
        yield from parts.beyond_causes(compared)
        yield "#### Figures"
    crashes_shown = any(one.candidate.agent_error for one in (*shown, *others))
    errors = report.errors[1:] if crashes_shown and report.run.agent_errors else report.errors
    blocks = [
        *parts.context(report),
        *parts.figures(report),
        *parts.gate(report),
        *errors,
        *parts.remarks(report),
    ]
    yield from map(_block, blocks)
    if compared and others:
        rest = compared.counts.regression - len(shown)
        title = plural(rest, "other regression" if shown else "regression")
        title = f"{len(others)} of {title}" if len(others) < rest else title
        tables = "\n\n".join(_example(one, length) for one in others)
        yield f"<details>\n<summary>{title}</summary>\n\n{tables}\n\n</details>"
    yield from parts.way_forward(report)


def _example(example: Example, length: int) -> str:
    sides = example.baseline, example.candidate
    outputs = around_difference(example.baseline.output, example.candidate.output, length)
    before, after = (_said(side, output, length) for side, output in zip(sides, outputs, strict=True))
    answers = {"Baseline": before, "Candidate": after}
    if example.baseline == example.candidate:
        answers = {} if example.baseline == Said() else {"Both runs": before}
    tools = ", ".join(map(str, example.tools or ()))
    rows = {
        "Input": _lines(example.input, length),
        **answers,
        "Tools": _lines(tools, length),
        "Why it fails": _lines(example.reason, length),
    }
    header = _escaped(shorten(example.case_id, 255)), _lines(example.moved, max(length, 200))
    return _table([header, *((label, text) for label, text in rows.items() if text)])


def _said(said: Said, output: str | None, length: int) -> str:
    if said.agent_error:
        return f"*Crashed:* {_lines(said.agent_error, length)}"
    return "*Not recorded*" if output is None else _lines(output, length) or "*Empty*"


def _lines(text: str | None, length: int) -> str:
    return "<br>".join(
        _escaped(line.expandtabs(4)) for line in shorten(text or "", length).strip().splitlines()
    )


def _block(block: Block) -> str:
    if isinstance(block, str):
        # Nor does it start a list.
        return re.sub(r"^(\d*)([-+.)=])", r"\1\\\2", _escaped(shorten(block, _PARAGRAPH)).lstrip())
    # A gate's failed checks go first when some must be left out.
    rows = block[1:] if len(block) <= _ROWS else sorted(block[1:], key=lambda row: row[0] != "FAIL")
    table = _table([[_escaped(shorten(cell, _CELL)) for cell in row] for row in [block[0], *rows[:_ROWS]]])
    return table + (f"\n\nAnd {plural(len(rows) - _ROWS, 'more row')}." if len(rows) > _ROWS else "")


def _table(rows: Sequence[Sequence[str]]) -> str:
    header, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([header, "|" + " --- |" * len(rows[0]), *body])


def _escaped(text: str) -> str:
    """A zero-width space breaks what a backslash cannot."""
    return _LIVE.sub("\\g<0>\u200b", _MARKUP.sub(r"\\\g<0>", printable(text)))
