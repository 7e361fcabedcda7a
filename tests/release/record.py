"""Records what this release promises: `python -m tests.release.record`, as the last step before one."""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from evalshelf.services.common.callers import hashed
from tests.release import surface
from tests.release.stored import FOLDER, KEY, answers
from tests.support import showcase
from tests.support.server import Server
from tests.support.tenant import Tenant


def write(path, value):
    """An entry a line, so that a later record's diff can be read."""
    lines = (f"{json.dumps(key)}: {json.dumps(inner, ensure_ascii=False)}" for key, inner in value.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server:
    tenant = Tenant(server, "shop")
    showcase.fill(tenant, api := tenant.api())
    api.post("/login", data={"email": "nobody@example.com", "password": "wrong"})
    document = api.get("/openapi.json").json()
    paths = document.pop("paths")
    write(FOLDER / "openapi.json", document | {"paths": paths})
    write(FOLDER / "programs.json", surface.of_programs())
    with closing(sqlite3.connect(server.file)) as db:
        [schema] = db.execute("SELECT version_num FROM alembic_version").fetchone()
        dump = "\n".join(db.iterdump()).replace(hashed(api.key), hashed(KEY))
    if not (FOLDER / f"{schema}.sql").exists():
        (FOLDER / f"{schema}.sql").write_text(dump + "\n")
        write(FOLDER / f"{schema}.json", answers(api))
