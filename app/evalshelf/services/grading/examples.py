"""The trials and traces that people have scored under a name, which a rubric is tested on."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from evalshelf.contracts import limits
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.wording import plural
from evalshelf.rules.runs.incoming import TrialKey
from evalshelf.rules.scoring import unset
from evalshelf.rules.scoring.findings import Subject
from evalshelf.rules.scoring.judging import Shown
from evalshelf.rules.scoring.passing import Scale
from evalshelf.services.runs.trials import trials_with_keys
from evalshelf.services.traces import history
from evalshelf.services.traces.history import Traced
from evalshelf.store import runs, scores, traces, trials
from evalshelf.store.database import Tx
from evalshelf.store.tables import RunRow, ScoreRow


class Example(NamedTuple):
    score: ScoreRow
    run: RunRow | None

    @property
    def case(self) -> tuple[str | None, str | None]:
        """The same for the trials of one case, in any run."""
        return (self.run.set_name, self.score.case_id) if self.run else (None, self.score.trace_id)


class Examples(NamedTuple):
    usable: dict[Subject, Example]
    # How many scores are not, for each reason.
    skipped: dict[str, int]

    @property
    def warnings(self) -> list[str]:
        return [f"Left out: {plural(count, 'score')} {reason}." for reason, count in self.skipped.items()]


async def find(tx: Tx, caller: Caller, name: str, scale: Scale) -> Examples:
    """The newest first."""
    given = await scores.by_people(tx, caller.dataset_id, name)
    in_runs = {run.id: run for run in await runs.with_ids(tx, {row.run_pk for row in given if row.run_pk})}
    answered = await _answered(tx, caller, given, in_runs.values())
    is_unrated = any(
        unset.lacks_threshold(scale, unset.grounds_of(r.value, r.label, r.number_decides)) for r in given
    )
    whole = {_subject(row) for row in given if not row.span_id}
    found = Examples({}, defaultdict(int))
    for row in given:
        subject = _subject(row)
        reasons = {
            "without a verdict, for want of a pass threshold": row.passed is None
            or (is_unrated and row.number_decides),
            "on traces, which need traces:read": not (row.run_pk or caller.may("traces:read")),
            "on crashed trials, or with no output to judge": subject not in answered,
            "on spans of what has another score": subject in found.usable
            or (row.span_id and subject in whole),
            f"older than the newest {limits.TESTED_EXAMPLES:,}": len(found.usable) == limits.TESTED_EXAMPLES,
        }
        if reason := next((reason for reason, applies in reasons.items() if applies), None):
            found.skipped[reason] += 1
        else:
            found.usable[subject] = Example(row, in_runs.get(subject.run_pk))
    return found


async def shown(tx: Tx, caller: Caller, subject: Subject, run: RunRow | None) -> Shown:
    """Without an output if it is gone, or is not the caller's to read."""
    if run:
        for trial in await trials_with_keys(tx, caller, run, [TrialKey(subject.id, subject.trial)]):
            return trial
    elif caller.may("traces:read"):
        for trace in (await history.shown(tx, caller.dataset_id, [subject.id])).values():
            return trace
    return Traced(None, None, None)


def _subject(row: ScoreRow) -> Subject:
    if row.run_pk:
        return Subject(row.run_pk, row.case_id or "", row.trial or 0)
    return Subject(0, row.trace_id or "")


async def _answered(
    tx: Tx, caller: Caller, given: Collection[ScoreRow], in_runs: Collection[RunRow]
) -> set[Subject]:
    ids = defaultdict(set)
    for subject in map(_subject, given):
        ids[subject.run_pk].add(subject.id)
    found = {Subject(0, trace_id) for trace_id in await traces.answered(tx, caller.dataset_id, ids[0])}
    for run in in_runs:
        keys = await trials.answered(tx, run, ids[run.id], traced=caller.may("traces:read"))
        found.update(Subject(run.id, *key) for key in keys)
    return found
