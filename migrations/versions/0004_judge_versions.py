"""Judges' versions, jobs without a run, key headers, a trial's reasoning, and edited definitions.

Evalshelf counts every run again right after this migration.
"""

import time
import unicodedata
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
AUTHOR = "username", "user_email", "user_full_name"


def _table(name: str, *columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns))


def _false(name: str) -> sa.Column[Any]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def upgrade() -> None:
    added: dict[str, list[sa.Column[Any]]] = {
        "endpoint": [sa.Column("key_header", sa.String())],
        "evaluator": [sa.Column("llm_provider", sa.String()), sa.Column("llm_name", sa.String())],
        "trial_output": [sa.Column("reasoning", sa.String()), sa.Column("cut_off", sa.Boolean())],
        "score": [
            sa.Column("judge_version", sa.Integer(), nullable=False, server_default="0"),
            _false("superseded"),
        ],
        "job": [
            sa.Column("dataset_id", ID),
            sa.Column("judge_version", sa.Integer()),
            sa.Column("waiting", sa.String()),
            sa.Column("result", sa.JSON()),
        ],
        "eval_definition": [sa.Column("version", sa.Integer(), nullable=False, server_default="1")],
        "definition_run": [sa.Column("config", sa.JSON()), sa.Column("warnings", sa.JSON())],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.drop_index("score_in_run", "score")
    key = ["run_pk", "case_id", "trial", "name", "source", "span_id", "judge_version"]
    op.create_index("score_in_run", "score", key, unique=True)
    op.execute(
        "UPDATE definition_run SET config = (SELECT config FROM eval_definition WHERE id = definition_id)"
    )
    _free_jobs_from_runs()
    _number_judges(*_create_tables())
    op.execute("UPDATE run_tally SET sums = NULL")


def _free_jobs_from_runs() -> None:
    op.execute("UPDATE job SET dataset_id = (SELECT dataset_id FROM run WHERE run.id = job.run_pk)")
    bind = op.get_bind()
    # SQLite rebuilds the table, and would then give a deleted job's id again.
    is_sqlite = bind.dialect.name == "sqlite"
    last_id = (
        bind.scalar(sa.text("SELECT seq FROM sqlite_sequence WHERE name = 'job'")) if is_sqlite else None
    )
    op.drop_index("job_by_lease", "job")
    with op.batch_alter_table("job", table_kwargs={"sqlite_autoincrement": True}) as batch:
        batch.alter_column("run_pk", nullable=True)
        batch.alter_column("dataset_id", nullable=False)
        batch.create_foreign_key("fk_job_dataset_id", "dataset", ["dataset_id"], ["id"], ondelete="CASCADE")
    leased = sa.text("lease_until IS NOT NULL")
    op.create_index("job_by_lease", "job", ["lease_until"], sqlite_where=leased, postgresql_where=leased)
    op.create_index("job_by_dataset", "job", ["dataset_id", "id"])
    if last_id:
        op.execute("DELETE FROM sqlite_sequence WHERE name = 'job'")
        bind.execute(sa.text("INSERT INTO sqlite_sequence VALUES ('job', :last)"), {"last": last_id})


def _create_tables() -> tuple[sa.Table, sa.Table]:
    versions = op.create_table(
        "judge_version",
        *(sa.Column(name, sa.String(), nullable=False) for name in AUTHOR),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("criteria", "endpoint", "model")),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name="fk_judge_version_dataset_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "name", "number", name="pk_judge_version"),
    )
    in_order = sa.String().with_variant(sa.String(collation="C"), "postgresql")
    findings = op.create_table(
        "job_finding",
        sa.Column("job_id", ID, nullable=False),
        sa.Column("run_pk", sa.BigInteger(), nullable=False),
        sa.Column("subject_id", in_order, nullable=False),
        sa.Column("trial", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double()),
        sa.Column("explanation", sa.String()),
        sa.Column("error", sa.String()),
        sa.ForeignKeyConstraint(["job_id"], ["job.id"], name="fk_job_finding_job_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "run_pk", "subject_id", "trial", name="pk_job_finding"),
    )
    return versions, findings


def _number_judges(versions: sa.Table, findings: sa.Table) -> None:
    """A score carries the mark of its job, and the job says what it judged by."""
    bind = op.get_bind()
    numbers: dict[tuple[int, str], dict[tuple[str, ...], int]] = defaultdict(dict)

    def number(dataset_id: int, name: str, criteria: str, endpoint: str, model: str, **stamp: Any) -> int:
        known = numbers[dataset_id, name]
        judge = {"criteria": criteria, "endpoint": endpoint, "model": model}
        lines = unicodedata.normalize("NFC", criteria).replace("\xa0", " ").splitlines()
        if (key := (endpoint, model, *map(str.rstrip, lines))) not in known:
            known[key] = len(known) + 1
            row = {"dataset_id": dataset_id, "name": name, "number": known[key], **judge, **stamp}
            bind.execute(versions.insert(), row)
        return known[key]

    stamped, judged = (*AUTHOR, "created_at"), ("score_name", "criteria", "endpoint", "model")
    jobs = _table("job", "id", "dataset_id", "run_pk", "kind", "status", "judge_version", *stamped, *judged)
    said = "run_pk", "case_id", "trial", "value", "explanation", "error"
    scores = _table("score", *said, "name", "source", "digest", "judge_version", "superseded")
    standing: dict[tuple[int, str], tuple[bool, int, int]] = {}
    for job in bind.execute(jobs.select().where(jobs.c.kind == "judge").order_by(jobs.c.id)).all():
        values = job._mapping
        version = number(job.dataset_id, *(values[c] for c in judged), **{c: values[c] for c in stamped})
        bind.execute(jobs.update().where(jobs.c.id == job.id).values(judge_version=version))
        own = scores.c.run_pk == job.run_pk, scores.c.source == "judge", scores.c.digest == f"job-{job.id}"
        if bind.execute(scores.update().where(*own).values(judge_version=version)).rowcount:
            claim, place = (job.status == "completed", job.id, version), (job.run_pk, job.score_name)
            standing[place] = max(claim, standing.get(place, claim))
        if job.status != "completed":
            # So that it goes on where it was.
            done = sa.select(sa.literal(job.id), *(scores.c[name] for name in said)).where(*own)
            bind.execute(findings.insert().from_select(findings.c.keys(), done))
    # A pass that was cut short has left its version among another's. The last that completed stands.
    for (run_pk, name), (_, _, version) in standing.items():
        others = scores.c.run_pk == run_pk, scores.c.name == name, scores.c.source == "judge"
        bind.execute(
            scores.update().where(*others, scores.c.judge_version != version).values(superseded=True)
        )
    evaluators = _table("evaluator", "dataset_id", "name", "criteria")
    for saved in bind.execute(evaluators.select().where(evaluators.c.criteria.is_not(None))).all():
        nobody: dict[str, Any] = dict.fromkeys(AUTHOR, "") | {"created_at": time.time_ns()}
        number(saved.dataset_id, saved.name, saved.criteria, "openai", "gpt-4o-mini", **nobody)
