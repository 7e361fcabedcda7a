"""`evalshelf eval-sets`: reading sets."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from evalshelf.cli.remote import RemoteGroup, json_option, several
from evalshelf.cli.terminal import say, show_file, show_json, table, tell, when
from evalshelf.rules.common.chats import brief_input
from evalshelf.rules.common.wording import brief, plural

if TYPE_CHECKING:
    from evalshelf import Case, Client

eval_sets = RemoteGroup("eval-sets", help="Read eval sets and their history.")
_pull = several(
    click.argument("name"),
    click.option("--revision", type=int, help="The set as it was."),
    click.option("--tag", help="Only cases with this tag."),
)


def show_cases(cases: Sequence["Case"]) -> None:
    table(
        ("ID", "INPUT", "EXPECTED TOOLS", "REFERENCE", "TAGS", "SOURCE"),
        [
            (
                *(
                    case.id,
                    brief_input(case.input),
                    brief(", ".join(case.expected_tools)),
                    brief(case.reference),
                ),
                *(brief(", ".join(case.tags)), case.source.kind),
            )
            for case in cases
        ],
    )


@eval_sets.command("list")
@click.option("--name", help="Part of the name.")
@click.option("--agent")
@json_option
def list_sets(client: "Client", as_json: bool, **wanted: str | None) -> None:
    """List the dataset's sets."""
    found = client.list_eval_sets(**wanted)
    if as_json:
        return show_json(found)
    rows = []
    for listed in found.items:
        sources = ", ".join(f"{kind} {count}" for kind, count in listed.sources if count)
        cases = f"{listed.case_count} ({sources})" if sources else "0"
        rows.append(
            (listed.name, listed.agent, cases, when(listed.updated_at), brief(listed.description, 60))
        )
    table(("NAME", "AGENT", "CASES", "UPDATED", "DESCRIPTION"), rows)
    if not rows:
        tell("Create a set with: evalshelf admin eval-sets create NAME --agent AGENT --file FILE")


@eval_sets.command()
@_pull
@json_option
def get(client: "Client", name: str, as_json: bool, **wanted: Any) -> None:
    """Show a set, then its cases."""
    found = client.get_eval_set(name, **wanted)
    if as_json:
        return show_json(found)
    say(f"{found.name}: {plural(found.case_count, 'case')} for {found.agent}, revision {found.revision}")
    if found.description:
        say(found.description)
    say()
    show_cases(found.cases)


@eval_sets.command()
@_pull
@click.option("--format", type=click.Choice(["jsonl", "csv"]), default="jsonl", show_default=True)
def export(client: "Client", name: str, **wanted: Any) -> None:
    """Write a set's cases to stdout, as a file that imports to the same cases."""
    show_file(client.export_eval_set(name, **wanted))


@eval_sets.command()
@click.argument("name")
@json_option
def history(client: "Client", name: str, as_json: bool) -> None:
    """List a set's revisions, newest first."""
    found = list(client.iter_revisions(name))
    if as_json:
        return show_json({"results": found})
    table(
        ("REVISION", "WHEN", "WHO", "CASES", "CHANGE", "SUMMARY"),
        [
            (
                *(revision.revision, when(revision.created_at), revision.username, revision.case_count),
                *(f"+{revision.added} -{revision.removed} ~{revision.changed}", revision.summary),
            )
            for revision in found
        ],
    )


@eval_sets.command()
@click.argument("name")
@click.option("--from", "start", type=int, help="Default: the revision before --to.")
@click.option("--to", "end", type=int, help="Default: the newest.")
@json_option
def diff(client: "Client", name: str, start: int | None, end: int | None, as_json: bool) -> None:
    """Show what changed between two revisions."""
    found = client.diff_revisions(name, start, end)
    if as_json:
        return show_json(found)
    tell(f"Revision {found.start} to {found.end}" + (", reordered" if found.reordered else ""))
    fields = [("(set)", change) for change in found.set_fields]
    fields += [(case.id, change) for case in found.changed for change in case.fields]
    rows = [
        *(("added", case.id, "input", "-", brief_input(case.input)) for case in found.added),
        *(("removed", case.id, "input", brief_input(case.input), "-") for case in found.removed),
        *(("changed", where, pair.field, brief(pair.before), brief(pair.after)) for where, pair in fields),
    ]
    table(("CHANGE", "CASE", "FIELD", "BEFORE", "AFTER"), rows)
