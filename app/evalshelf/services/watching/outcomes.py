"""Stores what a monitor has found, and decides whose fault a failed call is."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from evalshelf.outbound.failures import CallFailed, Doubtful, Garbled, NotServed
from evalshelf.rules.common import retries
from evalshelf.rules.common.windows import HOUR, SECOND
from evalshelf.rules.costs.usage import Usage, packed, summed, unpacked
from evalshelf.rules.runs.attribution import Attribution, claim
from evalshelf.rules.runs.incoming import IncomingScore
from evalshelf.rules.scoring.findings import Finding
from evalshelf.rules.traces.traffic import visit_in
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import monitors
from evalshelf.store.tables import MonitorRow, TaskRow

# A failure is the trace's own once it has come again so often, each time after another call has worked. What
# a provider says of itself, such as a 500, is believed for far longer.
_STRIKES, _STRIKES_IN_AN_OUTAGE, _OUTAGE = 2, 20, HOUR
_LONGEST_WAIT = 300 * SECOND


class Call(NamedTuple):
    model: str
    judge_version: int
    # That on which it was counted.
    day: int


class Outcome(NamedTuple):
    # As it was when the trace was taken up.
    monitor: MonitorRow
    task: TaskRow
    # The trace's `Visit`.
    visit: str | None
    call: Call | None = None
    finding: Finding | None = None
    usage: Usage = ()
    failure: Exception | None = None

    @property
    def is_in_doubt(self) -> bool:
        """A timeout, say, may be the provider's fault or this trace's."""
        return isinstance(self.failure, Doubtful | Garbled)

    @property
    def was_free(self) -> bool:
        """The provider refused the call, or never got it."""
        if isinstance(self.failure, CallFailed):
            return self.failure.status is not None and self.is_in_doubt
        return self.failure is not None and not (
            isinstance(self.failure, NotServed) and self.failure.may_have_run
        )

    def is_the_traces(self, strikes: int, now: int) -> bool:
        if isinstance(self.failure, NotServed):
            return strikes >= _STRIKES_IN_AN_OUTAGE and now - self.task.queued_at > _OUTAGE
        return isinstance(self.failure, CallFailed) and (strikes >= _STRIKES or not self.is_in_doubt)

    def score(self, finding: Finding) -> IncomingScore:
        monitor, task, call = self.monitor, self.task, self.call
        version = visit_in(self.visit).slot.version if self.visit else None
        return IncomingScore(
            monitor.name,
            finding,
            source="judge" if call else "harness",
            evaluator=call.model if call else None,
            trace_id=task.trace_id,
            attribution=Attribution(claim(monitor.agent), claim(version)),
            # That of the trace, so that a score which comes late still counts for the right day.
            created_at=task.ended_at,
            digest=task.trace_id,
            judge_version=call.judge_version if call else 0,
            monitor=f"{monitor.id}.{monitor.revision}",
            is_early=task.is_early,
        )


async def store(writer: RunWriter, monitor: MonitorRow, outcomes: Sequence[Outcome]) -> MonitorRow:
    """A task goes in the transaction that stores its score. One whose call was not served stays."""
    if not outcomes:
        return monitor
    tx, now = writer.tx, writer.now
    change: dict[str, Any] = {}
    if any(one.failure is None for one in outcomes):
        change = {"worked_at": now, "trouble": None, "setbacks": 0}
    given, setback = [], None
    for one in outcomes:
        strikes = one.task.strikes + (0 < one.task.put_off_at <= change.get("worked_at", monitor.worked_at))
        if one.finding or one.is_the_traces(strikes, now):
            given.append(one.score(one.finding or Finding(error=str(one.failure))))
        else:
            setback = one.failure
            # A call that counts toward the limit is made less and less often.
            wait = 0 if one.was_free else min(_LONGEST_WAIT, (now - one.task.queued_at) // 4)
            await monitors.put_off(tx, one.task, now, strikes, now + wait)
    await writer.record_production(given)
    await monitors.drop_tasks(tx, monitor.id, [score.trace_id or "" for score in given])
    errors = [score.finding.error for score in given if score.finding.error]
    monitor = await monitors.change(
        tx,
        monitor.id,
        scored=monitor.scored + len(given) - len(errors),
        errors=monitor.errors + len(errors),
        last_error=errors[-1] if errors else monitor.last_error,
        calls=monitor.calls
        - sum(one.was_free for one in outcomes if one.call and one.call.day == monitor.day),
        usage=packed(summed([*unpacked(monitor.usage), *(use for one in outcomes for use in one.usage)])),
        **change,
    )
    return await set_back(writer, monitor, setback) if setback else monitor


async def set_back(writer: RunWriter, monitor: MonitorRow, failure: Exception) -> MonitorRow:
    """It waits as a job does in an outage, but without end."""
    asked = failure.asked_wait if isinstance(failure, NotServed) else None
    wait = retries.patient_delay(monitor.setbacks + 2, asked and min(asked, retries.LONGEST), retries.LONGEST)
    retry_at = writer.now + round(wait * SECOND)
    return await monitors.change(
        writer.tx, monitor.id, trouble=str(failure), setbacks=monitor.setbacks + 1, retry_at=retry_at
    )
