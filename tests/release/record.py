"""Records what this release promises: `python -m tests.release.record`, as the last step before one."""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from evalshelf.services.common.callers import hashed
from tests.release import filling, surface
from tests.release.stored import FOLDER, KEY, answers, row_counts
from tests.support.provider import Provider
from tests.support.server import Server
from tests.support.tenant import Tenant


def write(path, value):
    """An entry a line, so that a later record's diff can be read."""
    lines = (f"{json.dumps(key)}: {json.dumps(inner, ensure_ascii=False)}" for key, inner in value.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record(server, provider):
    tenant = Tenant(server, "shop")
    filling.fill(tenant, api := tenant.api(), provider)
    document = api.get("/openapi.json").json()
    paths = document.pop("paths")
    write(FOLDER / "openapi.json", document | {"paths": paths})
    write(FOLDER / "programs.json", surface.of_programs())
    if empty := [name for name, count in row_counts(server.file).items() if not count]:
        raise SystemExit(f"tests/release/filling.py leaves these tables empty: {', '.join(empty)}")
    with closing(sqlite3.connect(server.file)) as db:
        [schema] = db.execute("SELECT version_num FROM alembic_version").fetchone()
        dump = "\n".join(db.iterdump()).replace(hashed(api.key), hashed(KEY))
    if not (FOLDER / f"{schema}.sql").exists():
        (FOLDER / f"{schema}.sql").write_text(dump + "\n")
        write(FOLDER / f"{schema}.json", answers(api))


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as home,
        Provider() as provider,
        Server(Path(home), "--no-worker", **provider.settings(oidc_default_tenant="shop")) as server,
    ):
        record(server, provider)
