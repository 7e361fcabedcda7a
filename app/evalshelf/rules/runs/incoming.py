"""Trials and scores on their way in. Files, telemetry, jobs and people all give them in this shape."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from evalshelf.contracts.costs import USAGE_FIELDS
from evalshelf.contracts.runs import ResultRow
from evalshelf.contracts.scores import DataType, ScoreSource
from evalshelf.rules.common.batches import SCORE_BYTES, in_batches
from evalshelf.rules.common.calls import Reported
from evalshelf.rules.common.chats import Chat
from evalshelf.rules.common.ordering import natural
from evalshelf.rules.costs.reported import read_usage
from evalshelf.rules.costs.usage import Usage, updated
from evalshelf.rules.runs.attribution import Attribution
from evalshelf.rules.runs.scorers import NO_JUDGE, Scorer
from evalshelf.rules.scoring.findings import Finding


class TrialKey(NamedTuple):
    case_id: str
    number: int

    def order(self) -> tuple[str, int]:
        return natural(self.case_id), self.number


class IncomingScore(msgspec.Struct, frozen=True, gc=False):
    name: str
    finding: Finding
    # None for a production score.
    trial: TrialKey | None = None
    source: ScoreSource = "harness"
    evaluator: str | None = None
    trace_id: str | None = None
    span_id: str | None = None
    # None for that of its run.
    attribution: Attribution | None = None
    # Of a telemetry record, which carries its own time.
    created_at: int | None = None
    # Tells a resent record from a new one.
    digest: str | None = None
    # Of a person's score.
    data_type: DataType | None = None
    config_id: int | None = None
    judge_version: int = NO_JUDGE
    # The model call that it is about, if it came without a trace id.
    response_id: str | None = None
    # The id and revision of the monitor that made it.
    monitor: str | None = None
    # It is of a trace from before its monitor began, so it raises no alert.
    is_early: bool = False
    # Its record says that it is no real use.
    is_replay: bool = False


class IncomingTrial(msgspec.Struct, frozen=True):
    """What is None keeps its earlier value."""

    trace_id: str | None = None
    agent_error: str | None = None
    latency_ms: float | None = None
    output: Any = None
    tools_called: Reported | None = None
    # An output or a score shows that the agent answered, and clears an earlier crash.
    answered: bool = False
    rerun: bool | None = None
    # These go with `output`.
    reasoning: str | None = None
    cut_off: bool | None = None
    chat: Chat | None = None
    usage: Usage = ()


_NOTHING_KNOWN = IncomingTrial()
_USAGE_OF = attrgetter(*USAGE_FIELDS, "usage")


class Results(NamedTuple):
    """Only the harness gives trials, since only it can say what the agent did."""

    trials: Mapping[TrialKey, IncomingTrial]
    scores: Sequence[IncomingScore]

    @property
    def case_ids(self) -> set[str]:
        scored = {score.trial.case_id for score in self.scores if score.trial}
        return scored.union(key.case_id for key in self.trials)

    def cases_in_batches(self) -> Iterator[list[str]]:
        """Few enough at a time that their scores can be read back."""
        counts = Counter(dict.fromkeys(sorted(self.case_ids), 1))
        counts.update(score.trial.case_id for score in self.scores if score.trial)
        return in_batches((case_id, count * SCORE_BYTES) for case_id, count in counts.items())


def from_rows(rows: Iterable[ResultRow], further: Mapping[int, Sequence[tuple[str, Finding]]]) -> Results:
    """Within one file a crash stands, so that the order of rows does not matter."""
    trials: dict[TrialKey, IncomingTrial] = {}
    scoring, last_usage = [], None
    for place, row in enumerate(rows):
        key, found = TrialKey(row.case_id, row.trial), further.get(place, ())
        if row.is_score:
            found = [(row.name or "", Finding(row.score, row.label, row.explanation, row.error)), *found]
        known = trials.get(key, _NOTHING_KNOWN)
        # A trial's rows mostly repeat its usage.
        usage = known.usage
        if row.has_usage and (said := (key, _USAGE_OF(row))) != last_usage:
            usage, last_usage = updated(usage, read_usage(vars(row))), said
        trials[key] = IncomingTrial(
            row.trace_id or known.trace_id,
            known.agent_error if row.agent_error is None else row.agent_error,
            known.latency_ms if row.latency_ms is None else row.latency_ms,
            known.output if row.output is None else row.output,
            known.tools_called if row.tools_called is None else row.tools_called,
            known.answered or row.output is not None or any(one.error is None for _, one in found),
            known.rerun or (known.rerun if row.rerun is None else row.rerun),
            row.output_reasoning or known.reasoning,
            chat=row.chat or known.chat,
            usage=usage,
        )
        scoring.append((key, row, found))
    scores = [
        IncomingScore(
            *named, key, "harness", row.evaluator, row.trace_id or trials[key].trace_id, row.span_id
        )
        for key, row, found in scoring
        for named in found
    ]
    return Results(trials, scores)


def respelt(scores: Sequence[IncomingScore], names: Mapping[str, str]) -> Sequence[IncomingScore]:
    return [msgspec.structs.replace(s, name=names.get(s.name, s.name)) for s in scores] if names else scores


def scorers_of(scores: Iterable[IncomingScore]) -> list[Scorer]:
    given = {(score.name, score.source, score.judge_version, score.evaluator) for score in scores}
    return [Scorer.of(*one) for one in given if one[1] != "human"]


def last_of_each(scores: Iterable[IncomingScore]) -> list[IncomingScore]:
    """Within one run, a score replaces an earlier one of the same trial, span, name and source."""
    return list({(score.trial, score.span_id, score.name, score.source): score for score in scores}.values())
