"""`evalshelf evals definitions`: classification evals."""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from evalshelf.cli.remote import RemoteGroup, json_option, limit_option
from evalshelf.cli.terminal import say, show_json, table, tell
from evalshelf.rules.common.wording import number

if TYPE_CHECKING:
    from evalshelf import Client
    from evalshelf.contracts.classification import DefinitionRun

definitions = RemoteGroup("definitions", help="Classification evals.")
_METRICS = click.Choice(["f1", "precision", "recall", "accuracy"])


def _show(results: Sequence["DefinitionRun"]) -> None:
    table(
        (
            "ID",
            "DEFINITION",
            "RUN",
            "F1",
            "PRECISION",
            "RECALL",
            "ACCURACY",
            "TP",
            "FP",
            "TN",
            "FN",
            "UNREADABLE",
        ),
        [
            (
                *(
                    result.id,
                    result.definition.name,
                    result.run_id,
                    *(number(value) for _, value in result.metrics),
                ),
                *(*dict(result.confusion_matrix).values(), f"{result.error_count} of {result.session_count}"),
            )
            for result in results
        ],
    )


@definitions.command("list")
@click.option("--agent")
@json_option
def list_definitions(client: "Client", agent: str | None, as_json: bool) -> None:
    """List the definitions."""
    found = list(client.iter_definitions(agent=agent))
    rows = [(d.id, d.name, d.agent, d.config.prediction.field, d.config.ground_truth.tag) for d in found]
    show_json({"results": found}) if as_json else table(("ID", "NAME", "AGENT", "FIELD", "TAG"), rows)


@definitions.command()
@click.argument("name")
@click.option("--agent", required=True)
@click.option("--field", required=True, help="The true-or-false field in the agent's JSON answer.")
@click.option("--tag", required=True, help="The tag of the cases for which it should be true.")
@click.option("--primary-metric", type=_METRICS, default="f1")
@json_option
def create(client: "Client", name: str, agent: str, as_json: bool, **given: str) -> None:
    """Define a classification eval, and print its id."""
    config = {
        "prediction": {"field": given["field"]},
        "groundTruth": {"tag": given["tag"]},
        "primaryMetric": given["primary_metric"],
    }
    made = client.create_definition(agent, name, config)
    show_json(made) if as_json else say(str(made.id))


@definitions.command()
@click.argument("eval_id", metavar="ID", type=int)
@click.option("--name")
@click.option("--agent")
@click.option("--field")
@click.option("--tag")
@click.option("--primary-metric", type=_METRICS)
@json_option
def change(
    client: "Client", eval_id: int, name: str | None, agent: str | None, as_json: bool, **given: str | None
) -> None:
    """Edit a definition. Earlier results stay as they were made."""
    config = next((known.config for known in client.iter_definitions() if known.id == eval_id), None)
    config = config and config.edited(**given)
    made = client.change_definition(eval_id, agent=agent, name=name, config=config)
    show_json(made) if as_json else say(f"Changed {made.name}.")


@definitions.command()
@click.argument("eval_id", metavar="ID", type=int)
def delete(client: "Client", eval_id: int) -> None:
    """Delete a definition with its results. The scores that it gave stay."""
    client.delete_definition(eval_id)
    say("Deleted the definition.")


@definitions.command()
@click.argument("eval_id", metavar="ID", type=int)
@click.argument("snapshot", metavar="RUN")
@json_option
def run(client: "Client", eval_id: int, snapshot: str, as_json: bool) -> None:
    """Classify every trial of a run."""
    result = client.run_definition(eval_id, snapshot)
    tell(*result.warnings)
    show_json(result) if as_json else _show([result])


@definitions.command()
@click.option("--agent")
@click.option("--snapshot", metavar="RUN")
@click.option("--eval-id", type=int)
@limit_option
@json_option
def history(client: "Client", limit: int, as_json: bool, **wanted: Any) -> None:
    """List earlier results, newest first."""
    found = list(islice(client.iter_definition_runs(**wanted), limit))
    show_json({"results": found}) if as_json else _show(found)
