"""The tools' arguments: the API's contracts, and where to apply them."""

from typing import Self, TypeVar

from pydantic import BaseModel, Field, model_validator

from evalshelf.contracts import limits
from evalshelf.contracts.agents import AgentQuery
from evalshelf.contracts.alerts import AlertQuery
from evalshelf.contracts.base import Id, Input
from evalshelf.contracts.cases import AppendCases, Cases
from evalshelf.contracts.compare import CaseOfPair, CompareQuery, SaveRegressions
from evalshelf.contracts.jobs import StartJudge, StartRubricTest
from evalshelf.contracts.judges import VersionQuery
from evalshelf.contracts.matrix import MatrixQuery
from evalshelf.contracts.monitors import MonitorQuery
from evalshelf.contracts.results import ResultsUpload
from evalshelf.contracts.runs import ResultRow, RunQuery
from evalshelf.contracts.sets import NewSet, Pull, SetFields, SetQuery
from evalshelf.contracts.traces import SessionQuery, TraceChoice, TraceQuery

M = TypeVar("M", bound=BaseModel)


class Where(Input):
    tenant: str | None = Field(default=None, description="Default: the credential's own.")
    dataset: str = Field(min_length=1, description="The partition that holds the sets. Usually 'default'.")

    def part(self, contract: type[M], **more: object) -> M:
        """The arguments that were given for one of the API's contracts."""
        given = self.model_fields_set & contract.model_fields.keys()
        return contract(**{name: getattr(self, name) for name in given}, **more)


class OneSet(Where):
    name: str = Field(description="The eval set's name.")


class ListSets(SetQuery, Where):
    pass


class GetSet(Pull, OneSet):
    offset: int = Field(default=0, ge=0, description="How many cases to skip.")
    limit: int = Field(default=200, ge=1, le=1000)


class CreateSet(NewSet, Where):
    pass


class ReplaceSet(SetFields, OneSet):
    cases: Cases = Field(description="Every case that the set should hold, in order.")


class AppendToSet(AppendCases, OneSet):
    pass


class AppendTraces(TraceChoice, OneSet):
    start: str = Field(default="now-7d", alias="from", description="RFC 3339, or relative such as now-24h.")
    end: str = Field(default="now", alias="to")


class ListTraces(TraceQuery, Where):
    pass


class OneTrace(Where):
    trace_id: str


class ListTurns(SessionQuery, Where):
    pass


class ListRuns(RunQuery, Where):
    pass


class CompareRuns(CompareQuery, Where):
    pass


class CompareCase(CaseOfPair, Where):
    pass


class CompareMany(MatrixQuery, Where):
    pass


class UploadResults(ResultsUpload, Where):
    results: list[ResultRow] = Field(default_factory=list, max_length=limits.RESULT_ROWS)
    file: str | None = Field(default=None, description="In place of results: the text of a file of them.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.results) == bool(self.file):
            raise ValueError("needs either results or file")
        return self


class JudgeRun(StartJudge, Where):
    run_id: str


class TestRubric(StartRubricTest, Where):
    pass


class ListVersions(VersionQuery, Where):
    pass


class OneJob(Where):
    job_id: Id


class SaveRegressed(SaveRegressions, Where):
    pass


class ListAlerts(AlertQuery, Where):
    pass


class OneAlert(Where):
    alert_id: Id


class ListMonitors(MonitorQuery, Where):
    pass


class OneAgent(AgentQuery, Where):
    agent: str
    days: int = Field(default=7, ge=1, le=90)
