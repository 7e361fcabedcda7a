"""The job that has a judge score what people have scored, and says how far they agree. It changes no run."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.jobs import Job, StartRubricTest
from evalshelf.contracts.judges import Dissent, Gain, RubricTest
from evalshelf.rules.common import statistics
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.wording import plural, shorten
from evalshelf.rules.scoring import agreement, names
from evalshelf.rules.scoring.findings import Finding, Subject
from evalshelf.rules.scoring.judging import Shown
from evalshelf.rules.scoring.passing import DEFAULT_SCALE
from evalshelf.services.grading import examples, judge_versions
from evalshelf.services.grading.asking import Asker, no_verdicts
from evalshelf.services.grading.examples import Example, Examples
from evalshelf.services.jobs import jobs
from evalshelf.services.jobs.steps import Due, Ending, Shift
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import evaluators, findings, runs
from evalshelf.store import jobs as stored_jobs
from evalshelf.store.database import Database, Tx
from evalshelf.store.jobs import JobValues

_QUOTED = 2000


class Bench(NamedTuple):
    """What a judge can be tested on, and its tests so far, the newest first."""

    name: str
    passed: int
    failed: int
    warnings: list[str]
    tests: list[Job]


async def bench(db: Database, caller: Caller, name: str) -> Bench:
    caller.require("evals:read")
    async with db.read() as tx:
        scales = await evaluators.scales(tx, caller.dataset_id)
        name = names.spelling(name, scales)
        found = await examples.find(tx, caller, name, scales.get(name, DEFAULT_SCALE))
        passed = sum(bool(example.score.passed) for example in found.usable.values())
        return Bench(
            name, passed, len(found.usable) - passed, found.warnings, await jobs.tests_of(tx, caller, name)
        )


async def start(db: Database, caller: Caller, wanted: StartRubricTest) -> Job:
    caller.require("evals:read", "evals:write")
    async with RunWriter.open(db, caller) as writer:
        chosen = await judge_versions.choose(writer.tx, caller, wanted.name, wanted, "name")
        found = await examples.find(writer.tx, caller, chosen.name, chosen.scale)
        if not found.usable:
            raise Invalid(_nothing_to_test_on(chosen.name, found))
        version = await judge_versions.version_of(writer, chosen.name, chosen.judge)
        asked, total = wanted.model_dump(), len(found.usable)
        values = JobValues("rubric_test", asked, total, wanted.max_concurrency, chosen.endpoint.name)
        return await jobs.add(writer, None, chosen.job(values, version))


async def outputs_behind(db: Database, caller: Caller, listed: list[Dissent]) -> list[Shown]:
    """Read anew, so that a result keeps no copy of what is deleted or pruned."""
    caller.require("evals:read")
    found = []
    async with db.read() as tx:
        for one in listed:
            stored = await runs.named(tx, caller.dataset_id, one.run_id) if one.run_id else None
            subject = Subject(0, one.case_id or one.trace_id or "", one.trial or 0)
            found.append(await examples.shown(tx, caller, subject, stored.row if stored else None))
    return found


def _nothing_to_test_on(name: str, found: Examples) -> str:
    said = f"There is nothing to test on. Have people score some trials or traces under the name {name}."
    return " ".join([said, *found.warnings])


@dataclass
class Test:
    shift: Shift
    asker: Asker
    # As they were when this worker began.
    examples: Examples

    @classmethod
    async def begin(cls, shift: Shift) -> "Test":
        asker = await Asker.in_job(shift, shift.job.score_name, shift.job.judge_version)
        async with shift.db.read() as tx:
            return cls(shift, asker, await examples.find(tx, shift.caller, asker.name, asker.chosen.scale))

    async def due(self) -> Due:
        async with self.shift.db.read() as tx:
            done = await findings.subjects(tx, self.shift.job.id) & self.examples.usable.keys()
        return Due(len(done), [partial(self._step, one) for one in self.examples.usable if one not in done])

    async def _step(self, subject: Subject) -> None:
        async with self.shift.db.read() as tx:
            shown = await examples.shown(tx, self.shift.caller, subject, self.examples.usable[subject].run)
        await self.shift.keep((await self.asker.about(shown)).kept_for(subject))

    async def end(self, writer: RunWriter) -> Ending:
        usable, kept = self.examples.usable, await findings.of_job(writer.tx, self.shift.job.id)
        errors = [kept[subject].error for subject in usable]
        if not (agrees := self._agrees(kept)):
            return Ending(
                no_verdicts(self.asker.name, errors) or _nothing_to_test_on(self.asker.name, self.examples)
            )
        by_people = {subject: bool(usable[subject].score.passed) for subject in agrees}
        table = agreement.Table.of((passed, passed == agrees[one]) for one, passed in by_people.items())
        cases, warnings = len({usable[subject].case for subject in agrees}), list(table.warnings())
        if failed := list(filter(None, errors)):
            warnings.append(f"Left out: {plural(len(failed), 'error')} of the judge. The first: {failed[0]}")
        result = RubricTest(
            judge_version=self.asker.version,
            count=len(agrees),
            agreement=table.agreement,
            agreement_interval=statistics.wilson(table.agreement, cases),
            kappa=table.kappa,
            kappa_interval=table.kappa_interval(cases),
            errors=len(failed),
            skipped=sum(self.examples.skipped.values()),
            warnings=warnings + self.examples.warnings,
            against=await self._gain(writer.tx, agrees),
            disagreements=[_dissent(usable[one], kept[one]) for one in usable if agrees.get(one) is False],
            **table._asdict(),
        )
        return Ending(result=result.model_dump(mode="json"))

    def _agrees(self, found: Mapping[Subject, Finding]) -> dict[Subject, bool]:
        usable, scale = self.examples.usable, self.asker.chosen.scale
        return {
            subject: scale.passes(finding.score) == usable[subject].score.passed
            for subject, finding in found.items()
            if subject in usable and finding.error is None
        }

    async def _gain(self, tx: Tx, agrees: Mapping[Subject, bool]) -> Gain | None:
        """Against the other version that was tested last, by today's scores of people."""
        for job in await stored_jobs.of_judge(tx, self.shift.job.dataset_id, "rubric_test", self.asker.name):
            if job.result and job.judge_version and job.judge_version != self.asker.version:
                return agreement.gain(
                    job.judge_version, self._agrees(await findings.of_job(tx, job.id)), agrees
                )
        return None


def _dissent(example: Example, finding: Finding) -> Dissent:
    given = example.score
    return Dissent(
        run_id=example.run.run_id if example.run else None,
        case_id=given.case_id,
        trial=given.trial,
        trace_id=given.trace_id,
        human_passed=bool(given.passed),
        username=given.username,
        comment=given.explanation and shorten(given.explanation, _QUOTED),
        score=finding.score or 0,
        reasoning=finding.explanation and shorten(finding.explanation, _QUOTED),
    )
