import sqlite3
from contextlib import closing

import pytest

from evalshelf.store.tables import metadata
from tests.support.api import SETS, cases, ok, refused
from tests.support.server import Server


@pytest.mark.both_databases
def test_a_tenant_dataset_and_key_work_while_the_server_runs(server, tenant):
    name = f"{tenant.name}-2"
    assert server.manage("tenant", "create", name).returncode == 0
    server.manage("dataset", "create", "staging", "--tenant", name)
    made = server.manage("key", "create", "--tenant", name, "--scope", "evals:read", "--dataset", "staging")
    [key] = made.stdout.splitlines()
    reader = tenant.client(key)
    ok(reader.get(SETS))
    refused(reader.post(SETS), 403)
    listed = server.manage("key", "list", "--tenant", name).stdout
    assert key[:11] in listed and key not in listed and "staging" in listed
    server.manage("key", "revoke", key[:11], "--tenant", name)
    refused(reader.get(SETS), 401)


def test_a_new_password_ends_the_persons_sessions(server, tenant):
    email, browser = f"{tenant.name}@example.com", tenant.client()
    server.manage(
        "user",
        "create",
        email,
        "--tenant",
        tenant.name,
        "--role",
        "viewer",
        "--password-stdin",
        input="first one\n",
    )
    browser.post("/login", data={"email": email, "password": "first one"})
    ok(browser.get(SETS))
    server.manage("user", "reset-password", email, "--password-stdin", input="second one\n")
    refused(browser.get(SETS), 401)
    assert browser.post("/login", data={"email": email, "password": "second one"}).status_code == 303


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("tenant create Bad", 2, "lowercase"),
        ("key create --tenant nobody", 3, "no tenant named"),
        ("dataset delete default --yes", 3, "default"),
    ],
)
def test_a_mistake_is_one_line(server, command, code, message):
    result = server.manage(*command.split())
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (code, "", 1)
    assert message in result.stderr


def test_deleting_a_dataset_deletes_all_it_holds(tmp_path):
    with Server(tmp_path, "--demo") as server:
        assert server.manage("dataset", "delete", "demo", "--yes").returncode == 0
    with closing(sqlite3.connect(server.file)) as db:
        left = {name for name in metadata.tables if db.execute(f"SELECT 1 FROM {name}").fetchone()}
    assert left == {"tenant", "dataset", "api_key", "setup_link"}


@pytest.mark.both_databases
def test_a_backup_serves_the_same_data_and_overwrites_nothing(tmp_path, server, api):
    created, copy = api.create(cases("a")), Server(tmp_path)
    copy.file.parent.mkdir()
    assert server.manage("backup", copy.file).returncode == 0
    assert server.manage("backup", copy.file).returncode != 0
    with copy, copy.api(api.key) as restored:
        assert restored.pull() == created


@pytest.mark.both_databases
def test_an_unconfirmed_delete_deletes_nothing(server, tenant):
    delete = "dataset", "delete", tenant.dataset("kept"), "--tenant", tenant.name
    assert [server.manage(*delete, input=answer).returncode for answer in ("", "n\n", "y\n")] == [2, 2, 0]
