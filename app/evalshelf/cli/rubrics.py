"""`evalshelf evals rubrics`: saved judges, their versions, and the test against people's scores."""

from typing import IO, TYPE_CHECKING, Any

import click

from evalshelf.cli.following import calling_options, completed, no_wait_option
from evalshelf.cli.remote import RemoteGroup, content_of, json_option, several
from evalshelf.cli.scores import show_agreement_table
from evalshelf.cli.terminal import say, show_json, table, when
from evalshelf.rules.common.wording import brief, number, percent, plural

if TYPE_CHECKING:
    from evalshelf import Client
    from evalshelf.contracts.judges import RubricTest

rubrics = RemoteGroup("rubrics", help="Saved rubrics for judges, their versions and tests.")
judge_options = several(
    click.option("--criteria", help="The rubric."),
    click.option("--criteria-file", type=click.File("rb"), help="A file that holds it."),
    click.option("--starter", metavar="NAME", help="One of `evals rubrics starters`, as the rubric."),
    click.option(
        "--endpoint", "llm_provider", help="An openai endpoint. [default: the saved one, else openai]"
    ),
    click.option("--model", "llm_name", help="[default: the saved one, else gpt-4o-mini]"),
)
judge_version_option = click.option("--judge-version", type=int, help="In place of the saved judge.")


def take_criteria(options: dict[str, Any]) -> None:
    """Leaves the rubric under `criteria`, in whichever way it was given."""
    from evalshelf.formats.files.text import decode
    from evalshelf.rules.scoring import names
    from evalshelf.rules.scoring.starters import STARTERS

    file: IO[bytes] | None = options.pop("criteria_file")
    starter = options.pop("starter")
    if sum(map(bool, (options["criteria"], file, starter))) > 1:
        raise click.UsageError("Give only one of --criteria, --criteria-file and --starter.")
    if file:
        options["criteria"] = decode(content_of(file)[1]).text
    elif starter:
        if (name := names.spelling(starter, STARTERS)) not in STARTERS:
            raise click.UsageError(f"The starters are: {', '.join(STARTERS)}.")
        options["criteria"] = STARTERS[name]


def show_test(result: "RubricTest") -> None:
    low, high = map(percent, result.agreement_interval)
    share = f"{percent(result.agreement)} ({low} to {high}) of {plural(result.count, 'example')}"
    say(f"Version {result.judge_version} agrees with people on {share}.")
    say(f"Cohen's kappa: {_kappa(result)}")
    show_agreement_table(result)
    for text in [*([result.against.summary] if result.against else []), *result.warnings]:
        say(text)
    rows = [
        (
            f"{one.run_id} {one.case_id} #{one.trial}" if one.run_id else one.trace_id,
            *("pass" if one.human_passed else "fail", brief(one.comment, 60)),
            *(number(one.score), brief(one.reasoning, 100)),
        )
        for one in result.disagreements
    ]
    if rows:
        say()
        table(("DISAGREEMENT", "PERSON", "COMMENT", "JUDGE", "REASON"), rows)


def _kappa(result: "RubricTest") -> str:
    if result.kappa_interval is None:
        return "undefined"
    return f"{number(result.kappa)} ({' to '.join(map(number, result.kappa_interval))})"


@rubrics.command("list")
@json_option
def list_rubrics(client: "Client", as_json: bool) -> None:
    """List the saved rubrics."""
    found = client.list_rubrics()
    rows = [
        (r.id, r.name, brief(r.criteria, 80), r.version, brief(r.llm_provider), brief(r.llm_name))
        for r in found.items
    ]
    show_json(found) if as_json else table(("ID", "NAME", "CRITERIA", "VERSION", "ENDPOINT", "MODEL"), rows)


@rubrics.command()
@click.argument("name")
@judge_options
def save(client: "Client", name: str, **options: Any) -> None:
    """Save a rubric, in place of any of that name, which stays as a version. What you leave out is kept."""
    take_criteria(options)
    if (criteria := options.pop("criteria")) is None:
        from evalshelf.rules.scoring.names import spelling

        known = {one.name: one.criteria for one in client.list_rubrics().items}
        criteria = known.get(spelling(name, known))
    if criteria is None:
        raise click.UsageError("A new rubric needs --criteria, --criteria-file or --starter.")
    saved = client.save_rubric(name, criteria, **options)
    say(f"Saved the rubric {saved.name}, as version {saved.version}.")


@rubrics.command()
@click.argument("rubric_id", metavar="ID", type=int)
def delete(client: "Client", rubric_id: int) -> None:
    """Delete a rubric. Its versions and scores stay."""
    client.delete_rubric(rubric_id)
    say("Deleted the rubric.")


@rubrics.command()
@click.argument("name")
@judge_options
@judge_version_option
@calling_options
@no_wait_option
@json_option
def test(client: "Client", name: str, no_wait: bool, as_json: bool, **options: Any) -> None:
    """Run a rubric over what people have scored under this name, and say how far they agree."""
    take_criteria(options)
    job = client.test_rubric(name, **options)
    job = job if no_wait else completed(client, job)
    if as_json:
        return show_json(job)
    show_test(job.result) if job.result else say(str(job.id))


@rubrics.command()
@click.argument("name")
@click.option("--diff", is_flag=True, help="Also show what each changed.")
@json_option
def versions(client: "Client", name: str, diff: bool, as_json: bool) -> None:
    """List a judge's versions, newest first, each with its last test."""
    found = client.list_judge_versions(name)
    if as_json:
        return show_json(found)
    rows = [
        (
            f"{one.version}{' (saved)' if one.saved else ''}",
            *(one.llm_provider, one.llm_name, brief(one.criteria), one.username, when(one.created_at)),
            *(
                (f"{percent(one.test.agreement)} of {one.test.count:,}", _kappa(one.test))
                if one.test
                else "--"
            ),
        )
        for one in found.items
    ]
    table(("VERSION", "ENDPOINT", "MODEL", "CRITERIA", "BY", "WHEN", "AGREEMENT", "KAPPA"), rows)
    for one in found.items if diff else ():
        for line in ["", f"Version {one.version}:", *(one.diff or one.criteria).split("\n")]:
            say(line)


@rubrics.command()
def starters(_: "Client") -> None:
    """Show the rubrics to start from."""
    from evalshelf.rules.scoring.starters import STARTERS

    for name, criteria in STARTERS.items():
        say(f"{name}: {criteria}")
