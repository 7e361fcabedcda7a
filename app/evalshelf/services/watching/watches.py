"""Feeds verdicts to the sequential test, and opens and closes alerts by it. All under the dataset's lock."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import msgspec

from evalshelf.contracts.alerts import Ending
from evalshelf.rules.common.wording import chat_text
from evalshelf.rules.scoring import unset
from evalshelf.rules.watching.sequential import Watch
from evalshelf.services.jobs import webhooks
from evalshelf.services.runs.writer import RunWriter
from evalshelf.services.watching import lookup
from evalshelf.store import alerts
from evalshelf.store.alerts import WatchValues
from evalshelf.store.tables import AlertRow, MonitorRow
from evalshelf.store.unsettled import Arrival, Outline

# In place of an evaluator's name.
CRASHES = ""
watch_in = msgspec.json.Decoder(Watch).decode


class _Verdict(NamedTuple):
    failed: bool
    at: int
    only_teaches: bool
    scorer: str | None = None
    scale: str | None = None
    is_unrated: bool = False


async def see_traces(writer: RunWriter, rows: Sequence[Outline]) -> None:
    streams = defaultdict(list)
    for row in rows:
        verdict = _Verdict(bool(row.crashed), row.start_at, only_teaches=not row.changed_at)
        streams[row.agent or "", CRASHES].append(verdict)
    await _feed(writer, streams)


async def see_scores(writer: RunWriter, rows: Sequence[Arrival]) -> None:
    streams, scales = defaultdict(list), await writer.scales()

    @cache
    def reading(name: str, grounds: int, source: str) -> tuple[str, bool]:
        scale = scales[name]
        is_doubted = unset.doubts_direction(name, scale)
        # A judge's 1 is always its best.
        is_unrated = unset.lacks_threshold(scale, grounds) or bool(
            grounds and is_doubted and source != "judge"
        )
        return f"{scale.pass_threshold} {scale.higher_is_better} {is_doubted}", is_unrated

    for row in rows:
        read = reading(row.name, unset.grounds_of(row.value, row.label, row.number_decides), row.source)
        scorer = row.monitor and f"{row.monitor}@{row.judge_version}"
        verdict = _Verdict(not row.passed, row.created_at, not row.arrived_at, scorer, *read)
        streams[row.agent, row.name].append(verdict)
    await _feed(writer, streams)


async def start_afresh(writer: RunWriter, agent: str, evaluator: str, because: Ending) -> None:
    """Forgets the usual rate, and closes the alert if there is one."""
    if alert_id := await alerts.drop_watch(writer.tx, writer.caller.dataset_id, agent, evaluator):
        await _close(writer, alert_id, because)


async def forget_monitor(writer: RunWriter, monitor: MonitorRow) -> None:
    """Unless the verdicts under its name come from elsewhere."""
    for row in await alerts.watches_of(writer.tx, monitor.dataset_id, [monitor.agent]):
        if (watch_in(row.state).scorer or "").startswith(f"{monitor.id}."):
            await start_afresh(writer, row.agent, row.evaluator, "evaluator_changed")


async def _feed(writer: RunWriter, streams: Mapping[tuple[str, str], Sequence[_Verdict]]) -> None:
    tx, dataset_id = writer.tx, writer.caller.dataset_id
    rows = await alerts.watches_of(tx, dataset_id, {agent for agent, _ in streams})
    known, changed = {(row.agent, row.evaluator): row for row in rows}, []
    for key, verdicts in streams.items():
        row = known.get(key)
        stream = _Stream(writer, *key, watch_in(row.state) if row else Watch(), row.alert_id if row else None)
        for verdict in verdicts:
            await stream.take(verdict)
        await stream.update_alert()
        changed.append(
            WatchValues(dataset_id, *key, msgspec.json.encode(stream.watch).decode(), stream.alert_id)
        )
    await alerts.put_watches(tx, changed)


@dataclass
class _Stream:
    writer: RunWriter
    agent: str
    evaluator: str
    watch: Watch
    alert_id: int | None

    async def take(self, verdict: _Verdict) -> None:
        scorer = verdict.scorer or self.watch.scorer
        if (scorer, verdict.scale) != (self.watch.scorer, self.watch.scale):
            await self._end("evaluator_changed")
            self.watch = Watch(scorer=scorer, scale=verdict.scale)
        self.watch.note(verdict.is_unrated)
        if self.watch.is_unrated:
            await self._end("evaluator_changed")
            self.watch = Watch(scorer=scorer, scale=verdict.scale, unrated=self.watch.unrated)
        if self.watch.is_unrated or verdict.is_unrated:
            return
        if verdict.only_teaches:
            self.watch.teach(verdict.failed)
        elif (turn := self.watch.see(verdict.failed, verdict.at)) == "opened":
            await self._open()
        elif turn:
            await self._end("recovered")

    async def update_alert(self) -> None:
        if self.alert_id:
            await alerts.change(self.writer.tx, self.alert_id, **self._since())

    def _since(self) -> dict[str, int]:
        watch = self.watch
        return {"after_count": watch.count, "after_failures": watch.failures, "last_at": watch.last_at}

    async def _open(self) -> None:
        writer, watch = self.writer, self.watch
        row = await alerts.add(
            writer.tx,
            writer.caller.dataset_id,
            agent=self.agent,
            evaluator=self.evaluator or None,
            started_at=watch.began_at,
            opened_at=writer.now,
            before_count=len(watch.usual),
            before_failures=watch.usual_failures,
            opening_count=watch.count,
            opening_failures=watch.failures,
            **self._since(),
        )
        self.alert_id = row.id
        await _announce(writer, row)

    async def _end(self, because: Ending) -> None:
        if self.alert_id:
            await self.update_alert()
            await _close(self.writer, self.alert_id, because)
            self.alert_id = None


async def _close(writer: RunWriter, alert_id: int, because: Ending) -> None:
    by = writer.caller.creator.username if because == "by_hand" else None
    row = await alerts.change(writer.tx, alert_id, closed_at=writer.now, closed_because=because, closed_by=by)
    await _announce(writer, row)


async def _announce(writer: RunWriter, row: AlertRow) -> None:
    alert = lookup.alert_contract(writer.caller, row)
    kind, lead = ("opened", "Alert") if alert.status == "open" else ("closed", f"Alert {alert.state}")
    text = f"{lead}: {lookup.summary_of(row, chat_text)}"
    text += ", and that is over." if row.closed_because == "recovered" else "."
    data = alert.model_dump(mode="json", exclude={"links"})
    event = webhooks.Event(f"alert.{kind}", text, alert.links["page"].href, data)
    await webhooks.announce(writer.tx, writer.caller, writer.now, event)
