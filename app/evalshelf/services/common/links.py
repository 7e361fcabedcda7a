"""URLs, and the `_links` that say what a caller may do next."""

from typing import Any
from urllib.parse import quote, urlencode

from evalshelf.contracts.base import API, Link
from evalshelf.contracts.compare import DEFAULT_MARGIN
from evalshelf.contracts.roles import DEFAULT
from evalshelf.contracts.scores import Scaling
from evalshelf.rules.common.access import Caller


def url(path: str, /, *segments: str, **query: Any) -> str:
    """Segments are escaped whole, so that a name with a slash stays one segment."""
    given = {name: value for name, value in query.items() if value is not None}
    tail = f"?{urlencode(given, doseq=True, quote_via=quote)}" if given else ""
    return "/".join([path, *(quote(segment, safe="") for segment in segments)]) + tail


def place(tenant: str, dataset: str) -> dict[str, str | None]:
    return {
        "tenant": None if tenant == DEFAULT else tenant,
        "dataset": None if dataset == DEFAULT else dataset,
    }


def home(tenant: str) -> str:
    return url("/evals/sets", **place(tenant, DEFAULT))


def page(caller: Caller, path: str, /, *segments: str, **query: Any) -> str:
    """Names the dataset, so that the link can be shared."""
    return url(path, *segments, **query | place(caller.tenant, caller.dataset))


def api(caller: Caller, path: str, /, *segments: str, **query: Any) -> str:
    """A program names its dataset in a header, which a browser that follows a link cannot."""
    if caller.may("person"):
        return page(caller, API + path, *segments, **query)
    return url(API + path, *segments, **query)


def of_sets(caller: Caller) -> dict[str, Link]:
    href = api(caller, "/eval-sets")
    writes = {"create": Link(href=href, method="POST")} if caller.may("evals:write") else {}
    return {"self": Link(href=href), **writes}


def of_set(caller: Caller, name: str) -> dict[str, Link]:
    def link(method: str | None, *segments: str) -> Link:
        return Link(href=api(caller, "/eval-sets", name, *segments), method=method)

    found = {"self": link(None)}
    if caller.may("evals:write"):
        found |= {
            "replace": link("PUT"),
            "delete": link("DELETE"),
            "append_cases": link("POST", "cases"),
            "append_cases_from_traces": link("POST", "cases", "from-traces"),
        }
    return found


def of_run(caller: Caller, run_id: str) -> dict[str, Link]:
    def link(method: str | None, *segments: str) -> Link:
        return Link(href=api(caller, "/evals/runs", run_id, *segments), method=method)

    found = {
        "self": link(None),
        "trials": link(None, "trials"),
        "export": link(None, "export"),
        "page": Link(href=page(caller, "/evals/runs", run_id)),
    }
    if caller.may("evals:write"):
        found |= {
            "finish": link("POST", "finish"),
            "baseline": link("POST", "baseline"),
            "delete": link("DELETE"),
        }
    return found


def of_comparison(
    caller: Caller, baseline: str, candidate: str, margin: float | None, scaling: Scaling
) -> dict[str, Link]:
    asked = _asked(margin, scaling)
    return {
        "page": Link(href=page(caller, "/evals/compare", baseline=baseline, candidate=candidate, **asked))
    }


def of_matrix(caller: Caller, runs: list[str], margin: float, scaling: Scaling) -> dict[str, Link]:
    return {"page": Link(href=page(caller, "/evals/matrix", runs=runs, **_asked(margin, scaling)))}


def _asked(margin: float | None, scaling: Scaling) -> dict[str, Any]:
    """A page shows what was asked for."""
    return {"margin": None if margin == DEFAULT_MARGIN else margin, **scaling.scaling()}


def of_job(caller: Caller, job_id: int, status: str, run_id: str | None, name: str | None) -> dict[str, Link]:
    """A job without a run is shown on the page of the evaluator `name`."""
    found = {"self": Link(href=api(caller, "/evals/jobs", str(job_id)))}
    if run_id:
        found["run"] = Link(href=api(caller, "/evals/runs", run_id))
        found["page"] = Link(href=page(caller, "/evals/runs", run_id))
    else:
        found["page"] = Link(href=page(caller, "/evals/evaluators/judge", name=name, test=job_id))
    if status != "completed" and caller.may("evals:write"):
        action = "resume" if status == "failed" else "cancel"
        found[action] = Link(href=api(caller, "/evals/jobs", str(job_id), action), method="POST")
    return found


def of_monitor(caller: Caller, monitor_id: int) -> dict[str, Link]:
    href = api(caller, "/evals/monitors", str(monitor_id))
    found = {"self": Link(href=href), "page": Link(href=page(caller, "/evals/monitors"))}
    if caller.may("evals:write", "traces:read"):
        found["update"] = Link(href=href, method="PATCH")
    if caller.may("evals:write"):
        found["delete"] = Link(href=href, method="DELETE")
    return found


def of_alert(caller: Caller, alert_id: int, is_open: bool) -> dict[str, Link]:
    found = _with_page(caller, "/evals/alerts", str(alert_id))
    if is_open and caller.may("evals:write"):
        found["close"] = Link(href=api(caller, "/evals/alerts", str(alert_id), "close"), method="POST")
    return found


def of_agent(caller: Caller, agent: str) -> dict[str, Link]:
    return _with_page(caller, "/evals/agents", agent)


def _with_page(caller: Caller, *path: str) -> dict[str, Link]:
    return {"self": Link(href=api(caller, *path)), "page": Link(href=page(caller, *path))}
