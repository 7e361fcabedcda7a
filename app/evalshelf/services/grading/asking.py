"""Asks a judge about one output. Passes, runs, monitors, tests and tries all do it here."""

import asyncio
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

from evalshelf.contracts.jobs import JudgeChoice
from evalshelf.outbound.failures import CallFailed, NotServed
from evalshelf.outbound.model import Model
from evalshelf.rules.common.wording import plural
from evalshelf.rules.costs.usage import Usage
from evalshelf.rules.runs.incoming import IncomingScore, Results, TrialKey
from evalshelf.rules.scoring import judging
from evalshelf.rules.scoring.findings import Finding, Subject
from evalshelf.services.grading import judge_versions
from evalshelf.services.grading.judge_versions import Chosen
from evalshelf.services.jobs.steps import Shift, StepResult

if TYPE_CHECKING:
    from evalshelf.outbound.connection import Connection

_FORMAT = {
    "type": "json_schema",
    "json_schema": {"name": "judgement", "strict": True, "schema": judging.ANSWER_SCHEMA},
}


class Judgement(NamedTuple):
    finding: Finding
    usage: Usage = ()

    def kept_for(self, subject: Subject) -> StepResult:
        return StepResult(Results({}, []), {subject: self.finding}, self.usage)


class Asker:
    def __init__(self, connection: "Connection", chosen: Chosen, version: int = 0) -> None:
        self.chosen, self.name, self.version = chosen, chosen.name, version
        self._model = Model(connection, chosen.judge.model, temperature=0, response_format=_FORMAT)

    @classmethod
    async def in_job(cls, shift: Shift, name: str | None, version: int | None) -> Self:
        async with shift.db.read() as tx:
            wanted = JudgeChoice(judge_version=version)
            chosen = await judge_versions.choose(tx, shift.caller, name or "", wanted, "score_name")
        return cls(await shift.connect(chosen.endpoint, shift.job.request["timeout"]), chosen, version or 0)

    async def about(self, shown: judging.Shown) -> Judgement:
        if shown.output is None:
            return Judgement(Finding(error="The trial has no output to judge."))
        try:
            return await self.ask(shown)
        except CallFailed as failure:
            return Judgement(Finding(error=str(failure)))

    async def try_on(self, shown: Sequence[judging.Shown], at_once: int) -> list[Judgement]:
        """For someone who is waiting, so an outage is an error too."""
        room = asyncio.Semaphore(at_once)

        async def one(subject: judging.Shown) -> Judgement:
            async with room:
                try:
                    return await self.about(subject)
                except NotServed as outage:
                    return Judgement(Finding(error=outage.message))

        found = []
        for done in await asyncio.gather(*map(one, shown), return_exceptions=True):
            if isinstance(done, BaseException):
                raise done
            found.append(done)
        return found

    async def ask(self, shown: judging.Shown) -> Judgement:
        """Raises where the call fails."""
        said = await self._model.complete(judging.messages(self.chosen.judge.criteria, shown))
        finding = judging.read_judgement(said.answer.output)
        if finding.error and said.cut_off:
            finding = finding._replace(error=f"The judge gave no score: {said.why_cut_off}")
        return Judgement(finding, said.answer.usage)

    def score(self, key: TrialKey, finding: Finding, trace_id: str | None) -> IncomingScore:
        model = self.chosen.judge.model
        return IncomingScore(self.name, finding, key, "judge", model, trace_id, judge_version=self.version)


def no_verdicts(name: str, errors: Collection[str | None]) -> str | None:
    """Why a job fails, if the judge gave nothing but errors. None stands for a verdict."""
    if not errors or None in errors:
        return None
    return (
        f"The judge {name} gave no verdicts: {plural(len(errors), 'call')} of {len(errors):,} failed."
        f" The first: {next(iter(errors))}"
    )
