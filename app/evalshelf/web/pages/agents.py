"""The list of agents, and how one is doing."""

from collections import defaultdict

from litestar import get
from litestar.response import Template

from evalshelf.contracts.agents import AgentQuery
from evalshelf.contracts.scores import TrendPoint
from evalshelf.services.watching import agents
from evalshelf.web import series
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import READ, TRACES, fragment, page


@get("/evals/agents", needs=READ + TRACES)
async def agent_list(request: Call) -> Template:
    return await page(request, "agents/list.html", agents=await agents.listed(request.db, request.caller))


@get("/evals/agents/{agent:str}", needs=READ + TRACES)
async def agent_page(request: Call) -> Template:
    # The verdicts come afterwards, since a comparison of large runs takes longer than all the rest.
    query = request.query(AgentQuery, verdicts=False)
    health = await agents.get(request.db, request.caller, request.segment("agent"), query)
    scored: dict[str, dict[str, TrendPoint]] = defaultdict(dict)
    for evaluator in health.evaluators:
        for point in evaluator.days:
            scored[point.label][evaluator.name] = point
    charts = {"traffic": series.of_traffic(health), "rates": series.of_evaluators(health)}
    return await page(request, "agents/page.html", health=health, query=query, scored=scored, **charts)


@get("/evals/agents/{agent:str}/verdicts", needs=READ)
async def agent_verdicts(request: Call) -> Template:
    found = await agents.verdicts(request.db, request.caller, request.segment("agent"))
    return fragment(request, "agents/verdicts.html", sets=found, is_pending=False)
