"""What a judge has found in a job, before or instead of becoming scores."""

from collections.abc import Collection, Mapping

from sqlalchemy import select

from evalshelf.rules.scoring.findings import Finding, Subject
from evalshelf.store import bulk, sql
from evalshelf.store.database import Tx
from evalshelf.store.jobs import jobs
from evalshelf.store.tables import FindingRow, table

findings = table(FindingRow)
_SUBJECT = findings.c.run_pk, findings.c.subject_id, findings.c.trial


async def put(tx: Tx, job_id: int, found: Mapping[Subject, Finding]) -> None:
    rows = [(job_id, *subject, one.score, one.explanation, one.error) for subject, one in found.items()]
    await bulk.write(tx, sql.replacing(tx, findings), findings.c.keys(), rows)


async def subjects(tx: Tx, job_id: int) -> set[Subject]:
    return set(map(Subject._make, await sql.tuples(tx, select(*_SUBJECT).where(findings.c.job_id == job_id))))


async def of_job(tx: Tx, job_id: int) -> dict[Subject, Finding]:
    rows = await sql.every(tx, findings.select().where(findings.c.job_id == job_id).order_by(*_SUBJECT))
    return {
        Subject(row.run_pk, row.subject_id, row.trial): Finding(row.score, None, row.explanation, row.error)
        for row in rows
    }


async def forget(tx: Tx, job_id: int) -> None:
    await tx.execute(findings.delete().where(findings.c.job_id == job_id))


async def forget_cases(tx: Tx, run_pk: int, case_ids: Collection[str]) -> None:
    """What the run's unfinished passes have found about them."""
    of_run = findings.c.job_id.in_(select(jobs.c.id).where(jobs.c.run_pk == run_pk))
    await tx.execute(findings.delete().where(of_run, sql.among(tx, findings.c.subject_id, case_ids)))


async def forget_errors(tx: Tx, job_id: int) -> int:
    """Returns how many there were."""
    errors = findings.delete().where(findings.c.job_id == job_id, findings.c.error.is_not(None))
    return (await tx.execute(errors)).rowcount
