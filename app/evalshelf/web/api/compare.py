"""Compare"""

from evalshelf.contracts.compare import CaseDetail, CaseOfPair, CompareQuery, Comparison, SaveRegressions
from evalshelf.contracts.sets import EvalSet
from evalshelf.services.compare import compare, regressions
from evalshelf.web.api.endpoint import Reply, endpoint
from evalshelf.web.api.sets import whole
from evalshelf.web.call import Call


@endpoint("GET", "/evals/compare", "evals:read")
async def compare_eval_runs(call: Call, query: CompareQuery) -> Comparison:
    """The verdict, the problems, and the cases with regressions first."""
    return await compare.runs(call.db, call.caller, query)


@endpoint("GET", "/evals/compare/case", "evals:read")
async def compare_eval_case(call: Call, query: CaseOfPair) -> CaseDetail:
    """One case in both runs, with every trial."""
    return await compare.case(call.db, call.caller, query)


@endpoint("POST", "/evals/compare/save-regressions", "evals:read", "evals:write", status=201)
async def save_regressed_cases(call: Call, body: SaveRegressions) -> Reply[EvalSet]:
    """Makes a set of the regressed cases, as the candidate replayed them."""
    return whole(await regressions.save(call.db, call.caller, body), created=True)
