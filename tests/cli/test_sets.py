import json
import subprocess
import sys

import pytest

from tests.support import otlp
from tests.support.api import cases, jsonl, ok
from tests.support.command import as_process

YAML = "name: core\nagent: bot\ndescription: Refunds\ncases:\n  - id: a\n    input: Hello\n    tags: [x]\n"


def test_the_life_of_a_set(cli, api, tmp_path):
    (tmp_path / "set.yaml").write_text(YAML)
    (tmp_path / "more.csv").write_text("Case ID;Frage\na;Again\nb;New\n")
    (tmp_path / "whole.json").write_text(json.dumps({"agent": "bot", "cases": cases("b", "c")}))

    assert "Would create core with 1 case" in cli("admin eval-sets create --file set.yaml --dry-run").stderr
    cli("admin eval-sets create --file set.yaml")
    assert api.pull()["cases"][0]["source"] == {"kind": "hand_written"}
    assert "already exists" in cli("admin eval-sets create --file set.yaml --dry-run", code=3).stderr

    append = "admin eval-sets append core --file more.csv --map input=Frage"
    assert "Would add 1 case; 1 already present." in cli(append, "--dry-run").stdout
    assert (
        cli(append).stdout == "Added 1 case; 1 already present. The file has other content for 1 of those.\n"
    )
    header, row = cli("eval-sets list").stdout.splitlines()
    assert header.split() == ["NAME", "AGENT", "CASES", "UPDATED", "DESCRIPTION"]
    assert "2 (hand_written 2)" in row
    assert json.loads(cli("eval-sets get core --json").stdout) == api.pull()

    replace = "admin eval-sets replace core --file whole.json"
    changes = json.loads(cli(replace, "--dry-run", "--json").stdout)
    assert changes == {"added": ["c"], "removed": ["a"], "changed": ["b"]}
    cli(replace)
    assert api.ids() == ["b", "c"]
    assert [line.split()[0] for line in cli("eval-sets history core").stdout.splitlines()[1:]] == list("321")
    diff = [line.split()[:2] for line in cli("eval-sets diff core --from 1").stdout.splitlines()]
    assert ["added", "c"] in diff and ["removed", "a"] in diff
    cli("admin eval-sets restore core 1")
    cli("admin eval-sets delete core --dry-run")
    assert api.ids() == ["a"]
    cli("admin eval-sets delete core")
    assert "no eval set" in cli("eval-sets get core", code=3).stderr


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_an_export_pipes_into_a_new_set(cli, api, kind):
    api.create([{"id": "a/b", "input": {"n": 9007199254740993}, "reference": "退款 😀", "tags": ["a,b"]}])
    exported = cli("eval-sets export core --format", kind, how=as_process).stdout
    cli("admin eval-sets create copy --agent bot --file -", input=exported, how=as_process)
    assert api.pull("copy")["cases"] == api.pull()["cases"]


def test_replacing_from_a_table_keeps_the_sets_fields(cli, api):
    api.create(cases("a"), description="Kept")
    cli("admin eval-sets replace core --file -", input="id,question\nz,Hi\n")
    assert (api.ids(), api.pull()["description"], api.pull()["agent"]) == (["z"], "Kept", "support-triage")


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (YAML.replace("core", "other"), "names the set 'other'"),
        ("agent: bot\ncases: oops\n", "cases: should be a valid list"),
        ('{"id": "x", "input": "ok"}\n{broken\n{"id": "y"}\n', "line 3, input: is required"),
    ],
)
def test_a_bad_file_is_wrong_input_and_changes_nothing(cli, api, content, says):
    api.create(cases("a"))
    done = cli("admin eval-sets replace core --file -", input=content, code=2)
    assert (done.stdout, says in done.stderr, api.ids()) == ("", True, ["a"])


def test_traces_become_cases(cli, api):
    cli("admin eval-sets create core --agent support-triage")
    api.spans(otlp.agent(1, values={"env": "prod"}), otlp.tool(1, 2, "find"), otlp.agent(2), otlp.agent(3))
    api.logs(otlp.score(1, 0), otlp.score(2, 0), otlp.score(3, 1))
    flags = (
        "--range 24h --failing-evaluator correct --sample 5 --expected-tools --reference-from-answer --tag t"
    )
    line = f"admin eval-sets add-traces core {flags} --agent support-triage --operation invoke_agent"
    assert "2 traces match. Would add 2 cases" in cli(line, "--dry-run").stdout
    cli(line, "--filter", '{"field": "env", "op": "eq", "value": "prod"}')
    [case] = api.pull()["cases"]
    assert (case["expected_tools"], case["reference"], case["tags"]) == (["find"], "Hi", ["t"])
    cli(line, "--filter", "{", code=2)


def test_users_text_cannot_steer_the_terminal(cli, api):
    api.create([{"id": "\x1b[2J", "input": "\x9b1m\u202e"}], description="\x1b]0;title\x07")
    for line in ("eval-sets list", "eval-sets get core", "eval-sets get core --json", "eval-sets diff core"):
        assert cli(line).stdout.replace("\n", "").isprintable()


def test_where_the_connection_comes_from(cli, tenant, api):
    api.create()
    url, key, empty = tenant.server.url, api.key, tenant.dataset("empty")
    assert "core" in cli("eval-sets list", env={"SIGNALDB_URL": url, "SIGNALDB_API_KEY": key}).stdout
    assert (
        "core" in cli(f"--url {url}/ eval-sets --api-key {key} list --tenant-id {tenant.name}", env={}).stdout
    )
    assert "core" not in cli(f"eval-sets list --dataset-id {empty}").stdout
    assert "EVALSHELF_API_KEY" in cli(f"eval-sets list --url {url}", env={}, code=3).stderr
    assert "http://" in cli("eval-sets list --url localhost:4318", code=2).stderr
    assert (
        "evals:write"
        in cli(
            "admin eval-sets append core --file -",
            input=jsonl(cases("a")),
            env=tenant.env("evals:read"),
            code=3,
        ).stderr
    )


def test_help_loads_no_library_and_commands_no_server(cli):
    def loaded(*arguments):
        code = "import sys, evalshelf.cli.main as m; m.main(standalone_mode=False); print(*sys.modules)"
        command = [sys.executable, "-c", code, *arguments]
        return set(subprocess.check_output(command, env=cli.env, text=True).split())

    assert not loaded("--help") & {"pydantic", "httpx2"}
    assert not loaded("eval-sets", "list") & {"litestar", "sqlalchemy", "evalshelf.services"}


def test_the_shell_completes_commands():
    assert "_EVALSHELF_COMPLETE" in as_process("completion", "zsh").stdout
    asking = {"_EVALSHELF_COMPLETE": "bash_complete", "COMP_WORDS": "evalshelf evals up", "COMP_CWORD": "2"}
    assert as_process(env=asking).stdout == "plain,upload\n"


def test_appended_cases_that_name_no_source_are_hand_written(cli, api, tmp_path):
    api.create()
    (tmp_path / "a.jsonl").write_text(jsonl([*cases("a"), *cases("b", source={"kind": "upload"})]))
    (tmp_path / "c.json").write_text(json.dumps({"cases": cases("c")}))
    (tmp_path / "d.csv").write_text("id,input\nd,Q\n")
    for name in ("a.jsonl", "c.json", "d.csv"):
        cli(f"admin eval-sets append core --file {name}")
    ok(api.upload("id,input\nd,Q\ne,R\n"))
    kinds = [case["source"]["kind"] for case in api.pull()["cases"]]
    assert kinds == ["hand_written", "upload", "hand_written", "hand_written", "upload"]
