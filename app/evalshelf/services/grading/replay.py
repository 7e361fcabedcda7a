"""The work of an agent run: each case goes to the endpoint, and each answer to the checks and judges."""

import secrets
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from evalshelf.contracts.cases import Case
from evalshelf.contracts.jobs import StartRun
from evalshelf.contracts.until_clear import Settle
from evalshelf.outbound import agent
from evalshelf.outbound.failures import CallFailed, Doubtful, EndpointUnusable, Garbled
from evalshelf.outbound.model import Model
from evalshelf.outbound.reply import Reply
from evalshelf.rules.common.wording import as_text
from evalshelf.rules.runs.incoming import IncomingScore, IncomingTrial, Results, TrialKey
from evalshelf.rules.scoring import checks
from evalshelf.rules.scoring.judge_versions import readings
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
        known = partial(IncomingTrial, trace_id, rerun=rerun)
        try:
            reply = await self._ask(case, key.number, trace_id)
        except CallFailed as failure:
            crash = known(str(failure), self.connection.latency_ms())
            if self.wanted.model and isinstance(failure, Doubtful):
                self._doubtful[key] = crash
                return await self._settle_doubts(_DOUBTFUL_CALLS)
            return await self.shift.keep(StepResult(Results({key: crash}, [])))
        answer, fault = reply.answer, reply.fault
        trial = known(
            fault,
            self.connection.latency_ms(),
            output=answer.output,
            tools_called=answer.tools_called,
            answered=not fault,
            reasoning=reply.reasoning,
            cut_off=bool(reply.cut_off and not fault),
        )
        names, judges = ((), []) if fault else (dict.fromkeys(self.wanted.checks), self.judges)
        given = [
            IncomingScore(name, checks.BUILT_IN[name](case, answer), key, trace_id=trace_id) for name in names
        ]
        # Stored before it is judged, so that a judge's outage does not cost the answer.
        await self.shift.keep(
            StepResult(Results({key: trial}, given), {}, reply.input_tokens, reply.output_tokens, not judges)
        )
        if judges:
            await self._judge(key, judges)

    async def _settle_doubts(self, at_least: int) -> None:
        """They are the agent's once another call has worked. If none does, they are the provider's."""
        while self._doubtful and self.connection.has_answered:
            await self.shift.keep(StepResult(Results(dict([self._doubtful.popitem()]), [])))
        if len(self._doubtful) >= at_least:
            first = next(iter(self._doubtful.values())).agent_error
            raise EndpointUnusable(f"No call to the endpoint {self.wanted.endpoint} has worked. {first}")

    async def _ask(self, case: Case, number: int, trace_id: str | None) -> Reply:
        if trace_id:
            return await agent.ask(self.connection, case.input, case.id, number, trace_id)
        try:
            model = Model(self.connection, self.wanted.model or "")
            return await model.complete(_messages(self.wanted.system_prompt, case.input))
        except Garbled as failure:
            raise EndpointUnusable(f"The endpoint {self.wanted.endpoint} is failing. {failure}") from None

    async def _judge(self, key: TrialKey, judges: list[Asker]) -> None:
        async with self.shift.db.read() as tx:
            found = await trials_with_keys(tx, self.shift.caller, self.run, [key])
        for trial in found:
            for judge in judges:
                finding, tokens_in, tokens_out = await judge.about(trial)
                given = Results({}, [judge.score(key, finding, trial.trace_id)])
                await self.shift.keep(StepResult(given, {}, tokens_in, tokens_out, judge is judges[-1]))


def _messages(system_prompt: str | None, given: Any) -> list[Any]:
    """A case that is a chat is sent as one."""
    chat = given.get("messages") if isinstance(given, dict) else given
    is_chat = isinstance(chat, list) and chat and all(isinstance(m, dict) and "role" in m for m in chat)
    system = [{"role": "system", "content": system_prompt}] if system_prompt else []
    return system + (
        chat if is_chat and isinstance(chat, list) else [{"role": "user", "content": as_text(given)}]
    )
