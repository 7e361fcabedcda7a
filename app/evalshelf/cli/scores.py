"""`evalshelf evals scores` and `score-configs`."""

from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from evalshelf.cli.remote import RemoteGroup, json_option, limit_option, several
from evalshelf.cli.terminal import say, show_json, table
from evalshelf.rules.common.wording import brief, number, plural

if TYPE_CHECKING:
    from evalshelf import Client
    from evalshelf.contracts.judges import RubricTest
    from evalshelf.contracts.review import Agreement

scores = RemoteGroup("scores", help="Scores, and those that people give.")
score_configs = RemoteGroup("score-configs", help="The scales of evaluators.")
_TYPES = click.Choice(["NUMERIC", "BOOLEAN", "CATEGORICAL"], case_sensitive=False)
_subject = several(click.option("--run-id"), click.option("--case-id"), click.option("--trace-id"))


def _categories(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> list[Any] | None:
    return [
        {"value": value, "label": label} for label, _, value in (p.rpartition("=") for p in pairs)
    ] or None


_scale = several(
    click.option("--description"),
    click.option("--min", "min_value", type=float),
    click.option("--max", "max_value", type=float),
    click.option("--pass-threshold", type=float),
    click.option("--higher-is-better/--lower-is-better", default=None),
    click.option("--category", "categories", multiple=True, metavar="LABEL=VALUE", callback=_categories),
    json_option,
)


def show_agreement_table(agreed: "Agreement | RubricTest") -> None:
    cells = [
        ("person: pass", agreed.both_pass, agreed.only_human_pass),
        ("person: fail", agreed.only_judge_pass, agreed.both_fail),
    ]
    table(("", "judge: pass", "judge: fail"), cells)


@scores.command("list")
@_subject
@click.option("--name")
@click.option("--source", type=click.Choice(["harness", "judge", "human"]))
@click.option("--user-email")
@click.option("--judge-version", type=int)
@limit_option
@json_option
def list_scores(client: "Client", limit: int, as_json: bool, **wanted: Any) -> None:
    """List scores, newest first."""
    found = list(islice(client.iter_scores(**wanted), limit))
    if as_json:
        return show_json({"results": found})
    table(
        ("ID", "NAME", "VALUE", "LABEL", "SOURCE", "BY", "ON", "COMMENT"),
        [
            (
                *(score.id, score.name, number(score.value), brief(score.label)),
                score.source + (f" v{score.judge_version}" if score.judge_version else ""),
                brief(score.user_email or score.username),
                f"{score.run_id} {score.case_id} #{score.trial}" if score.run_id else brief(score.trace_id),
                brief(score.error or score.explanation),
            )
            for score in found
        ],
    )


# Unknown options pass, so that -1 can be a value.
@scores.command(context_settings={"ignore_unknown_options": True})
@click.argument("name")
@click.argument("value", type=float)
@_subject
@click.option("--trial", type=int, default=0)
@click.option("--comment")
@click.option("--type", "data_type", type=_TYPES)
@json_option
def add(client: "Client", as_json: bool, **fields: Any) -> None:
    """Give a person's score to a run's case, or to a trace."""
    score = client.create_score(**fields)
    show_json(score) if as_json else say(f"Added the score {score.id}.")


@scores.command()
@click.argument("score_id", metavar="ID", type=int)
def delete(client: "Client", score_id: int) -> None:
    """Delete a score."""
    client.delete_score(score_id)
    say("Deleted the score.")


@scores.command()
@click.argument("run_id", metavar="RUN")
@json_option
def agreement(client: "Client", run_id: str, as_json: bool) -> None:
    """Show how far people and judges agree on a run."""
    found = client.list_agreement(run_id)
    if as_json:
        return show_json(found)
    if not found.items:
        say("No trial has both a person's and a judge's verdict under one name.")
    for agreed in found.items:
        say(f"{agreed.name}: Cohen's kappa {number(agreed.kappa)} over {plural(agreed.trials, 'trial')}")
        show_agreement_table(agreed)
        for pair in agreed.disagreements:
            say(f"{pair.case_id} #{pair.trial}: the person says {'pass' if pair.human.passed else 'fail'}")


@score_configs.command("list")
@json_option
def list_configs(client: "Client", as_json: bool) -> None:
    """List the score configs."""
    found = list(client.iter_score_configs())
    if as_json:
        return show_json({"results": found})
    table(
        ("ID", "NAME", "TYPE", "MIN", "THRESHOLD", "MAX", "BETTER", "CATEGORIES"),
        [
            (
                *(
                    config.id,
                    config.name,
                    config.data_type,
                    *map(number, (config.min_value, config.pass_threshold, config.max_value)),
                ),
                "higher" if config.higher_is_better else "lower",
                brief(
                    ", ".join(f"{category.label}={category.value:g}" for category in config.categories or [])
                ),
            )
            for config in found
        ],
    )


@score_configs.command()
@click.argument("name")
@click.option("--type", "data_type", type=_TYPES, default="NUMERIC", show_default=True)
@_scale
def create(client: "Client", as_json: bool, **fields: Any) -> None:
    """Give the evaluator of this name a scale."""
    config = client.create_score_config(
        **{name: value for name, value in fields.items() if value is not None}
    )
    show_json(config) if as_json else say(f"Created the score config {config.id}.")


@score_configs.command()
@click.argument("config_id", metavar="ID", type=int)
@_scale
def change(client: "Client", as_json: bool, **fields: Any) -> None:
    """Change a scale, and recompute the verdicts that it decides."""
    config = client.change_score_config(
        **{name: value for name, value in fields.items() if value is not None}
    )
    show_json(config) if as_json else say(f"Changed the score config {config.id}.")
