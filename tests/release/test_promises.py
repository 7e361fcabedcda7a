"""Programs written against a release keep working, and its data opens whole."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.release import surface
from tests.release.stored import FOLDER, KEY, answers
from tests.support.api import cases, ok, scores
from tests.support.server import Server
from tests.support.tenant import PASSWORD


def recorded(name):
    return json.loads((FOLDER / name).read_text())


def test_no_route_or_field_goes_away_and_none_becomes_required(api):
    offered, demanded = surface.of_api(recorded("openapi.json"))
    offered_now, demanded_now = surface.of_api(ok(api.get("/openapi.json")))
    assert offered - offered_now == set()
    assert {line for line in demanded_now - demanded if is_news_for(offered, line)} == set()


def is_news_for(offered, demand):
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


def as_far_as(then, now):
    """`now`, without the fields that came since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: as_far_as(then[key], now[key]) for key in then.keys() & now.keys()}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


def row_counts(file):
    with closing(sqlite3.connect(file)) as db:
        names = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        names.remove("sqlite_sequence")
        return {name: db.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for name in names}


@pytest.mark.parametrize("dump", sorted(FOLDER.glob("*.sql")), ids=lambda dump: dump.stem)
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

    then = recorded(f"{dump.stem}.json")
    for server in (old, own_server):
        with server, server.api(KEY) as api:
            assert as_far_as(then, answers(api, then)) == then
            api.create(cases("c1"), name="new")
            api.record("new", scores(c1=1))
            with closing(sqlite3.connect(old.file)) as db:
                [email] = db.execute("SELECT email FROM app_user").fetchone()
            assert api.post("/login", data={"email": email, "password": PASSWORD}).status_code == 303
