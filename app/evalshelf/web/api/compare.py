"""Compare"""

from evalshelf.contracts.compare import CaseDetail, CaseOfPair, CompareQuery, Comparison, SaveRegressions
from evalshelf.contracts.jobs import Job
from evalshelf.contracts.matrix import CaseOfLineup, Matrix, MatrixCaseDetail, MatrixQuery
from evalshelf.contracts.sets import EvalSet
from evalshelf.contracts.until_clear import NextTrials, Settle
from evalshelf.services.compare import compare, matrix, regressions, until_clear
from evalshelf.services.grading import agent_runs
from evalshelf.web.api.endpoint import Reply, endpoint
from evalshelf.web.api.sets import whole
from evalshelf.web.call import Call


@endpoint("GET", "/evals/compare", "evals:read")
async def compare_eval_runs(call: Call, query: CompareQuery) -> Comparison:
    """The verdict, the problems, the causes, and the cases with regressions first."""
    return await compare.runs(call.db, call.caller, query)


@endpoint("GET", "/evals/compare/case", "evals:read")
async def compare_eval_case(call: Call, query: CaseOfPair) -> CaseDetail:
    """One case in both runs, with every trial."""
    return await compare.case(call.db, call.caller, query)


@endpoint("GET", "/evals/compare/next-trials", "evals:read")
async def get_next_trials(call: Call, query: Settle) -> NextTrials:
    """For a harness that runs until the verdict is clear: record these trials, and ask again."""
    return await until_clear.next_trials(call.db, call.caller, query)


@endpoint("POST", "/evals/compare/settle", "evals:read", "evals:write", status=202)
async def settle_comparison(call: Call, body: Settle) -> Job:
    """Starts a new run of the endpoint that made the candidate, which goes on until the verdict is clear."""
    return await agent_runs.settle(call.db, call.caller, body)


@endpoint("POST", "/evals/compare/save-regressions", "evals:read", "evals:write", status=201)
async def save_regressed_cases(call: Call, body: SaveRegressions) -> Reply[EvalSet]:
    """Makes a set of the regressed cases, as the candidate replayed them."""
    return whole(await regressions.save(call.db, call.caller, body), created=True)


@endpoint("GET", "/evals/matrix", "evals:read")
async def get_eval_matrix(call: Call, query: MatrixQuery) -> Matrix:
    """Several runs against the first: verdicts, quality, cost, and a grid of cases by runs."""
    return await matrix.of_runs(call.db, call.caller, query)


@endpoint("GET", "/evals/matrix/case", "evals:read")
async def get_eval_matrix_case(call: Call, query: CaseOfLineup) -> MatrixCaseDetail:
    """One case in all of those runs, with every trial."""
    return await matrix.case(call.db, call.caller, query)
