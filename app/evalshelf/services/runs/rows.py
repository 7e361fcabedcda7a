"""Turns incoming trials and scores into the rows that are stored."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from evalshelf.rules.common.calls import as_reported, in_full
from evalshelf.rules.costs.usage import packed, unpacked, updated
from evalshelf.rules.runs.attribution import Attribution, claim
from evalshelf.rules.runs.incoming import IncomingScore, IncomingTrial, TrialKey
from evalshelf.rules.scoring import passing
from evalshelf.rules.scoring.passing import DEFAULT_SCALE, Scale
from evalshelf.services.runs.claims import attribution_of
from evalshelf.store.scores import ScoreValues
from evalshelf.store.tables import RunRow, Stamp, TrialRow
from evalshelf.store.trials import OutputValues, TrialValues

_UNATTRIBUTED = Attribution(claim(None), claim(None))


def changed_trials(
    run_pk: int, incoming: Mapping[TrialKey, IncomingTrial], stored: Iterable[TrialRow]
) -> list[TrialValues]:
    before = {
        TrialKey(row.case_id, row.number): TrialValues._make(
            getattr(row, name) for name in TrialValues._fields
        )
        for row in stored
    }
    rows = []
    for key, new in incoming.items():
        old = before.get(key) or TrialValues(run_pk, *key, None, None, None, False, False, None)
        merged = TrialValues(
            run_pk,
            *key,
            trace_id=new.trace_id or old.trace_id,
            agent_error=new.agent_error or (None if new.answered else old.agent_error),
            latency_ms=old.latency_ms if new.latency_ms is None else new.latency_ms,
            has_output=old.has_output or new.output is not None,
            rerun=old.rerun if new.rerun is None else new.rerun,
            usage=packed(updated(unpacked(old.usage), new.usage)) if new.usage else old.usage,
        )
        if merged != before.get(key):
            rows.append(merged)
    return rows


def outputs(run_pk: int, incoming: Mapping[TrialKey, IncomingTrial]) -> list[OutputValues]:
    return [
        OutputValues(run_pk, *key, trial.output, _called(trial), trial.reasoning, trial.cut_off, trial.chat)
        for key, trial in incoming.items()
        if trial.output is not None or trial.tools_called is not None or trial.chat
    ]


def _called(trial: IncomingTrial) -> list[Any] | None:
    return None if trial.tools_called is None else as_reported(in_full(trial.tools_called))


def scores(
    incoming: Iterable[IncomingScore],
    dataset_id: int,
    run: RunRow | None,
    scales: Mapping[str, Scale],
    stamp: Stamp,
) -> list[ScoreValues]:
    run_pk, of_run = (run.id, attribution_of(run)) if run else (None, _UNATTRIBUTED)

    @cache
    def decided(
        name: str, value: float | None, label: str | None, error: str | None
    ) -> tuple[bool | None, bool]:
        scale = scales.get(name, DEFAULT_SCALE)
        return passing.verdict(value, label, error, scale), passing.number_decides(value, label, error)

    rows = []
    for score in incoming:
        value, label, explanation, error = score.finding
        passed, number_decides = decided(score.name, value, label, error)
        agent, version = score.attribution or of_run
        case_id, trial = score.trial or (None, None)
        is_watched = not (run or score.source == "human" or score.is_replay)
        arrived_at = (0 if score.is_early else stamp.created_at) if is_watched else None
        # By position, since 30 keywords a row would slow an upload by a tenth.
        row = ScoreValues(
            dataset_id, run_pk, case_id, trial, score.name, score.source,
            score.trace_id, score.span_id or "", score.digest, score.evaluator,
            value, label, explanation, error, passed, number_decides, score.data_type, score.config_id,
            agent.text, agent.basis, version.text, version.basis,
            stamp.username, stamp.user_email, stamp.user_full_name, score.created_at or stamp.created_at,
            score.judge_version, score.response_id, arrived_at, score.monitor,
        )  # fmt: skip
        rows.append(row)
    return rows
