"""Every route against every kind of caller. A route that is not listed here fails the first test."""

import re
from typing import get_args

from evalshelf.contracts.roles import Scope
from evalshelf.web.app import create_app
from tests.support.mcp import App, rpc

READ, WRITE, TRACES = {"evals:read"}, {"evals:write"}, {"traces:read"}
SCOPES = set(get_args(Scope))
PUBLIC = """
    GET / ; GET /healthz ; GET /metrics ; GET /docs ; GET /openapi.json ; GET /static/{} ; HEAD /static/{}
    GET /login ; POST /login ; POST /logout ; GET /setup ; POST /setup
    GET /join ; POST /join ; GET /reset ; POST /reset ; GET /login/link ; POST /login/link
    GET /login/oidc ; GET /login/oidc/callback
    ANY /.well-known/oauth-protected-resource/mcp ; ANY /.well-known/oauth-authorization-server
    ANY /authorize ; ANY /token ; ANY /register ; ANY /revoke
"""
GUARDED = [
    (
        READ,
        """
        GET ~sets ; GET ~sets/{} ; GET ~sets/{}/export ; GET ~sets/{}/revisions ; GET ~sets/{}/diff
        GET ~sets/{}/cases ; GET ~sets/{}/case ; GET ~sets/{}/case/results
        GET ~evals/runs ; GET ~evals/runs/{} ; GET ~evals/runs/{}/trials ; GET ~evals/runs/{}/export
        GET ~evals/runs/{}/problems ; GET ~evals/runs/{}/agreement ; GET ~evals/scores ; GET ~evals/endpoints
        GET ~evals/jobs ; GET ~evals/jobs/{} ; GET ~evals/rubrics ; GET ~evals/definitions
        GET ~evals/definition-runs ; GET ~evals/definition-runs/{} ; GET ~evals/definition-runs/{}/trials
        GET /evals/jobs ; GET /evals/jobs/{}/progress ; GET /evals/runs/{}/review
        GET /evals/classification ; GET /evals/classification/{}
        GET ~evals/compare ; GET ~evals/compare/case ; GET ~evals/evaluators ; GET ~evals/score-configs
        GET /evals/sets ; GET /evals/sets/{} ; GET /evals/sets/{}/case ; GET /evals/runs ; GET /evals/runs/{}
        GET /evals/compare ; GET /evals/compare/case ; GET /evals/evaluators
        GET ~evals/compare/next-trials ; GET ~evals/runs/{}/check ; GET ~evals/rubrics/versions
        GET /evals/evaluators/judge ; GET /evals/classify/warnings ; GET /evals/compare/causes
        GET ~evals/matrix ; GET ~evals/matrix/case ; GET /evals/matrix ; GET /evals/matrix/case
        GET ~evals/prices ; GET ~evals/monitors ; GET ~evals/monitors/{} ; GET /evals/monitors
        GET ~evals/alerts ; GET ~evals/alerts/{} ; GET /evals/alerts ; GET /evals/alerts/{}
        GET /evals/agents/{}/verdicts
        """,
    ),
    (
        WRITE,
        """
        POST ~sets ; PUT ~sets/{} ; DELETE ~sets/{} ; POST ~sets/{}/restore ; POST ~sets/{}/cases
        PATCH ~sets/{}/cases ; POST ~sets/{}/cases/upload ; PATCH ~sets/{}/case ; DELETE ~sets/{}/case
        POST ~evals/results ; DELETE ~evals/runs/{} ; POST ~evals/runs/{}/finish
        POST ~evals/runs/{}/baseline ; POST ~evals/score-configs ; PATCH ~evals/score-configs/{}
        POST /evals/new-set ; POST /evals/preview-file ; DELETE /evals/sets/{} ; POST /evals/sets/{}/settings
        POST /evals/sets/{}/restore ; POST /evals/sets/{}/upload ; POST /evals/sets/{}/cases
        DELETE /evals/sets/{}/case ; POST /evals/sets/{}/case/new
        POST /evals/upload-results ; DELETE /evals/runs/{} ; POST /evals/runs/{}/finish
        POST /evals/runs/{}/baseline ; POST /evals/evaluators ; POST /evals/evaluators/{}
        POST ~sets/{}/runs ; POST ~evals/runs/{}/evaluate ; POST ~evals/jobs/{}/cancel ; POST ~evals/rubrics
        DELETE ~evals/rubrics/{} ; POST ~evals/definitions
        POST /evals/sets/{}/run ; POST /evals/runs/{}/judge ; POST /evals/jobs/{}/cancel ; POST /evals/rubrics
        DELETE /evals/rubrics/{} ; POST /evals/classification ; POST /evals/scale
        POST ~evals/jobs/{}/resume ; POST /evals/jobs/{}/resume ; POST /evals/runs/{}/judge/alike
        GET ~evals/endpoints/{}/models ; GET /evals/models
        PATCH ~evals/definitions/{} ; DELETE ~evals/definitions/{} ; DELETE /evals/definitions/{}
        DELETE ~evals/monitors/{} ; DELETE /evals/monitors/{}
        POST ~evals/alerts/{}/close ; POST /evals/alerts/{}/close
        """,
    ),
    (
        READ | WRITE,
        """
        POST ~evals/compare/save-regressions ; GET /evals/compare/save ; POST /evals/compare/save
        GET /evals/new-set ; GET /evals/sets/{}/upload ; GET /evals/sets/{}/case/edit
        GET /evals/upload-results ; POST ~evals/runs/{}/evaluate/try ; POST ~evals/definitions/{}/run
        GET /evals/sets/{}/run ; GET /evals/runs/{}/judge ; POST /evals/runs/{}/judge/try
        GET /evals/classify ; POST /evals/classify ; POST ~evals/compare/settle ; POST /evals/compare/settle
        POST ~evals/rubrics/test ; POST /evals/rubrics/test ; POST /evals/sets/{}/case
        POST /evals/preview-results ; GET /evals/new-rubric ; POST /evals/definitions/{}
        """,
    ),
    (
        WRITE | TRACES,
        """
        POST ~sets/{}/cases/from-traces ; POST /evals/new-set/traces ; POST /evals/add-to-set
        POST /evals/add-to-set/preview
        POST /evals/sets/{}/add-traces ; POST /evals/sets/{}/add-traces/preview
        POST ~evals/monitors ; POST ~evals/monitors/preview ; PATCH ~evals/monitors/{}
        POST /evals/monitors/{}
        """,
    ),
    (READ | WRITE | TRACES, "GET /evals/sets/{}/add-traces ; POST /evals/add-to-set/choose"),
    (
        READ | WRITE | TRACES,
        "GET /evals/monitor-form ; POST /evals/monitor-form ; POST /evals/monitor-form/preview",
    ),
    (READ | TRACES, "GET ~evals/agents ; GET ~evals/agents/{} ; GET /evals/agents ; GET /evals/agents/{}"),
    (set(), "POST /v1/metrics"),
    (TRACES, "GET /api/v1/traces ; GET /api/v1/traces/{} ; GET /traces ; GET /traces/{}"),
    (TRACES, "GET /api/v1/traces/session ; GET /traces/session"),
    (TRACES, "GET /api/v1/traces/{}/outline ; GET /api/v1/traces/{}/spans/{}"),
    (TRACES, "GET /traces/{}/spans/{} ; GET /traces/{}/calls/{}"),
    (
        {"review"},
        "POST ~evals/scores ; DELETE ~evals/scores/{} ; POST /evals/scores ; DELETE /evals/scores/{}",
    ),
    (READ | {"review"}, "GET /evals/score-trace"),
    (
        {"instance_admin"},
        "POST /settings/endpoints ; POST /settings/endpoints/{}/test ; DELETE /settings/endpoints/{}",
    ),
    ({"traces:write"}, "POST /v1/traces"),
    ({"logs:write"}, "POST /v1/logs"),
    ({"person"}, "GET /settings ; GET /consent ; POST /consent ; DELETE /settings/apps/{}"),
    ({"person"}, "GET /account ; POST /account/name ; POST /account/password ; DELETE /account/sessions"),
    (
        {"admin"},
        """
        POST /settings/keys ; DELETE /settings/keys/{} ; POST /settings/datasets
        DELETE /settings/datasets/{} ; POST /settings/prices ; DELETE /settings/prices/{}
        POST /settings/members ; POST /settings/members/{} ; DELETE /settings/members/{}
        POST /settings/invitations ; DELETE /settings/invitations/{} ; POST /settings/members/{}/reset
        """,
    ),
]

TOOLS = {
    **dict.fromkeys(["list_eval_sets", "get_eval_set", "list_eval_runs", "compare_eval_runs"], READ),
    **dict.fromkeys(["create_eval_set", "replace_eval_set", "delete_eval_set", "append_eval_cases"], WRITE),
    **dict.fromkeys(["list_judge_versions", "get_eval_job", "compare_eval_case", "get_eval_matrix"], READ),
    **dict.fromkeys(["upload_eval_results", "judge_eval_run"], WRITE),
    **dict.fromkeys(["list_traces", "get_trace", "list_session_turns"], TRACES),
    **dict.fromkeys(["list_alerts", "get_alert", "list_monitors"], READ),
    "get_agent_health": READ | TRACES,
    "append_eval_cases_from_traces": WRITE | TRACES,
    **dict.fromkeys(["save_regressed_cases", "test_rubric"], READ | WRITE),
}


def listed(text):
    text = text.replace("~sets", "/api/v1/eval-sets").replace("~", "/api/v1/")
    return re.findall(r"([A-Z]+) (\S+)", text)


NEEDS = {route: needs for needs, text in GUARDED for route in listed(text)}


def test_every_route_is_in_the_matrix():
    routes = {
        (method, re.sub(r"{.*?}", "{}", route.path))
        for route in create_app(None).routes
        for method in (route.methods or {"ANY"}) - {"OPTIONS"}
    }
    assert routes == {*NEEDS, *listed(PUBLIC), ("ANY", "/mcp")}


def test_each_caller_gets_exactly_what_it_may(tenant):
    reader = {scope for scope in SCOPES if scope.endswith(":read")} | {"person"}
    stranger, outsider, careless = tenant.api(), tenant.session("admin"), tenant.session("admin")
    stranger.headers["X-Tenant-ID"] = outsider.headers["X-Tenant-ID"] = "default"
    del careless.headers["X-CSRF-Token"]
    everything = SCOPES | {"person", "admin"}
    callers = {
        "nobody": (tenant.client(), None),
        "a bad key": (tenant.client("es_wrong"), None),
        "an unrestricted key": (tenant.api(), SCOPES),
        **{f"only {scope}": (tenant.api(scope), {scope}) for scope in SCOPES},
        **{f"all but {scope}": (tenant.api(*SCOPES - {scope}), SCOPES - {scope}) for scope in SCOPES},
        "another tenant's key": (stranger, set()),
        "another tenant's admin": (outsider, set()),
        "a viewer": (tenant.session("viewer"), reader),
        "a member": (tenant.session("member"), reader | {"review"}),
        "an editor": (tenant.session("editor"), reader | WRITE),
        "an admin": (tenant.session("admin"), everything),
        "an instance admin": (tenant.session("instance_admin"), everything | {"instance_admin"}),
        "an admin without the CSRF token": (careless, everything),
    }
    wrong = []
    for name, (client, granted) in callers.items():
        if granted and "evals:write" in granted:
            granted = granted | {"review"}
        for (method, path), needs in NEEDS.items():
            # The body is broken, so a 401 or 403 also shows that authorisation comes first.
            response = client.request(method, path.replace("{}", "999999"), content=b"{")
            to_login = response.headers.get("Location", "").startswith("/login")
            status = 401 if to_login else response.status_code if response.status_code in (401, 403) else None
            forged = client in (stranger, outsider) or (client is careless and method != "GET")
            if status != (401 if granted is None else None if needs <= granted and not forged else 403):
                wrong.append((name, method, path, response.status_code))
    assert wrong == []


def test_public_routes_need_no_credential(tenant):
    """Each answers as it does an empty request: never with our 401, or by sending the caller to sign in."""
    answers, client = {}, tenant.client()
    for method, path in listed(PUBLIC):
        method = ("GET" if "well-known" in path else "POST") if method == "ANY" else method
        response = client.request(method, path.replace("{}", "logo.svg"))
        if response.status_code != 200:
            # OAuth prescribes 401 for a request that does not name its client.
            says = "client_id" in response.text and response.status_code == 401
            answers[f"{method} {path}"] = (
                "no client" if says else response.headers.get("Location", response.status_code)
            )
    assert answers == {
        "GET /": "/evals/sets",
        "GET /metrics": 404,
        "POST /login": 422,
        "POST /logout": "/login",
        "GET /setup": 404,
        "POST /setup": 422,
        **{
            f"{method} {path}": 404
            for method in ("GET", "POST")
            for path in ("/join", "/reset", "/login/link")
        },
        **dict.fromkeys(["GET /login/oidc", "GET /login/oidc/callback"], 404),
        "POST /authorize": 400,
        "POST /register": 400,
        "POST /token": "no client",
        "POST /revoke": "no client",
    }


def test_each_mcp_caller_gets_exactly_what_it_may(tenant):
    assert {tool["name"] for tool in rpc(tenant.api(), "tools/list").json()["result"]["tools"]} == {*TOOLS}
    for refused in (tenant.client(), tenant.client("es_wrong"), tenant.session("admin")):
        assert rpc(refused, "tools/list").status_code == 401

    def token(role, scope=None):
        return tenant.client(App(tenant).connect(tenant.session(role), scope)["access_token"])

    callers = [
        (tenant.api(), tenant.name, SCOPES),
        *((tenant.api(scope), tenant.name, {scope}) for scope in SCOPES),
        *((tenant.api(*SCOPES - {scope}), tenant.name, SCOPES - {scope}) for scope in SCOPES),
        (tenant.api(), "default", set()),
        (tenant.api(datasets=[tenant.dataset("other")]), tenant.name, set()),
        (token("admin"), tenant.name, READ | TRACES),
        (token("editor"), tenant.name, READ | TRACES),
        (token("viewer"), tenant.name, READ | TRACES),
        (token("admin", "traces:read"), tenant.name, TRACES),
        (token("admin"), "default", set()),
    ]
    for client, named, granted in callers:
        for name, needs in TOOLS.items():
            arguments = {"tenant": named, "dataset": "default", "wrong": 1}
            text = rpc(client, "tools/call", name=name, arguments=arguments).text
            assert ("wrong: is not a known field" in text) == (needs <= granted), (name, granted, text)
