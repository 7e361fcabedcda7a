"""32 writers at once."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import otlp
from tests.support.api import SETS, cases, ok, scores

WRITERS = 32


def at_once(write):
    with ThreadPoolExecutor(WRITERS) as pool:
        return list(pool.map(write, range(WRITERS)))


@pytest.mark.both_databases
def test_no_writer_gets_an_error_and_no_write_is_lost(api):
    api.create()

    def write(n):
        ok(api.post(f"{SETS}/core/cases", json={"cases": cases(f"c{n}")}))
        api.edit(f"c{n}", reference="edited")
        api.create(cases("a"), name=f"own-{n}")
        api.record("shared", scores(**{f"c{n}": 1}))
        api.spans(otlp.tool(1, n + 2, "look"), otlp.agent(n + 2))
        api.logs(otlp.score(n + 2, 1.0, values=otlp.in_run("traced", f"c{n}")))

    at_once(write)
    found = api.pull()
    assert (found["revision"], [c["reference"] for c in found["cases"]]) == (65, ["edited"] * WRITERS)
    assert [api.run(name)["cases"] for name in ("shared", "traced")] == [WRITERS, WRITERS]
    assert api.trace(otlp.trace_id(1))["span_count"] == WRITERS


@pytest.mark.both_databases
def test_they_cannot_pass_the_case_limit(api):
    api.create(cases(*map(str, range(9_990))))
    statuses = at_once(lambda n: api.post(f"{SETS}/core/cases", json={"cases": cases(f"c{n}")}).status_code)
    assert Counter(statuses) == {200: 10, 422: 22}
    assert len(api.ids()) == 10_000


@pytest.mark.both_databases
def test_one_of_them_gets_a_name_or_a_revision(api):
    statuses = at_once(lambda _: api.post(SETS, json={"name": "core", "agent": "a"}).status_code)
    assert Counter(statuses) == {201: 1, 409: 31}
    match = {"If-Match": api.get(f"{SETS}/core").headers["ETag"]}
    statuses = at_once(lambda n: api.put(f"{SETS}/core", json={"agent": f"a{n}"}, headers=match).status_code)
    assert Counter(statuses) == {200: 1, 412: 31}
