"""What an evaluator says about one answer."""

from typing import NamedTuple


class Finding(NamedTuple):
    score: float | None = None
    label: str | None = None
    explanation: str | None = None
    error: str | None = None


class Subject(NamedTuple):
    """What a judge is asked about: a run's trial, or a production trace."""

    # 0 for a trace.
    run_pk: int
    # Of the case, or of the trace.
    id: str
    trial: int = 0


def skipped(reason: str) -> Finding:
    """A label that gives no verdict, so that the case counts neither as passed nor as missing."""
    return Finding(label="skipped", explanation=reason)


def verdict(passed: bool, otherwise: str | None = None) -> Finding:
    return Finding(float(passed), "pass" if passed else "fail", None if passed else otherwise)
