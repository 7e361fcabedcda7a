"""The report on two files, as the server and a gate would give it on two runs."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from evalshelf.client import reporting
from evalshelf.client.offline.held import HeldRun
from evalshelf.client.reports import REGRESSIONS_SHOWN
from evalshelf.client.sources import FileSource, read_file
from evalshelf.contracts import limits
from evalshelf.contracts.base import Page
from evalshelf.contracts.compare import DEFAULT_MARGIN, Comparison, Margin
from evalshelf.contracts.errors import EvalshelfError
from evalshelf.contracts.gate import MustPass, Report, RunCheck, RunCheckQuery
from evalshelf.contracts.results import ResultReading
from evalshelf.contracts.scores import Scaling
from evalshelf.contracts.validation import clean, parse
from evalshelf.formats.results.reader import read_result_file
from evalshelf.rules.compare import explaining, judges, must_pass, verdict
from evalshelf.rules.compare.compared import ComparedRuns, ReadRun, Versions
from evalshelf.rules.compare.gate import Condition, Gate
from evalshelf.rules.compare.judges import Scored
from evalshelf.rules.compare.pairing import Side
from evalshelf.rules.runs.incoming import Results, respelt
from evalshelf.rules.runs.matching import FileRun
from evalshelf.rules.runs.tally import as_read
from evalshelf.rules.scoring import names, unset
from evalshelf.rules.scoring.passing import DEFAULT_SCALE, Scale
from evalshelf.rules.sets.inputs import Asked
from evalshelf.rules.sets.revisions import tags_in, version_of


class _Asked(RunCheckQuery):
    margin: Margin | None = None


class _File(NamedTuple):
    name: str
    format: str
    run: FileRun


def diff(
    old: FileSource,
    new: FileSource,
    *,
    fail_if: Sequence[str] = (),
    margin: float | None = None,
    must_pass: Sequence[str] = (),
    max_regressions: int | None = None,
    allow_problems: bool = False,
    threshold: Sequence[str] = (),
    lower_is_better: Sequence[str] = (),
    higher_is_better: Sequence[str] = (),
    variant: str | Sequence[str] = (),
    **reading: Any,
) -> Report:
    """Compares two files of results, with the options of `evalshelf diff`. `passed` is the gate's answer.

    `reading` may have `mapping`, `sheet`, `header_row` and `encoding`.
    """
    lists = {"threshold": threshold, "lower_is_better": lower_is_better, "higher_is_better": higher_is_better}
    asked = parse(_Asked, {"margin": margin, "must_pass": must_pass, **lists})
    gate = Gate(
        on_verdict=True,
        names_baseline=True,
        conditions=list(map(Condition.read, fail_if)),
        max_regressions=max_regressions,
        allow_problems=allow_problems,
        margin=margin,
        must_pass=asked.must_pass,
        scaling=asked.scaling(),
    )
    variants = [variant] if isinstance(variant, str) else variant
    return report(read_file(old), read_file(new), gate, parse(ResultReading, reading), variants)


def report(
    old: tuple[str, bytes],
    new: tuple[str, bytes],
    gate: Gate,
    reading: ResultReading,
    variants: Sequence[str],
) -> Report:
    """One variant is that of each file that has several. Two are the old file's and the new one's."""
    are_own = len(variants) > 1
    wanted = variants[:2] if are_own else [next(iter(variants), None)] * 2
    files = [_read(*file, reading, one, are_own) for file, one in zip((old, new), wanted, strict=True)]
    before, after = (file.run for file in files)
    _pair(before, after)
    (was, old_warnings), (now, new_warnings) = before.results(), after.results()
    scales = dict.fromkeys(sorted({score.name for score in was.scores}), DEFAULT_SCALE)
    now = Results(now.trials, respelt(now.scores, names.respellings((s.name for s in now.scores), scales)))
    scales |= dict.fromkeys(sorted({score.name for score in now.scores}), DEFAULT_SCALE)
    own_scales = unset.overridden(scales, parse(Scaling, dict(gate.scaling)))
    scales |= own_scales

    # As if both had replayed one set, which holds every case of either.
    cases = {i: version_of(case) for i, case in (before.cases | after.cases | before.cases).items()}
    tags = {case_id: tags_in(version.document) for case_id, version in cases.items()}
    pinned = dict.fromkeys([*cases, *was.case_ids, *now.case_ids], "") if cases else None
    held = [HeldRun(results, scales, datetime.now(UTC)) for results in (was, now)]
    baseline, candidate = (
        ReadRun(
            one.contract(file.name, file.run.variant or file.format, warnings, pinned or ()),
            tags,
            Side(one.tally, pinned),
            None,
        )
        for file, one, warnings in zip(files, held, (old_warnings, new_warnings), strict=True)
    )
    match = judges.match(*(Scored("", one.scorers, False, False) for one in held))
    decision = verdict.decide(baseline.side, candidate.side, scales, gate.margin or DEFAULT_MARGIN, match)
    compared = ComparedRuns(baseline, candidate, decision, match, own_scales)
    comparison = _comparison(compared, cases, *held)
    comparison.notes += [f"Baseline: {warning}" for warning in old_warnings]
    checked = _checked(compared, held[1], gate, scales)
    return reporting.assemble(checked, comparison, gate, comparison.problems, held[1].first_with_error)


def _read(name: str, content: bytes, reading: ResultReading, variant: str | None, is_own: bool) -> _File:
    try:
        file = read_result_file(content, name, reading)
        return _File(
            clean(name),
            file.about.format,
            file.one(variant if is_own or len(file.runs) > 1 else None, "--variant"),
        )
    except EvalshelfError as error:
        raise type(error)(
            f"{name}: {error.message}", [d for d in error.details if d.field != "variant"]
        ) from None


def _pair(before: FileRun, after: FileRun) -> None:
    """A file that has only positions takes the other's ids."""
    known, other = (after, before) if before.paired_by == "position" != after.paired_by else (before, after)
    ids = dict.fromkeys(row.case_id for row in known.rows) if other.paired_by == "position" else {}
    held = {i: Asked(None) for i in ids} | {i: Asked(c.input, c.reference) for i, c in known.cases.items()}
    other.take_ids(held, "the other file")


def _comparison(compared: ComparedRuns, cases: Versions, before: HeldRun, after: HeldRun) -> Comparison:
    pairs = explaining.worth_a_look(compared)
    seen = explaining.look(pairs, cases, before.attempts(), after.attempts(), after.score_facts)
    explanation = explaining.Explanation(compared, seen, REGRESSIONS_SHOWN)
    listed = compared.regressions[: limits.MAX_PAGE_SIZE]
    ids = {*explanation.shown, *(pair.case_id for pair in listed if after.has_tools(pair.case_id))}
    trials = before.trials(ids, compared.unrated), after.trials(ids, compared.unrated)
    return compared.contract(
        Page(count=len(compared.regressions), results=compared.rows(listed, cases, *trials)),
        explanation.with_examples(cases, *trials),
        [
            before.cost(compared.paired_tallies(compared.baseline)),
            after.cost(compared.paired_tallies(compared.candidate)),
        ],
        cannot_save="The files are not stored.",
    )


def _checked(compared: ComparedRuns, held: HeldRun, gate: Gate, scales: Mapping[str, Scale]) -> RunCheck:
    candidate = compared.candidate
    asked = list(dict.fromkeys(map(MustPass.read, gate.must_pass)))
    tags = compared.tags
    return RunCheck(
        run=candidate.run,
        must_pass=must_pass.checks(
            asked, tags, held.trial_facts, held.score_facts, held.tally, candidate.run
        ),
        cost=held.cost(held.tally.cases),
        cases=must_pass.each_case(as_read([held.tally], scales)[0], tags, held.spent),
    )
