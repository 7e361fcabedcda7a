"""`evalshelf admin eval-sets`: changing sets."""

from collections.abc import Callable
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any

import click

from evalshelf.cli.files import reading_options, take_reading
from evalshelf.cli.remote import RemoteGroup, content_of, dry_run_option, json_option, json_values, several
from evalshelf.cli.sets import show_cases
from evalshelf.cli.terminal import WrongInput, say, show_json, tell
from evalshelf.rules.common.wording import plural

if TYPE_CHECKING:
    from evalshelf import Client
    from evalshelf.contracts.sets import NewSet

_PREVIEW = 20
admin = RemoteGroup("admin", help="Change eval sets.")
sets = RemoteGroup("eval-sets", help="Create, fill and delete sets. The key needs evals:write.")
admin.add_command(sets)


def _file(required: bool = True) -> Callable[[Any], Any]:
    formats = "JSONL, JSON, YAML, CSV, TSV or xlsx; - is stdin."
    return click.option("--file", required=required, type=click.File("rb"), help=formats)


_from_file = several(
    reading_options("Take a case's field from this column, or dotted path. Repeatable."),
    dry_run_option,
    json_option,
)
_set_fields = several(
    click.option("--agent", help="In place of the file's."),
    click.option("--description", help="In place of the file's."),
)


def _read(file: IO[bytes], reading: dict[str, Any]) -> dict[str, Any]:
    from evalshelf.contracts.cases import UploadOptions
    from evalshelf.contracts.validation import parse
    from evalshelf.formats.files.set_files import read_set_file

    name, content = content_of(file)
    options = parse(UploadOptions, reading)
    fields, found = read_set_file(content, name, options.mapping, options)
    cases = found.checked()
    _tell_reading({str(field): column for field, column in found.mapping.items()}, found.warnings)
    return fields | {"cases": cases}


def _tell_reading(mapping: dict[str, str], warnings: list[str]) -> None:
    tell(
        *(f"Reading {field} from {column}." for field, column in mapping.items() if field != column),
        *warnings,
    )


def _whole(*layers: dict[str, Any]) -> "NewSet":
    from evalshelf.contracts.sets import NewSet
    from evalshelf.contracts.validation import parse

    return parse(
        NewSet, {name: value for layer in layers for name, value in layer.items() if value is not None}
    )


@sets.command()
@click.argument("name", required=False)
@click.option("--name", "named", hidden=True)
@_set_fields
@_file(required=False)
@_from_file
def create(
    client: "Client",
    file: IO[bytes] | None,
    dry_run: bool,
    as_json: bool,
    named: str | None,
    **fields: str | None,
) -> None:
    """Create a set from a set file, or with NAME and --agent from any file of cases, or empty."""
    from evalshelf.contracts.errors import Conflict, NotFound

    reading = take_reading(fields)
    new = _whole(_read(file, reading) if file else {}, {"name": named}, fields)
    if not dry_run:
        made = client.create_eval_set(**dict(new))
        return (
            show_json(made)
            if as_json
            else say(f"Created {made.name} with {plural(made.case_count, 'case')}.")
        )
    with suppress(NotFound):
        client.list_revisions(new.name, limit=1)
        raise Conflict(f"An eval set named {new.name!r} already exists.")
    show_json(new) if as_json else show_cases(new.cases[:_PREVIEW])
    tell(f"Would create {new.name} with {plural(len(new.cases), 'case')}.")


@sets.command()
@click.argument("name")
@_set_fields
@_file()
@_from_file
def replace(
    client: "Client",
    name: str,
    file: IO[bytes],
    dry_run: bool,
    as_json: bool,
    **fields: str | None,
) -> None:
    """Replace a set's cases, and with a set file its agent and description too."""
    read = _read(file, take_reading(fields))
    if read.get("name") not in (None, name):
        raise WrongInput(f"The file names the set {read['name']!r}, not {name!r}.")
    old = client.get_eval_set(name) if dry_run or not (read.get("agent") or fields["agent"]) else None
    kept = {"agent": old.agent, "description": old.description} if old and "agent" not in read else {}
    new = _whole({"name": name}, kept, read, fields)
    if not (dry_run and old):
        made = client.replace_eval_set(**dict(new), if_match=old.etag if old else None)
        message = f"Replaced {name}: {plural(made.case_count, 'case')}, revision {made.revision}."
        return show_json(made) if as_json else say(message)
    from evalshelf.rules.sets.revisions import succeeding

    held = {case.id: case for case in old.cases}
    stored = [succeeding(held[case.id], case) if case.id in held else case for case in new.cases]
    before, after = ({case.id: case.model_dump() for case in side} for side in (old.cases, stored))
    changes = {
        "added": [case_id for case_id in after if case_id not in before],
        "removed": [case_id for case_id in before if case_id not in after],
        "changed": [case_id for case_id, case in after.items() if before.get(case_id, case) != case],
    }
    counts = ", ".join(f"{len(ids):,} {change}" for change, ids in changes.items())
    show_json(changes) if as_json else say(f"Would replace {name}: {counts}.")


@sets.command()
@click.argument("name")
@_file()
@click.option(
    "--on-conflict",
    type=click.Choice(["skip", "replace", "add"]),
    help="For a case whose id the set holds with other content. add gives it a new id. [default: skip]",
)
@_from_file
def append(client: "Client", name: str, file: IO[bytes], as_json: bool, **options: Any) -> None:
    """Add a file's cases to a set."""
    counts = client.upload_eval_cases(name, content_of(file), source="hand_written", **options)
    _tell_reading(counts.mapping, counts.warnings)
    if as_json:
        return show_json(counts)
    if options["dry_run"]:
        show_cases(counts.preview)
    say(counts.summary(options["dry_run"]))


@sets.command("add-traces")
@click.argument("name")
@click.option("--range", "window", help="How far back to look, such as 24h. [default: 7d]")
@click.option("--agent", help="Default: the set's.")
@click.option("--operation", help="The agent span's operation. [default: invoke_agent]")
@click.option("--failing-evaluator", help="Only traces that this evaluator failed.")
@click.option("--sample", type=int, help="How many cases to add. [default: 50]")
@click.option("--expected-tools", is_flag=True, help="Expect the tools that were called.")
@click.option("--expected-arguments", is_flag=True, help="Expect those tools, and their arguments.")
@click.option("--history", is_flag=True, help="Keep a conversation's earlier turns in the input.")
@click.option("--reference-from-answer", is_flag=True, help="Take the agent's answer as the reference.")
@click.option("--tag", "tags", multiple=True, help="Put on every new case. Repeatable.")
@click.option(
    "--filter", "filters", multiple=True, callback=json_values, help="A predicate as JSON. Repeatable."
)
@click.option("--trace-id", "trace_ids", multiple=True, help="Take this trace. Repeatable.")
@click.option("--skip-duplicate-inputs", is_flag=True)
@click.option("--skip-replays", is_flag=True, help="Leave out traces that are no real use, such as trials.")
@click.option("--redact", is_flag=True, help="Replace emails, phone and card numbers and API keys.")
@dry_run_option
@json_option
def add_traces(
    client: "Client", name: str, window: str | None, trace_ids: tuple[str, ...], as_json: bool, **wanted: Any
) -> None:
    """Add one case for each matching trace."""
    since = {"from": f"now-{window.strip().lower().removeprefix('now-')}"} if window else None
    counts = client.append_eval_cases_from_traces(name, range=since, trace_ids=trace_ids or None, **wanted)
    tell(*counts.warnings)
    if as_json:
        return show_json(counts)
    if counts.preview:
        show_cases(counts.preview)
    matches = plural(counts.matches, "trace matches", "traces match")
    say(f"{matches}. {_added(counts.added, counts.already_present, wanted['dry_run'])}")


@sets.command()
@click.argument("name")
@click.argument("revision", type=int)
def restore(client: "Client", name: str, revision: int) -> None:
    """Make a new revision that equals an earlier one."""
    restored = client.restore_revision(name, revision)
    say(f"Restored revision {revision} of {name} as revision {restored.revision}.")


@sets.command()
@click.argument("name")
@dry_run_option
def delete(client: "Client", name: str, dry_run: bool) -> None:
    """Delete a set. Its runs stay readable."""
    if dry_run:
        [newest] = client.list_revisions(name, limit=1).results
        return say(f"Would delete {name}, with {plural(newest.case_count, 'case')}.")
    client.delete_eval_set(name)
    say(f"Deleted {name}.")


def _added(added: int, present: int, dry_run: bool) -> str:
    return f"{'Would add' if dry_run else 'Added'} {plural(added, 'case')}; {present:,} already present."
