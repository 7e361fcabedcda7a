"""Finds a monitor or an alert inside another's transaction."""

from collections.abc import Callable

from evalshelf.contracts.alerts import Alert
from evalshelf.contracts.base import moment
from evalshelf.contracts.errors import NotFound
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.wording import percent
from evalshelf.services.common import links
from evalshelf.store import alerts, monitors
from evalshelf.store.database import Tx
from evalshelf.store.tables import AlertRow, MonitorRow

_COPIED = "id", "agent", "evaluator", "before_count", "after_count", "closed_because", "closed_by"


async def find_monitor(tx: Tx, caller: Caller, monitor_id: int) -> MonitorRow:
    for row in await monitors.listed(tx, caller.dataset_id):
        if row.id == monitor_id:
            return row
    raise NotFound(f"There is no monitor with the id {monitor_id}.")


async def find_alert(tx: Tx, caller: Caller, alert_id: int) -> AlertRow:
    if (row := await alerts.with_id(tx, caller.dataset_id, alert_id)) is None:
        raise NotFound(f"There is no alert with the id {alert_id}.")
    return row


def alert_contract(caller: Caller, row: AlertRow) -> Alert:
    before, after, at_opening = _rates(row)
    return Alert(
        **{name: getattr(row, name) for name in _COPIED},
        status="open" if row.closed_at is None else "closed",
        started_at=moment(row.started_at),
        opened_at=moment(row.opened_at),
        closed_at=None if row.closed_at is None else moment(row.closed_at),
        before=before,
        after=after,
        after_at_opening=at_opening,
        summary=summary_of(row),
        links=links.of_alert(caller, row.id, row.closed_at is None),
    )


def summary_of(row: AlertRow, quoted: Callable[[str], str] = str) -> str:
    """A closed one names its lower rate, since that since its start also holds the way back up."""
    before, after, at_opening = _rates(row)
    low = min(after, at_opening) if row.closed_at else after
    if row.evaluator is None:
        rose = "had risen" if row.closed_at else "rose"
        return f"Crashes of {quoted(row.agent)} {rose} from {percent(1 - before)} to {percent(1 - low)}"
    fell = "had fallen" if row.closed_at else "fell"
    return f"{quoted(row.evaluator)} of {quoted(row.agent)} {fell} from {percent(before)} to {percent(low)}"


def _rates(row: AlertRow) -> list[float]:
    counts = row.before_count, row.after_count, row.opening_count
    failures = row.before_failures, row.after_failures, row.opening_failures
    return [(count - failed) / count for count, failed in zip(counts, failures, strict=True)]
