"""What those who run a server see of it: metrics, the log, and request ids."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from evalshelf import Client, errors
from tests.support import otlp
from tests.support.api import SETS, cases, ok, refused
from tests.support.mcp import rpc
from tests.support.server import Server
from tests.support.tenant import PASSWORD, Tenant
from tests.support.waiting import until


def scraped(scraper):
    """By name and label values."""
    response = scraper.get("/metrics")
    assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    return {
        (sample.name.removeprefix("evalshelf_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


@pytest.mark.both_databases
def test_metrics(tmp_path, new_database):
    server = Server(tmp_path, "--no-worker", database=new_database(), metrics_token="scrape")
    with server, server.api() as api, server.api("scrape") as scraper:
        for other in (api, server.api("scrap")):
            refused(other.get("/metrics"), 401)
        refused(scraper.get(SETS), 401)
        api.create(cases("a"), name="private-name")
        api.pull("private-name")
        api.get("/private-path")
        api.spans(otlp.agent(1), otlp.agent(2), otlp.agent(3) | {"traceId": "wrong"})
        server.manage("endpoint", "add", "bot", "--kind", "http", "--url", "http://127.0.0.1:1")
        api.start("private-name")
        found = scraped(scraper)
    assert "private" not in str(found)
    assert found["database_size_bytes",] > 100_000
    assert found.items() >= {
        ("requests_total", "GET", f"{SETS}/{{name}}", "200"): 1,
        ("requests_total", "GET", "unknown", "404"): 1,
        ("request_duration_seconds_count", "/v1/traces"): 1,
        ("refusals_total", "unauthorized"): 3,
        ("refusals_total", "unavailable"): 0,
        ("ingest_accepted_total", "traces"): 2,
        ("ingest_rejected_total", "traces"): 1,
        ("jobs_waiting",): 1,
        ("jobs_running",): 0,
        ("deliveries_waiting",): 0,
        ("database_up",): 1,
    }.items()  # fmt: skip


def test_every_kind_of_error_names_a_request_that_is_in_the_log(tenant, api, client):
    missing, stranger = api.get(f"{SETS}/none"), tenant.client()
    assert refused(missing, 404)["request_id"] == missing.headers["X-Request-ID"]
    with pytest.raises(errors.NotFound) as raised:
        client.get_eval_set("none")
    texts = [
        missing.json()["request_id"],
        raised.value.request_id,
        tenant.session("viewer").get("/evals/sets/none").text.partition("<main")[2],
        ok(stranger.post("/v1/traces", json={}), 401)["message"],
        rpc(api, "tools/call", name="get_eval_set", arguments={"dataset": "default"}).text,
        stranger.post("/token").headers["X-Request-ID"],
        stranger.post("/login").headers["X-Request-ID"],
    ]
    ids = {re.search(r"\b[0-9a-f]{16}\b", text)[0] for text in texts}
    assert len(ids) == len(texts)
    until(lambda: ids <= set(re.findall(r"\(request (\w+)\)", tenant.server.log.read_text())))


def test_a_json_log_has_no_keys_and_nothing_that_users_sent(tmp_path):
    with Server(tmp_path, log_format="JSON", metrics_token="scrape") as server, server.api() as api:
        api.create(cases("private-id"), name="private-name")
        api.get(f"{SETS}/private-other", params={"tag": "private-tag"})
        api.post(SETS, json={"private-field": 1})
        api.post("/mcp", json={"jsonrpc": "2.0", "method": "private-method", "params": "private"})
        api.post("/login", data={"email": "private@example.com", "password": PASSWORD})
        ok(api.get("/healthz"))
        Tenant(server, "private-tenant")

        # A fault of the server's own, whose exception quotes what is stored.
        with closing(sqlite3.connect(server.file)) as db, db:
            db.execute("""UPDATE case_version SET document = '{"private": "private"}'""")
        with Client(server.url, api.key) as client, pytest.raises(errors.EvalshelfError) as raised:
            client.change_eval_cases("private-name", ["private-id"], add_tags=["x"])

        with closing(sqlite3.connect(server.file)) as db, db:
            db.execute("DROP TABLE delivery")
        down = scraped(server.api("scrape"))
        assert (down["database_up",], down["refusals_total", "internal"]) == (0, 1)
        assert ("jobs_waiting",) not in down

    text = server.log.read_text()
    assert [secret for secret in ("private", api.key, PASSWORD, "/healthz") if secret in text] == []
    lines = {line.get("request_id"): line for line in map(json.loads, text.splitlines())}
    assert {"method": "POST", "route": SETS, "status": 201}.items() <= next(iter(lines.values())).items()
    fault = lines[raised.value.request_id]
    assert (fault["level"], fault["status"], fault["error_type"]) == ("error", 500, "internal")
    assert fault["exceptions"][0]["type"] == "ValidationError"
    assert "services/sets/cases.py" in str(fault["exceptions"][0]["stack"])
