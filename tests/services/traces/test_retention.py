import pytest

from tests.support import chats, otlp
from tests.support.api import cases, ok
from tests.support.waiting import until

DAY = 86_400


def kept(api):
    return sorted(int(trace["trace_id"][:16], 16) for trace in ok(api.get("/api/v1/traces"))["results"])


@pytest.mark.both_databases
def test_old_traces_go_unless_something_points_to_them(own_server):
    with own_server, own_server.api() as api:
        api.spans(*(otlp.agent(n, age=40 * DAY) for n in range(1, 451)), otlp.agent(500, age=20 * DAY))
        api.logs(otlp.score(9, 0.0))
        api.create(cases("a"))
        ok(api.from_traces(trace_ids=[otlp.trace_id(1), otlp.trace_id(2)]))
        # Now only an earlier revision points to this trace.
        ok(api.delete("/api/v1/eval-sets/core/case", params={"id": api.ids()[-1]}), 204)
        api.record("r", [{"case_id": "a", "name": "ok", "score": 1, "trace_id": otlp.trace_id(3)}])
        ok(api.score(trace_id=otlp.trace_id(4)), 201)

        said = own_server.manage("prune", "--older-than", "30d", "--dry-run").stderr
        assert "Would remove 446 traces; 4 old" in said and ok(api.get("/api/v1/traces"))["count"] == 451
        assert "Removed 446 traces" in own_server.manage("prune", "--older-than", "30d").stderr
        assert kept(api) == [1, 2, 3, 4, 500]
        api.spans(otlp.agent(9))
        assert api.trace(otlp.trace_id(9))["scores"] == []

    own_server.env["EVALSHELF_TRACE_RETENTION"] = "10d"
    with own_server, own_server.api() as api:
        until(lambda: kept(api) == [1, 2, 3, 4, 9])


def test_an_age_needs_a_unit(server):
    refusal = server.manage("prune", "--older-than", "30")
    assert refusal.returncode == 2 and "--older-than" in refusal.stderr


@pytest.mark.both_databases
def test_what_came_for_spans_that_never_did_goes_too_and_shared_messages_stay(own_server):
    old, messages, secret = 40 * DAY, chats.said(3, words=400), chats.said(1, seed=2)

    def holding(text):
        return own_server.rows(f"SELECT count(*) FROM passage WHERE text LIKE '%{text[:60]}%'")[0][0]

    with own_server, own_server.api() as api:
        for _ in range(2):
            api.spans(chats.call(1, 2, messages, age=old))
        api.spans(chats.call(2, 0, messages))
        api.logs(chats.record(3, 0, secret, old), chats.record(4, 0, messages))
        unplaced = otlp.score(1, 0.0, values={"gen_ai.response.id": "r"}, age=old) | {
            "traceId": "",
            "spanId": "",
        }
        api.logs(otlp.score(3, 0.0, age=old), otlp.score(4, 0.0), otlp.score(2, 0.0, age=old), unplaced)
        api.logs(otlp.score(5, 1.0, values=otlp.in_run("r", "a"), age=old))
        api.spans(otlp.agent(6))
        ok(api.score(trace_id=otlp.trace_id(6)), 201)
        assert [holding(text) for _, text in (messages[0], messages[4], secret[0])] == [1, 1, 1]

        for flags, verb in ((["--dry-run"], "Would remove"), ([], "Removed")):
            said = own_server.manage("prune", "--older-than", "30d", *flags).stderr
            assert f"{verb} 1 trace;" in said and "messages of 1 trace, and 2 production scores" in said
        assert [holding(text) for _, text in (messages[0], messages[4], secret[0])] == [1, 0, 0]
        assert api.trace(otlp.trace_id(2))["spans"][0]["messages"][0]["text"] == messages[0][1]
        left = ok(api.get("/api/v1/evals/scores"))["results"]
        assert sorted(int(score["trace_id"][:16], 16) for score in left) == [2, 4, 5, 6]
        assert own_server.rows("SELECT sum(results) FROM score_day") == [(3,)]

        own_server.manage("prune", "--older-than", "1s")
        for table in ("passage", "passage_use", "span_content"):
            assert own_server.rows(f"SELECT count(*) FROM {table}") == [(0,)]
        assert [score["source"] for score in ok(api.get("/api/v1/evals/scores"))["results"]] == [
            "human",
            "harness",
        ]
