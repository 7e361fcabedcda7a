"""Plain HTTP against the server, with short cuts for what many tests set up."""

import json
from urllib.parse import quote

import httpx2

from tests.support.waiting import until

SETS, EVALS = "/api/v1/eval-sets", "/api/v1/evals"


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status):
    """The error envelope."""
    body = ok(response, status)
    assert body["status"] == "error" and body["error"]
    return body


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def cases(*ids, **fields):
    return [{"id": case_id, "input": f"Question {case_id}", **fields} for case_id in ids]


def scores(name="correct", **by_case):
    """A number is one trial's score, and a list has one for each trial."""
    return [
        {"case_id": case_id, "name": name, "score": score, "trial": trial}
        for case_id, given in by_case.items()
        for trial, score in enumerate(given if isinstance(given, list) else [given])
    ]


def run_path(run_id, *rest):
    return "/".join([f"{EVALS}/runs", quote(run_id, safe=""), *rest])


def _never_fails(response):
    assert response.status_code != 500, f"{response.request.method} {response.url} failed on the server"


class Api(httpx2.Client):
    def __init__(self, url, key=None):
        self.key = key
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        hooks = {"response": [_never_fails]}
        super().__init__(
            base_url=url, headers=headers, timeout=60, trust_env=False, verify=False, event_hooks=hooks
        )

    def create(self, cases=(), name="core", agent="support-triage", **fields):
        return ok(self.post(SETS, json={"name": name, "agent": agent, "cases": list(cases), **fields}), 201)

    def pull(self, name="core", **query):
        return ok(self.get(f"{SETS}/{name}", params=query))

    def ids(self, name="core", **query):
        return [case["id"] for case in self.pull(name, **query)["cases"]]

    def edit(self, case_id, name="core", **fields):
        return ok(self.patch(f"{SETS}/{name}/case", params={"id": case_id}, json=fields))

    def upload(self, content, filename="cases.csv", name="core", **form):
        return self.post(f"{SETS}/{name}/cases/upload", files={"file": (filename, content)}, data=form)

    def from_traces(self, name="core", **fields):
        body = {"range": {"from": "0", "to": "now+1h"}} | fields
        return self.post(f"{SETS}/{name}/cases/from-traces", json=body)

    def send_results(self, run_id, rows, media_type="application/x-ndjson", **query):
        target = {"agent": "support-triage", "version": run_id, "set": "core", "run_id": run_id} | query
        content = jsonl(rows) if isinstance(rows, list) else rows
        return self.post(
            f"{EVALS}/results", params=target, content=content, headers={"Content-Type": media_type}
        )

    def record(self, run_id, rows, **query):
        return ok(self.send_results(run_id, rows, **query), 201)

    def run(self, run_id, **query):
        return ok(self.get(run_path(run_id), params=query))

    def trials(self, run_id, **query):
        return ok(self.get(run_path(run_id, "trials"), params=query))["results"]

    def compare(self, baseline="a", candidate="b", **query):
        return ok(
            self.get(f"{EVALS}/compare", params={"baseline": baseline, "candidate": candidate, **query})
        )

    def start(self, name="core", **fields):
        return ok(self.post(f"{SETS}/{name}/runs", json={"endpoint": "bot", "run_name": "r"} | fields), 202)

    def judge(self, run_id="r", *rest, **fields):
        return self.post(
            run_path(run_id, "evaluate", *rest), json={"score_name": "ok", "criteria": "Kind"} | fields
        )

    def job(self, job):
        return ok(self.get(f"{EVALS}/jobs/{job['id']}"))

    def ended(self, job):
        until(lambda: self.job(job)["status"] in ("completed", "failed"))
        return self.job(job)

    def score(self, **fields):
        return self.post(f"{EVALS}/scores", json={"name": "ok", "value": 1} | fields)

    def trace(self, trace_id):
        return ok(self.get(f"/api/v1/traces/{trace_id}"))

    def spans(self, *spans, **resource):
        group = {"resource": {"attributes": _resource(resource)}, "scopeSpans": [{"spans": spans}]}
        return ok(self.post("/v1/traces", json={"resourceSpans": [group]}))

    def logs(self, *records, **resource):
        group = {"resource": {"attributes": _resource(resource)}, "scopeLogs": [{"logRecords": records}]}
        return ok(self.post("/v1/logs", json={"resourceLogs": [group]}))


def _resource(named):
    return [{"key": key.replace("_", "."), "value": {"stringValue": value}} for key, value in named.items()]
