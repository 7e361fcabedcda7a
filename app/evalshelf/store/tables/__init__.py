"""The schema. Times are nanoseconds since the epoch, and users' JSON is kept as text.

Queries use Core, which is ten times faster than the ORM in bulk. Their rows have the same
attributes as these classes, and are typed as them.
"""

from evalshelf.store.tables.accounts import (
    DatasetRow,
    KeyRow,
    LoginAttemptRow,
    MembershipRow,
    SessionRow,
    SetupLinkRow,
    TenantRow,
    UserRow,
)
from evalshelf.store.tables.base import Authored, Stamp, metadata, table
from evalshelf.store.tables.classification import DefinitionRow, DefinitionRunRow
from evalshelf.store.tables.jobs import EndpointRow, JobRow
from evalshelf.store.tables.judges import FindingRow, JudgeVersionRow
from evalshelf.store.tables.oauth import GrantRow, OAuthClientRow, TokenRow
from evalshelf.store.tables.prices import PriceRow
from evalshelf.store.tables.runs import (
    CaseTallyRow,
    CaseUsageRow,
    EvaluatorRow,
    OutputRow,
    RunRow,
    RunTallyRow,
    ScoreRow,
    TrialRow,
    UploadRow,
)
from evalshelf.store.tables.sets import CaseRow, RevisionRow, SetRow
from evalshelf.store.tables.traces import ContentRow, OriginRow, SpanRow, TraceRow

__all__ = [
    "Authored",
    "CaseRow",
    "CaseTallyRow",
    "CaseUsageRow",
    "ContentRow",
    "DatasetRow",
    "DefinitionRow",
    "DefinitionRunRow",
    "EndpointRow",
    "EvaluatorRow",
    "FindingRow",
    "GrantRow",
    "JobRow",
    "JudgeVersionRow",
    "KeyRow",
    "LoginAttemptRow",
    "MembershipRow",
    "OAuthClientRow",
    "OriginRow",
    "OutputRow",
    "PriceRow",
    "RevisionRow",
    "RunRow",
    "RunTallyRow",
    "ScoreRow",
    "SessionRow",
    "SetRow",
    "SetupLinkRow",
    "SpanRow",
    "Stamp",
    "TenantRow",
    "TokenRow",
    "TraceRow",
    "TrialRow",
    "UploadRow",
    "UserRow",
    "metadata",
    "table",
]
