"""Which traces a monitor takes, and what its checks say of one."""

import hashlib
from collections.abc import Callable
from typing import Any

from evalshelf.contracts.cases import Case
from evalshelf.contracts.monitors import checks_in
from evalshelf.rules.scoring.answers import Answer
from evalshelf.rules.scoring.checks import BUILT_IN
from evalshelf.rules.scoring.findings import Finding
from evalshelf.rules.scoring.judging import Shown
from evalshelf.rules.scoring.reasoning import set_apart


def is_sampled(trace_id: str, share: float) -> bool:
    """By a hash, since an SDK's own sampler has picked by the id's digits already."""
    return int.from_bytes(hashlib.sha256(trace_id.encode()).digest()[:6]) < share * 2**48


def needs_answer(check: Any) -> bool:
    """Takes a monitor's stored `check`, which is None for a judge."""
    return {one["type"] for one in checks_in(check)} != {"calls"}


def checker(check: Any) -> Callable[[Shown], Finding]:
    case = Case.model_validate({"id": "trace", "input": "-", "checks": checks_in(check)})
    apply = BUILT_IN["case" if case.checks else check]
    return lambda shown: apply(case, Answer.of(set_apart(shown.output)[1], shown.tool_calls))
