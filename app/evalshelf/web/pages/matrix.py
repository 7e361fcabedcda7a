"""Several runs side by side, and one case in all of them."""

from typing import Any

from litestar import Response, get
from litestar.response import Redirect, Template

from evalshelf.contracts.matrix import CaseOfLineup, Lineup, MatrixQuery
from evalshelf.rules.compare.matrix import label
from evalshelf.services.common import links
from evalshelf.services.compare import matrix
from evalshelf.web import plot
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import READ, fragment, page


@get("/evals/matrix", needs=READ)
async def matrix_page(request: Call) -> Response[Any]:
    db, caller = request.db, request.caller
    if "runs" not in request.query_params:
        ticked = request.query(Lineup, runs=request.query_params.getall("ticked", []))
        return Redirect(
            links.page(caller, "/evals/matrix", runs=await matrix.in_usual_order(db, caller, ticked))
        )
    query = request.query(MatrixQuery)
    found = await matrix.of_runs(db, caller, query)
    labels = [label(run, found.runs) for run in found.runs]
    drawn = plot.of(found.runs, labels, request.query_params.get("evaluator"))
    return await page(request, "matrix/page.html", m=found, query=query, labels=labels, plot=drawn)


@get("/evals/matrix/case", needs=READ)
async def matrix_case(request: Call) -> Template:
    query = request.query(CaseOfLineup)
    detail = await matrix.case(request.db, request.caller, query)
    return fragment(request, "matrix/case.html", detail=detail, query=query)
