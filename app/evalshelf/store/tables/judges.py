"""The versions of judges, and what a judge has found in a job."""

from sqlalchemy import BigInteger
from sqlmodel import Field

from evalshelf.store.tables.base import Authored, Row, key, ordered, owner, real


class JudgeVersionRow(Authored, table=True):
    """Never changed or removed, since scores name it."""

    __tablename__ = "judge_version"
    dataset_id: int = owner("dataset", primary_key=True)
    name: str = key()
    number: int = key()
    criteria: str
    endpoint: str
    model: str


class FindingRow(Row, table=True):
    """A pass's become scores all at once, when it completes. A test's stay, for the next to be set beside."""

    __tablename__ = "job_finding"
    job_id: int = owner("job", primary_key=True)
    # A run, a case id and a trial's number; or 0, a trace id and 0.
    run_pk: int = Field(primary_key=True, sa_type=BigInteger)
    subject_id: str = ordered(primary_key=True)
    trial: int = key()
    score: float | None = real()
    explanation: str | None
    error: str | None
