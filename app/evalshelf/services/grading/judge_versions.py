"""Finds the version of a judge that a request means, and numbers a new one."""

from collections.abc import Iterable
from typing import NamedTuple

from evalshelf.contracts.endpoints import NewEndpoint
from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.jobs import JudgeChoice
from evalshelf.rules.common.access import Caller
from evalshelf.rules.scoring.judge_versions import Judge, readings, with_defaults
from evalshelf.rules.scoring.passing import DEFAULT_SCALE, Scale
from evalshelf.services.common import authorship
from evalshelf.services.jobs import endpoints
from evalshelf.services.runs.writer import RunWriter
from evalshelf.store import evaluators, judge_versions
from evalshelf.store.database import Tx
from evalshelf.store.jobs import JobValues
from evalshelf.store.tables import EvaluatorRow, JudgeVersionRow


class Chosen(NamedTuple):
    """A judge that can be called."""

    name: str
    judge: Judge
    endpoint: NewEndpoint
    scale: Scale

    def job(self, values: JobValues, version: int) -> JobValues:
        criteria, _, model = self.judge
        return values._replace(model=model, score_name=self.name, criteria=criteria, judge_version=version)


def saved_in(row: EvaluatorRow | None) -> Judge | None:
    return with_defaults(row.criteria, row.llm_provider, row.llm_name) if row and row.criteria else None


async def choose(tx: Tx, caller: Caller, name: str, wanted: JudgeChoice, field: str) -> Chosen:
    """The request's own values first, then the saved ones, then the defaults. `field` gave the name."""
    row = await evaluators.named(tx, caller.dataset_id, name)
    name, known, number = row.name if row else name, saved_in(row), wanted.judge_version
    if number and not (known := await judge_versions.numbered(tx, caller.dataset_id, name, number)):
        raise Invalid.at("judge_version", f"{name} has no version {number}")
    own, behind = (wanted.criteria, wanted.llm_provider, wanted.llm_name), known or (None, None, None)
    criteria, endpoint, model = (first or second for first, second in zip(own, behind, strict=True))
    if criteria is None:
        raise Invalid.at("criteria", f"is required, since no rubric is saved as {name!r}")
    judge, scale = (
        with_defaults(criteria, endpoint, model),
        evaluators.scale_of(row) if row else DEFAULT_SCALE,
    )
    found = await model_server(tx, caller, judge.endpoint)
    if not scale.is_within_unit:
        raise Invalid.at(field, f"{name} has a scale outside 0 to 1, which a judge cannot score on")
    return Chosen(name, judge, found, scale)


async def referred_to(tx: Tx, caller: Caller, reference: str, field: str = "judges") -> Chosen:
    """A saved judge by its name, or any version as `NAME@2`."""
    for name, version in readings(reference):
        if version or saved_in(await evaluators.named(tx, caller.dataset_id, name)):
            return await choose(tx, caller, name, JudgeChoice(judge_version=version), field)
    raise Invalid.at(field, f"no rubric is saved as {reference!r}")


def number_among(rows: Iterable[JudgeVersionRow], judge: Judge | None) -> int | None:
    return next((row.number for row in rows if judge_versions.judge_of(row).is_same(judge)), None)


async def version_of(writer: RunWriter, name: str, judge: Judge) -> int:
    """Under the writer's lock, so that the same three get one number."""
    tx, dataset_id = writer.tx, writer.caller.dataset_id
    rows = await judge_versions.listed(tx, dataset_id, name)
    if number := number_among(rows, judge):
        return number
    await evaluators.register(tx, dataset_id, [name])
    stamp = authorship.stamp(writer.caller, writer.now)
    return (await judge_versions.add(tx, dataset_id, name, len(rows) + 1, judge, stamp)).number


async def model_server(tx: Tx, caller: Caller, name: str) -> NewEndpoint:
    endpoint = await endpoints.find(tx, caller, name, "llm_provider")
    if endpoint.kind != "openai":
        raise Invalid.at("llm_provider", "names an HTTP agent. A judge needs an openai endpoint")
    return endpoint
