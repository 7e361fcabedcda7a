"""Saved judges, and every version of one. Each belongs to the evaluator of its name."""

from collections.abc import Sequence

from evalshelf.contracts.errors import NotFound
from evalshelf.contracts.judges import JudgeVersion, NewRubric, Rubric, RubricTest
from evalshelf.rules.common.access import Caller
from evalshelf.rules.scoring.judge_versions import diff, with_defaults
from evalshelf.services.common import authorship
from evalshelf.services.grading.judge_versions import model_server, number_among, saved_in, version_of
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import evaluators, jobs, judge_versions
from evalshelf.store.database import Database, Tx
from evalshelf.store.judge_versions import judge_of
from evalshelf.store.tables import EvaluatorRow, JudgeVersionRow


async def listed(db: Database, caller: Caller) -> list[Rubric]:
    caller.require("evals:read")
    async with db.read() as tx:
        rows = await evaluators.listed(tx, caller.dataset_id)
        known = await judge_versions.listed(tx, caller.dataset_id)
    return [_rubric(row, known) for row in rows if row.criteria]


async def replaced_by(db: Database, caller: Caller, new: NewRubric) -> Rubric | None:
    """The saved judge that saving this one would change."""
    caller.require("evals:write")
    async with db.read() as tx:
        row, new = await _completed(tx, caller, new)
        judge = with_defaults(new.criteria, new.llm_provider, new.llm_name)
        if not (row and row.criteria) or judge.is_same(saved_in(row)):
            return None
        return _rubric(row, await judge_versions.listed(tx, caller.dataset_id, row.name))


async def save(db: Database, caller: Caller, new: NewRubric) -> Rubric:
    """In place of any of the same name, which stays as a version."""
    caller.require("evals:write")
    async with RunWriter.open(db, caller) as writer:
        tx = writer.tx
        if new.llm_provider:
            await model_server(tx, caller, new.llm_provider)
        _, new = await _completed(tx, caller, new)
        held = new.criteria, new.llm_provider, new.llm_name
        row = await evaluators.set_rubric(tx, caller.dataset_id, new.name, *held)
        await version_of(writer, row.name, with_defaults(*held))
        return _rubric(row, await judge_versions.listed(tx, caller.dataset_id, row.name))


async def delete(db: Database, caller: Caller, rubric_id: int) -> None:
    """Its versions stay, since scores name them."""
    caller.require("evals:write")
    async with db.write() as tx:
        for row in await evaluators.listed(tx, caller.dataset_id):
            if row.id == rubric_id and row.criteria:
                await evaluators.set_rubric(tx, caller.dataset_id, row.name, None, None, None)
                return
    raise NotFound(f"There is no rubric with the id {rubric_id}.")


async def versions(db: Database, caller: Caller, name: str) -> list[JudgeVersion]:
    """Newest first."""
    caller.require("evals:read")
    async with db.read() as tx:
        evaluator = await evaluators.named(tx, caller.dataset_id, name)
        name, saved = evaluator.name if evaluator else name, saved_in(evaluator)
        rows = await judge_versions.listed(tx, caller.dataset_id, name)
        tests = await jobs.of_judge(tx, caller.dataset_id, "rubric_test", name)
    newest = {job.judge_version: (job.id, job.result) for job in reversed(tests) if job.result}
    found = []
    for before, row in zip([None, *rows], rows, strict=False):
        job_id, result = newest.get(row.number, (None, None))
        version = JudgeVersion(
            name=name,
            version=row.number,
            criteria=row.criteria,
            llm_provider=row.endpoint,
            llm_name=row.model,
            saved=judge_of(row).is_same(saved),
            diff=diff(judge_of(before), judge_of(row)) if before else None,
            test=RubricTest.model_validate(result | {"disagreements": []}) if result else None,
            test_job_id=job_id,
            **authorship.shown(row),
        )
        found.append(version)
    return found[::-1]


async def _completed(tx: Tx, caller: Caller, new: NewRubric) -> tuple[EvaluatorRow | None, NewRubric]:
    """A program that knows nothing of endpoint and model does not erase them. Null does."""
    row = await evaluators.named(tx, caller.dataset_id, new.name)
    left_out = {"llm_provider", "llm_name"} - new.model_fields_set
    return row, new.model_copy(update={name: getattr(row, name, None) for name in left_out})


def _rubric(row: EvaluatorRow, known: Sequence[JudgeVersionRow]) -> Rubric:
    rubric = Rubric.model_validate(row, from_attributes=True)
    rubric.version = number_among((one for one in known if one.name == row.name), saved_in(row))
    return rubric
