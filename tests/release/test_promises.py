"""Programs written against a release keep working, and its data opens whole."""

import json
import sqlite3
from contextlib import closing
from functools import reduce
from operator import getitem

import pytest
from sqlalchemy import text

from tests.release import surface
from tests.release.stored import FOLDER, KEY, answers, row_counts
from tests.support import otlp
from tests.support.api import EVALS, cases, ok, scores
from tests.support.data import OWN
from tests.support.judging import by_words, figures, versions
from tests.support.server import Server
from tests.support.stub import Stub
from tests.support.tenant import PASSWORD, Tenant
from tests.support.watching import FALLEN, STEADY, Live


def recorded(name):
    return json.loads((FOLDER / name).read_text())


def test_no_route_or_field_goes_away_and_none_becomes_required(api):
    offered, demanded = surface.of_api(recorded("openapi.json"))
    offered_now, demanded_now = surface.of_api(ok(api.get("/openapi.json")))
    assert offered - offered_now == set()
    assert {line for line in demanded_now - demanded if concerns(offered, line)} == set()


def test_replies_keep_to_the_values_that_the_first_client_knows(api):
    """It refuses any other, so what is new goes into a new field."""
    offered, _ = surface.of_api(recorded("first-openapi.json"))
    offered_now, _ = surface.of_api(ok(api.get("/openapi.json")))
    closed = {line.rpartition(" = ")[0] for line in offered if " gives " in line and " = " in line}
    assert any(field.endswith(".verdict") for field in closed)
    assert {line for line in offered_now - offered if line.rpartition(" = ")[0] in closed} == set()


def concerns(offered, demand):
    """A demand inside a new route, or a new optional object, breaks no program."""
    holder = demand.removesuffix(" is required")
    holder = holder.rpartition("." if "." in holder else " takes ")[0]
    return any(line.startswith(holder) for line in offered)


def test_no_command_flag_method_or_tool_goes_away():
    now = surface.of_programs()
    for name, parts in recorded("programs.json").items():
        assert set(parts) <= set(now[name]), name
        if name.startswith("Client."):
            assert now[name][: len(parts)] == parts, name


# What the first release got wrong, with today's answer.
CORRECTIONS = {
    # These runs have repeated trials, of which it used only each case's mean.
    ("0001", "/api/v1/evals/compare?baseline=a&candidate=b", "evaluators", 0): {
        "p_value": pytest.approx(5 / 9),
        "adjusted_p_value": pytest.approx(5 / 9),
        "interval": pytest.approx([-0.5 - 1.96 * 2**0.5 / 3, -0.5 + 1.96 * 2**0.5 / 3]),
        "detectable": pytest.approx(2.8 * 2**0.5 / 3),
    },
    ("0001", "/api/v1/evals/compare?baseline=a&candidate=b"): {
        "summary": "Unclear: 2 cases regressed and 1 improved on correct, which could be noise (p = 0.56)"
    },
    # It contradicted a verdict of worse.
    ("0001", "/api/v1/evals/compare?baseline=a&candidate=b", "problems", 2): {
        "message": "With 3 paired cases, fewer than 20, the verdict says little about other inputs."
    },
}


def corrected(schema):
    then = {schema: recorded(f"{schema}.json")}
    for path, fields in CORRECTIONS.items():
        if path[0] == schema:
            reduce(getitem, path, then).update(fields)
    return then[schema]


def as_far_as(then, now):
    """`now`, without the fields that came since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: as_far_as(then[key], now[key]) for key in then.keys() & now.keys()}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


@pytest.mark.parametrize("dump", sorted(FOLDER.glob("*.sql")), ids=lambda dump: dump.stem)
@pytest.mark.both_databases
def test_stored_data_opens_whole_and_survives_copying(dump, own_server, tmp_path):
    old, back = Server(tmp_path / "old"), Server(tmp_path / "back")
    for server in (old, back, own_server):
        server.file.parent.mkdir(parents=True)
    with closing(sqlite3.connect(old.file)) as db:
        db.executescript(dump.read_text())
    rows = row_counts(old.file)
    assert min(rows.values()) > 0, rows

    # With --postgres, the copy goes there and back.
    assert "Copied" in old.manage("copy-to", own_server.database).stderr
    assert "installation already" in old.manage("copy-to", own_server.database).stderr
    own_server.manage("backup", back.file)
    assert rows.items() <= row_counts(old.file).items() == row_counts(back.file).items()

    then = corrected(dump.stem)
    for server in (old, own_server):
        with server, server.api(KEY) as api:
            assert as_far_as(then, answers(api, then)) == then
            api.create(cases("c1"), name="new")
            api.record("new", scores(c1=1))
            with closing(sqlite3.connect(old.file)) as db:
                [email] = db.execute("SELECT email FROM app_user ORDER BY id").fetchone()
            assert api.post("/login", data={"email": email, "password": PASSWORD}).status_code == 303


def test_yes_and_no_turn_round_where_the_first_release_was_told_that_lower_is_better(tmp_path):
    server = Server(tmp_path)
    server.file.parent.mkdir()
    with closing(sqlite3.connect(server.file)) as db:
        db.executescript((FOLDER / "0001.sql").read_text())
        db.executescript("""
            UPDATE evaluator SET data_type = 'NUMERIC', higher_is_better = 0 WHERE name = 'correct';
            UPDATE score SET label = iif(passed, ' Yes', 'no'), number_decides = 0 WHERE name = 'correct';
        """)
    with server, server.api(KEY) as api:
        assert (api.run("a")["passes"], api.run("a")["failures"]) == (1, 4)


def test_what_the_first_release_counted_gets_its_cost(tmp_path):
    server = Server(tmp_path)
    server.file.parent.mkdir()
    used = {"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 1000}
    with closing(sqlite3.connect(server.file)) as db:
        db.executescript((FOLDER / "0001.sql").read_text())
        db.executescript(f"""
            UPDATE span SET attributes = json_patch(attributes, '{json.dumps(used)}') WHERE role = 'agent';
            UPDATE trace SET input_tokens = 1000;
            UPDATE trial SET trace_id = '{otlp.trace_id(1)}' WHERE run_pk = 3;
            UPDATE job SET request = replace(request, 'tiny', 'gpt-4o');
        """)
    with server, server.api(KEY) as api:
        priced = api.trace(otlp.trace_id(1)), api.run("r"), api.job({"id": 2})
    assert [one["cost_usd"] for one in priced] == [0.0025, 0.01, 0.00022]


def test_a_job_that_the_first_release_began_goes_on(tmp_path):
    server = Server(tmp_path)
    server.file.parent.mkdir()
    with Stub(lambda _: {"output": "Yes"}) as stub:
        with closing(sqlite3.connect(server.file)) as db:
            db.executescript((FOLDER / "0001.sql").read_text())
            db.executescript(f"""
                UPDATE endpoint SET url = '{stub.url}';
                UPDATE job SET status = 'in_progress', lease_until = 0, done = 3 WHERE kind = 'run';
                UPDATE run SET status = 'in_progress' WHERE run_id = 'r';
            """)
            for name in ("score", "trial_output", "trial"):
                db.executescript(f"DELETE FROM {name} WHERE run_pk = 3 AND case_id = 'c2'")
        with server, server.api(KEY) as api:
            assert [api.ended({"id": 1})[name] for name in ("status", "done")] == ["completed", 4]
            run = api.run("r")
    assert [seen.body["case_id"] for seen in stub.seen] == ["c2"]
    assert (run["status"], run["trials"], run["evaluators"][0]["passes"]) == ("completed", 4, 1)


def test_earlier_judge_scores_get_their_version_from_their_job(tmp_path):
    """A second pass with another rubric had replaced one score when the server was stopped."""
    server = Server(tmp_path, "--no-worker")
    server.file.parent.mkdir()
    with Stub(by_words) as stub:
        with closing(sqlite3.connect(server.file)) as db:
            db.executescript((FOLDER / "0001.sql").read_text())
            db.executescript(f"""
                UPDATE endpoint SET url = '{stub.url}';
                CREATE TEMP TABLE again AS SELECT * FROM job WHERE id = 2;
                UPDATE again SET id = 3, status = 'in_progress', lease_until = 0, done = 1,
                    request = replace(request, 'Kind', 'Strict');
                INSERT INTO job SELECT * FROM again;
                UPDATE score SET digest = 'job-3' WHERE name = 'ok' AND source = 'judge' AND case_id = 'c2';
                UPDATE sqlite_sequence SET seq = 40 WHERE name = 'job';
            """)
        with server, server.api(KEY) as api:
            assert [(one["version"], one["criteria"]) for one in versions(api)] == [
                (2, "Strict"),
                (1, "Kind"),
            ]
            assert [(one["saved"], one["llm_name"]) for one in versions(api, "tone")] == [
                (True, "gpt-4o-mini")
            ]
            assert figures(api) == [1, 2, 1, 0]
            with server.worker():
                assert api.ended({"id": 3})["status"] == "completed"
            assert (figures(api), len(stub.seen)) == ([2, 1, 3, 0], 3)
            assert ok(api.judge(), 202)["id"] == 41


@pytest.mark.both_databases
def test_traces_that_were_stored_earlier_are_read_again(own_server):
    """They are stored as the schema before had them: with only the names of tools, and no session."""
    folder = OWN / "traces"
    with own_server, own_server.api(own_server.first_key) as api:
        key = api.key
        for name in ("openai-agents-session", "chat-only", "claude-agent-subagent", "adk-parallel"):
            for file in sorted((folder / name).glob("*.traces.pb")):
                api.post(
                    "/v1/traces",
                    content=file.read_bytes(),
                    headers={"Content-Type": "application/x-protobuf"},
                )
        fresh = [api.trace(one["trace_id"]) for one in ok(api.get("/api/v1/traces"))["results"]]

    async def forget(db):
        async with db.write() as tx:
            unknown = "session_id = NULL, model = NULL, agent = 'Old'"
            await tx.execute(text(f"UPDATE span SET {unknown}, calls = NULL, over_mcp = NULL, role = 'tool'"))
            await tx.execute(text(f"UPDATE trace SET {unknown}, facets = NULL, tool_calls = '[]'"))

    own_server.on_database(forget)
    with own_server, own_server.api(key) as api:
        assert len(fresh) == 10 and [api.trace(one["trace_id"]) for one in fresh] == fresh
        assert ok(api.get("/api/v1/traces?failed_tool=issue_refund"))["count"] == 1


def test_a_trace_of_the_first_release_gains_its_session_model_and_calls(tmp_path):
    server = Server(tmp_path)
    server.file.parent.mkdir()
    sent = {"session.id": "s", "gen_ai.request.model": "tiny", "gen_ai.tool.call.arguments": '{"id": 1}'}
    with closing(sqlite3.connect(server.file)) as db, db:
        db.executescript((FOLDER / "0001.sql").read_text())
        db.execute("UPDATE span SET attributes = json_patch(attributes, ?)", [json.dumps(sent)])
    with server, server.api(KEY) as api:
        trace = api.trace(otlp.trace_id(1))
    assert (trace["session_id"], trace["model"], trace["tool_calls"][0]["arguments"]) == (
        "s",
        "tiny",
        {"id": 1},
    )


def test_what_the_first_release_stored_only_teaches_the_usual_rate(tmp_path):
    server = Server(tmp_path, "--no-worker")
    server.file.parent.mkdir()
    with closing(sqlite3.connect(server.file)) as db, db:
        db.executescript((FOLDER / "0001.sql").read_text())
        db.row_factory = sqlite3.Row
        score = dict(db.execute("SELECT * FROM score WHERE run_pk IS NULL AND passed = 0").fetchone())
        db.execute("DELETE FROM score WHERE run_pk IS NULL")
        for n, passed in enumerate(STEADY + FALLEN):
            row = score | {"id": None, "trace_id": f"{n:032x}", "created_at": otlp.NOW + n, "passed": passed}
            db.execute(f"INSERT INTO score VALUES ({', '.join('?' * len(row))})", list(row.values()))
        [name] = db.execute("SELECT name FROM tenant ORDER BY id DESC").fetchone()
    with server, server.api(KEY) as api:
        [day] = next(e for e in ok(api.get(f"{EVALS}/evaluators"))["items"] if e["name"] == "correct")[
            "production"
        ]
        assert (day["passes"], day["failures"]) == (213, 52)
        live = Live(Tenant(server, name, is_new=False), api)
        assert live.alerts() == [] and live.health(days=366)["evaluators"][0]["unwatched"] is None
        live.spans()
        live.spans()
        live.verdicts(FALLEN * 2)
        assert [alert["before_count"] for alert in live.alerts()] == [265]


def test_a_member_whom_the_first_release_removed_comes_back_with_nothing(tmp_path):
    server = Server(tmp_path)
    server.file.parent.mkdir()
    with closing(sqlite3.connect(server.file)) as db, db:
        db.executescript((FOLDER / "0001.sql").read_text())
        db.executescript("DELETE FROM membership; UPDATE app_user SET is_instance_admin = 0")
    assert server.manage("key", "list").returncode == 0
    rows = row_counts(server.file)
    assert [rows[name] for name in ("app_user", "browser_session", "oauth_grant", "oauth_token")] == [
        1,
        0,
        0,
        0,
    ]
    with closing(sqlite3.connect(server.file)) as db:
        assert db.execute("SELECT password_hash FROM app_user").fetchall() == [("",)]
