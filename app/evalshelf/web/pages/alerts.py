"""The list of alerts, and one alert."""

from litestar import Response, get, post
from litestar.response import Template

from evalshelf.contracts.alerts import AlertQuery
from evalshelf.services.traces import traces
from evalshelf.services.watching import alerts
from evalshelf.web import series
from evalshelf.web.call import Call
from evalshelf.web.pages.responses import READ, WRITE, done, page

# Causes that come with an example, and failing traces that are listed.
_EXPLAINED, _LISTED = 5, 10


@get("/evals/alerts", needs=READ)
async def alert_list(request: Call) -> Template:
    query = request.query(AlertQuery)
    return await page(
        request, "alerts/list.html", query=query, alerts=await alerts.page(request.db, request.caller, query)
    )


@get("/evals/alerts/{alert_id:str}", needs=READ)
async def alert_page(request: Call) -> Template:
    db, caller = request.db, request.caller
    alert = await alerts.get(db, caller, request.number("alert_id"))
    ids = [*alert.trace_ids[:_LISTED], *(cause.trace_ids[0] for cause in alert.causes[:_EXPLAINED])]
    shown = await traces.with_ids(db, caller, ids) if ids else {}
    context = {"alert": alert, "chart": series.of_alert(alert), "traces": shown, "listed": _LISTED}
    return await page(request, "alerts/page.html", **context)


@post("/evals/alerts/{alert_id:str}/close", needs=WRITE)
async def close_alert(request: Call) -> Response[str]:
    await alerts.close(request.db, request.caller, request.number("alert_id"))
    return done("Closed the alert.")
