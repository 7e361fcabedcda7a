"""The schema. Times are nanoseconds since the epoch, and users' JSON is kept as text.

Queries use Core, which is ten times faster than the ORM in bulk. Their rows have the same
attributes as these classes, and are typed as them.
"""

from evalshelf.store.tables.accounts import (
    AccountLinkRow,
    DatasetRow,
    IdentityRow,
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
from evalshelf.store.tables.jobs import DeliveryRow, EndpointRow, JobRow
from evalshelf.store.tables.judges import FindingRow, JudgeVersionRow
from evalshelf.store.tables.oauth import GrantRow, OAuthClientRow, TokenRow
from evalshelf.store.tables.prices import PriceRow
from evalshelf.store.tables.runs import (
    CaseTallyRow,
    CaseUsageRow,
    EvaluatorRow,
    OutputRow,
    RunReviewRow,
    RunRow,
    RunTallyRow,
    ScoreCountRow,
    ScoreRow,
    TrialRow,
    UploadRow,
)
from evalshelf.store.tables.sets import CaseRow, RevisionRow, SetRow
from evalshelf.store.tables.traces import (
    ContentRow,
    OriginRow,
    PassageRow,
    PassageUseRow,
    ReplayRow,
    SpanRow,
    TraceRow,
)
from evalshelf.store.tables.watching import AlertRow, MonitorRow, ScoreDayRow, TaskRow, TraceDayRow, WatchRow

__all__ = [
    "AccountLinkRow",
    "AlertRow",
    "Authored",
    "CaseRow",
    "CaseTallyRow",
    "CaseUsageRow",
    "ContentRow",
    "DatasetRow",
    "DefinitionRow",
    "DefinitionRunRow",
    "DeliveryRow",
    "EndpointRow",
    "EvaluatorRow",
    "FindingRow",
    "GrantRow",
    "IdentityRow",
    "JobRow",
    "JudgeVersionRow",
    "KeyRow",
    "LoginAttemptRow",
    "MembershipRow",
    "MonitorRow",
    "OAuthClientRow",
    "OriginRow",
    "OutputRow",
    "PassageRow",
    "PassageUseRow",
    "PriceRow",
    "ReplayRow",
    "RevisionRow",
    "RunReviewRow",
    "RunRow",
    "RunTallyRow",
    "ScoreCountRow",
    "ScoreDayRow",
    "ScoreRow",
    "SessionRow",
    "SetRow",
    "SetupLinkRow",
    "SpanRow",
    "Stamp",
    "TaskRow",
    "TenantRow",
    "TokenRow",
    "TraceDayRow",
    "TraceRow",
    "TrialRow",
    "UploadRow",
    "UserRow",
    "WatchRow",
    "metadata",
    "table",
]
