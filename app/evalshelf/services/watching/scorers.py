"""Makes the steps in which a monitor's judge or check scores traces."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from evalshelf.contracts.errors import INTERNAL, Invalid
from evalshelf.outbound.failures import CallFailed
from evalshelf.outbound.terms import Terms
from evalshelf.rules.common.calls import from_stored
from evalshelf.rules.scoring.findings import Finding
from evalshelf.rules.watching.monitoring import checker
from evalshelf.services.grading import judge_versions
from evalshelf.services.grading.asking import Asker
from evalshelf.services.grading.judge_versions import Chosen
from evalshelf.services.jobs import endpoints
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.traces import history
from evalshelf.services.traces.history import Traced
from evalshelf.services.watching.outcomes import Call, Outcome
from evalshelf.store import monitors, traces
from evalshelf.store.tables import MonitorRow, TaskRow, TraceRow

# One try a call: the monitor does the waiting, and so counts every call.
_TERMS = Terms(timeout=60, tries=1)
_BROKEN = Finding(error=INTERNAL)
logger = logging.getLogger("evalshelf")


class Step(NamedTuple):
    trace_ids: list[str]
    take: Callable[[], Coroutine[Any, Any, list[Outcome]]]


def checked(check: Any, rows: Sequence[TraceRow]) -> list[Finding]:
    apply, found = checker(check), []
    for row in rows:
        try:
            found.append(apply(Traced(row.input, row.answer, from_stored(row.tool_calls))))
        except Exception:
            # One trace must not stop all that come after it.
            logger.exception("A monitor's check failed on the trace %s", row.trace_id)
            found.append(_BROKEN)
    return found


@dataclass
class Scorers:
    closing: AsyncExitStack
    _last: Asker | None = None
    _connecting: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def steps(self, writer: RunWriter, monitor: MonitorRow, tasks: Sequence[TaskRow]) -> list[Step]:
        """Also counts their calls. Raises Invalid while the judge cannot be called."""
        tx, ids = writer.tx, [task.trace_id for task in tasks]
        rows = await traces.with_ids(tx, monitor.dataset_id, ids)
        begun = [Outcome(monitor, task, rows[task.trace_id].counted) for task in tasks]
        if monitor.judge is None:
            return [Step(ids, partial(asyncio.to_thread, _check, monitor.check, begun, rows))]
        chosen = await judge_versions.referred_to(tx, writer.caller, monitor.judge, "judge")
        version = await judge_versions.version_of(writer, chosen.name, chosen.judge)
        await monitors.change(tx, monitor.id, calls=monitor.calls + len(tasks))
        shown, about = (
            await history.shown(tx, monitor.dataset_id, ids),
            Call(chosen.judge.model, version, monitor.day),
        )
        return [
            Step([trace_id], partial(self._judge, chosen, one._replace(call=about), shown[trace_id]))
            for trace_id, one in zip(ids, begun, strict=True)
        ]

    async def _judge(self, chosen: Chosen, begun: Outcome, shown: Traced) -> list[Outcome]:
        try:
            finding, usage = await (await self._asker(chosen)).ask(shown)
        except (CallFailed, Invalid) as failure:
            return [begun._replace(failure=failure)]
        except Exception:
            logger.exception("A monitor's judge failed on the trace %s", begun.task.trace_id)
            finding, usage = _BROKEN, ()
        return [begun._replace(finding=finding, usage=usage)]

    async def _asker(self, chosen: Chosen) -> Asker:
        async with self._connecting:
            if self._last is None or self._last.chosen != chosen:
                connection = await self.closing.enter_async_context(
                    endpoints.connect(chosen.endpoint, _TERMS)
                )
                self._last = Asker(connection, chosen)
            return self._last


def _check(check: Any, begun: Sequence[Outcome], rows: Mapping[str, TraceRow]) -> list[Outcome]:
    found = checked(check, [rows[one.task.trace_id] for one in begun])
    return [one._replace(finding=finding) for one, finding in zip(begun, found, strict=True)]
