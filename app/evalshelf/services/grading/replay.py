"""The work of an agent run: each case goes to the endpoint, and each answer to the checks and judges."""

import asyncio
import secrets
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from evalshelf.contracts.jobs import StartRun
from evalshelf.contracts.until_clear import Settle
from evalshelf.outbound import agent
from evalshelf.outbound.failures import CallFailed, Doubtful, EndpointUnusable, Garbled
from evalshelf.outbound.model import Model
from evalshelf.outbound.reply import Reply
from evalshelf.rules.common.chats import as_chat, message
from evalshelf.rules.runs.incoming import IncomingScore, IncomingTrial, Results, TrialKey
from evalshelf.rules.scoring import checks
from evalshelf.rules.scoring.judge_versions import readings
from evalshelf.rules.scoring.playing import Play
from evalshelf.rules.sets.revisions import CaseVersion
from evalshelf.services.compare import until_clear
from evalshelf.services.grading.asking import Asker, no_verdicts
from evalshelf.services.jobs import endpoints
from evalshelf.services.jobs.steps import Due, Ending, Shift, Step, StepResult
from evalshelf.services.runs import tallies
from evalshelf.services.runs.trials import trials_with_keys
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import cases, scores, trials
from evalshelf.store.tables import RunRow

if TYPE_CHECKING:
    from evalshelf.outbound.connection import Connection

_DOUBTFUL_CALLS = 5


@dataclass
class Replay:
    shift: Shift
    wanted: StartRun
    run: RunRow
    cases: dict[str, CaseVersion]
    connection: "Connection"
    judges: list[Asker]
    _is_first_look: bool = True
    # A model's failures, while no call has shown that its provider works.
    _doubtful: dict[TrialKey, IncomingTrial] = field(default_factory=dict)

    @classmethod
    async def begin(cls, shift: Shift) -> "Replay":
        wanted = StartRun.model_validate(shift.job.request)
        async with shift.db.read() as tx:
            run = await shift.run(tx)
            endpoint = await endpoints.find(tx, shift.caller, wanted.endpoint, "endpoint")
            versions = await cases.versions(tx, at, archived=False) if (at := tallies.pin(run)) else []
        connection = await shift.connect(endpoint, wanted.timeout)
        judges = [await Asker.in_job(shift, *readings(reference)[-1]) for reference in wanted.judges]
        return cls(shift, wanted, run, {version.case_id: version for version in versions}, connection, judges)

    async def due(self) -> Due:
        await self._settle_doubts(at_least=1)
        shift, unjudged = self.shift, await self._unjudged()
        async with shift.db.read() as tx:
            done = set(await trials.keys(tx, self.run, with_crashed=True))
        rounds = range(self.wanted.trials)
        todo = [(TrialKey(i, n), False) for n in rounds for i in self.cases if (i, n) not in done]
        if shift.job.until_clear and not (todo or unjudged):
            asked = Settle.model_validate(
                shift.job.until_clear | {"candidate": self.run.run_id}, extra="ignore"
            )
            found = await until_clear.next_trials(shift.db, shift.caller, asked)
            todo = [(TrialKey(trial.case_id, trial.trial), trial.rerun) for trial in found.trials]
        steps: list[Step] = [partial(self._judge, key, judges) for key, judges in unjudged.items()]
        return Due(len(done) - len(unjudged), steps + [partial(self._trial, *trial) for trial in todo])

    async def end(self, writer: RunWriter) -> Ending:
        for judge in self.judges:
            errors = await scores.errors(writer.tx, self.run.id, judge.name, judge.version)
            if failure := no_verdicts(judge.name, errors.values()):
                return Ending(failure)
        return Ending()

    async def _unjudged(self) -> dict[TrialKey, list[Asker]]:
        """A job that failed for a judge without verdicts asks it once more when it is resumed."""
        found = defaultdict(list)
        async with self.shift.db.read() as tx:
            answered = await trials.keys(tx, self.run, with_crashed=False) if self.judges else []
            for judge in self.judges:
                errors = await scores.errors(tx, self.run.id, judge.name, judge.version)
                is_void = self._is_first_look and None not in errors.values()
                for key in answered:
                    if is_void or key not in errors:
                        found[key].append(judge)
        self._is_first_look = False
        return found

    async def _trial(self, key: TrialKey, rerun: bool) -> None:
        case = self.cases[key.case_id].case()
        # An agent may continue the trace. A model's provider sends none.
        trace_id = None if self.wanted.model else secrets.token_hex(16)
        if trace_id:
            # First, or monitors and alerts could take its spans for real use.
            await self.shift.keep(StepResult(Results({}, []), is_last_of_step=False, replay=trace_id))
        play, latency, failure = Play(case), 0.0, None
        replies: list[Reply] = []
        for given in play.turns():
            try:
                replies.append(await self._ask(given, key, trace_id))
                play.hear(replies[-1].answer)
            except CallFailed as failed:
                failure = failed
            latency += self.connection.latency_ms()
            if fault := str(failure) if failure else replies[-1].fault:
                break
        answer = play.answer
        trial = IncomingTrial(
            trace_id,
            fault,
            round(latency, 1),
            answer.output,
            answer.calls,
            answered=not fault,
            rerun=rerun,
            reasoning="\n\n".join(reply.reasoning for reply in replies if reply.reasoning) or None,
            cut_off=not fault and any(reply.cut_off for reply in replies),
            chat=answer.chat,
            usage=answer.usage,
        )
        if self.wanted.model and isinstance(failure, Doubtful) and not replies:
            self._doubtful[key] = trial
            return await self._settle_doubts(_DOUBTFUL_CALLS)
        names, judges = ((), []) if fault else (dict.fromkeys(self.wanted.checks), self.judges)
        found = await asyncio.to_thread(lambda: {name: checks.BUILT_IN[name](case, answer) for name in names})
        scored = [IncomingScore(name, finding, key, trace_id=trace_id) for name, finding in found.items()]
        # Stored before it is judged, so that a judge's outage does not cost the answer.
        await self.shift.keep(StepResult(Results({key: trial}, scored), is_last_of_step=not judges))
        if judges:
            await self._judge(key, judges)

    async def _settle_doubts(self, at_least: int) -> None:
        """They are the agent's once another call has worked. If none does, they are the provider's."""
        while self._doubtful and self.connection.has_answered:
            await self.shift.keep(StepResult(Results(dict([self._doubtful.popitem()]), [])))
        if len(self._doubtful) >= at_least:
            first = next(iter(self._doubtful.values())).agent_error
            raise EndpointUnusable(f"No call to the endpoint {self.wanted.endpoint} has worked. {first}")

    async def _ask(self, given: Any, key: TrialKey, trace_id: str | None) -> Reply:
        if trace_id:
            return await agent.ask(self.connection, given, *key, trace_id)
        system = [message("system", prompt)] if (prompt := self.wanted.system_prompt) else []
        try:
            return await Model(self.connection, self.wanted.model or "").complete(system + as_chat(given))
        except Garbled as failure:
            raise EndpointUnusable(f"The endpoint {self.wanted.endpoint} is failing. {failure}") from None

    async def _judge(self, key: TrialKey, judges: list[Asker]) -> None:
        async with self.shift.db.read() as tx:
            found = await trials_with_keys(tx, self.shift.caller, self.run, [key])
        for trial in found:
            for judge in judges:
                finding, usage = await judge.about(trial)
                given = Results({}, [judge.score(key, finding, trial.trace_id)])
                await self.shift.keep(StepResult(given, {}, usage, judge is judges[-1]))
