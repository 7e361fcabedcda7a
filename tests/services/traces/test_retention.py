import pytest

from tests.support import otlp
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
