"""What a sender says about the run that its results belong to, and whether the stored run agrees."""

from typing import NamedTuple

from evalshelf.contracts.errors import Conflict
from evalshelf.rules.runs.attribution import Attribution, Basis, Claim, contradicts
from evalshelf.store.tables import RunRow, ScoreRow


class RunClaim(NamedTuple):
    run_id: str
    attribution: Attribution
    set: str | None
    set_revision: int | None


def attribution_of(row: RunRow | ScoreRow) -> Attribution:
    return Attribution(Claim(row.agent, row.agent_basis), Claim(row.version, row.version_basis))


def check_same_run(run: RunRow, claim: RunClaim, live_set_id: int | None) -> None:
    known, said = attribution_of(run), claim.attribution
    differences = {
        # One trace holds spans of several agents, so a name that is read from a span proves nothing.
        f"the agent {run.agent!r}": known.agent.basis != Basis.SPAN and contradicts(known.agent, said.agent),
        f"the version {run.version!r}": contradicts(known.version, said.version),
        f"the set {run.set_name!r}": claim.set not in (None, run.set_name),
        f"a deleted set named {run.set_name!r}": run.set_id and live_set_id not in (None, run.set_id),
        f"revision {run.set_revision or 'none'} of its set": claim.set_revision
        not in (None, run.set_revision),
    }
    for what, differs in differences.items():
        if differs:
            raise Conflict(f"The run {run.run_id!r} is of {what}. Use another run id.")
