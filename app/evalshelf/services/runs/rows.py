"""Turns incoming trials and scores into the rows that are stored."""

from collections.abc import Iterable, Mapping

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
        TrialKey(row.case_id, row.number): TrialValues(
            run_pk, row.case_id, row.number, row.trace_id, row.agent_error, row.latency_ms, row.has_output
        )
        for row in stored
    }
    rows = []
    for key, new in incoming.items():
        old = before.get(key) or TrialValues(run_pk, *key, None, None, None, False)
        merged = TrialValues(
            run_pk,
            *key,
            trace_id=new.trace_id or old.trace_id,
            agent_error=new.agent_error or (None if new.answered else old.agent_error),
            latency_ms=old.latency_ms if new.latency_ms is None else new.latency_ms,
            has_output=old.has_output or new.output is not None,
        )
        if merged != before.get(key):
            rows.append(merged)
    return rows


def outputs(run_pk: int, incoming: Mapping[TrialKey, IncomingTrial]) -> list[OutputValues]:
    return [
        OutputValues(run_pk, *key, trial.output, trial.tools_called)
        for key, trial in incoming.items()
        if trial.output is not None or trial.tools_called is not None
    ]


def scores(
    incoming: Iterable[IncomingScore],
    dataset_id: int,
    run: RunRow | None,
    scales: Mapping[str, Scale],
    stamp: Stamp,
) -> list[ScoreValues]:
    run_pk, of_run = (run.id, attribution_of(run)) if run else (None, _UNATTRIBUTED)
    rows = []
    for score in incoming:
        value, label, explanation, error = score.finding
        agent, version = score.attribution or of_run
        case_id, trial = score.trial or (None, None)
        rows.append(
            ScoreValues(
                dataset_id=dataset_id,
                run_pk=run_pk,
                case_id=case_id,
                trial=trial,
                name=score.name,
                source=score.source,
                trace_id=score.trace_id,
                span_id=score.span_id or "",
                digest=score.digest,
                evaluator=score.evaluator,
                value=value,
                label=label,
                explanation=explanation,
                error=error,
                passed=passing.verdict(value, label, error, scales.get(score.name, DEFAULT_SCALE)),
                number_decides=passing.number_decides(value, label, error),
                data_type=score.data_type,
                config_id=score.config_id,
                agent=agent.text,
                agent_basis=agent.basis,
                version=version.text,
                version_basis=version.basis,
                username=stamp.username,
                user_email=stamp.user_email,
                user_full_name=stamp.user_full_name,
                created_at=score.created_at or stamp.created_at,
            )
        )
    return rows
