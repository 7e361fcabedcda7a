"""The `evalshelf` command."""

from typing import Any

import click
from click.shell_completion import get_completion_class

from evalshelf.cli.admin import admin
from evalshelf.cli.alerts import agents, alerts
from evalshelf.cli.definitions import definitions
from evalshelf.cli.evals import evals
from evalshelf.cli.jobs import jobs
from evalshelf.cli.manage import manage
from evalshelf.cli.monitors import monitors
from evalshelf.cli.remote import connection_options
from evalshelf.cli.results import diff, uploading
from evalshelf.cli.run import running
from evalshelf.cli.scores import score_configs, scores
from evalshelf.cli.serve import serve, worker
from evalshelf.cli.sets import eval_sets
from evalshelf.cli.terminal import Interrupted, failure
from evalshelf.cli.traces import traces


class _Main(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            raise Interrupted("Interrupted.") from None
        except Exception as error:
            raise failure(error) from None


@click.group(
    cls=_Main,
    params=connection_options(hidden=True),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="evalshelf")
def main() -> None:
    """Evalshelf tells a team whether its AI agent got worse.

    Exit codes: 0 done, 1 a gate failed, 2 wrong usage or input, 3 the server refused or cannot be reached.
    """


@main.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script.

    In ~/.bashrc: eval "$(evalshelf completion bash)"
    """
    if script := get_completion_class(shell):
        click.echo(script(main, {}, "evalshelf", "_EVALSHELF_COMPLETE").source())


for _command in (serve, worker, manage, diff, eval_sets, admin, evals, traces):
    main.add_command(_command)
for _group in (uploading, running, jobs):
    evals.commands.update(_group.commands)
for _command in (scores, score_configs, definitions, monitors, alerts, agents):
    evals.add_command(_command)
