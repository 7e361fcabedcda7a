"""The `evalshelf evals` commands that have the server run or judge an agent."""

import sys
from dataclasses import replace
from itertools import islice
from typing import IO, TYPE_CHECKING, Any

import click

from evalshelf.cli.gate import Ending, compare_to_option, gate_options, max_rounds_option, until_clear_options
from evalshelf.cli.remote import RemoteGroup, content_of, json_option, limit_option, several
from evalshelf.cli.terminal import Interrupted, Refused, say, show_json, table, tell, when
from evalshelf.rules.common.wording import brief, number, printable

if TYPE_CHECKING:
    from evalshelf import Client
    from evalshelf.contracts.jobs import Job

jobs = RemoteGroup()
rubrics = RemoteGroup("rubrics", help="Saved rubrics for judges.")
jobs.add_command(rubrics)
_no_wait = click.option("--no-wait", is_flag=True, help="Print the job's id, and leave it running.")
_following = several(
    click.option("--max-concurrency", type=int, help="Calls at once, 1 to 20. [default: 4]"),
    click.option("--timeout", type=float, help="Seconds for each call. [default: 60]"),
    _no_wait,
    compare_to_option,
    gate_options,
)
_criteria = several(
    click.option("--criteria", help="The rubric."),
    click.option("--criteria-file", type=click.File("rb"), help="A file that holds it."),
)


def _text(criteria: str | None, file: IO[bytes] | None) -> str | None:
    from evalshelf.formats.files.reader import decode

    if criteria and file:
        raise click.UsageError("Give --criteria or --criteria-file, not both.")
    return decode(content_of(file)[1]) if file else criteria


class _Follower:
    """Waits for a job, then reports on its run."""

    def __init__(self, options: dict[str, Any], waits: bool = True) -> None:
        self.ending, self.compare_to = Ending.take(options), options.pop("compare_to")
        self.waits = not options.pop("no_wait") and waits
        ending = self.ending
        self.until_clear = ending.until_clear(options, self.compare_to)
        # The server itself uses the baseline and the margin of a run until clear.
        gates = (
            replace(ending, margin=None).is_gate if self.until_clear else self.compare_to or ending.is_gate
        )
        if not self.waits and (gates or ending.markdown or ending.junit):
            raise click.UsageError("A gate or a report needs the finished job.")

    def follow(self, client: "Client", job: "Job") -> None:
        from evalshelf.client.until_clear import Rounds

        if job.until_clear and job.until_clear.warning:
            tell(job.until_clear.warning)
        if not self.waits:
            return show_json(job) if self.ending.as_json else say(str(job.id))
        tell(f"Job {job.id}, on the run {job.run_id}.")
        with click.progressbar(length=job.total, file=sys.stderr, show_pos=True) as bar:

            def advance(now: "Job") -> None:
                bar.length, bar.finished = now.total, False
                bar.update(now.done - bar.pos)

            try:
                job = client.wait_for_job(job.id, advance)
            except KeyboardInterrupt:
                raise Interrupted(f"The job goes on. To stop it: evalshelf evals cancel {job.id}") from None
        if job.error:
            raise Refused(printable(job.error))
        run = client.get_eval_run(job.run_id)
        if not (self.until_clear and job.until_clear):
            return self.ending.of_run(client, run, self.compare_to)
        rounds = Rounds(client, self.until_clear.model_copy(update={"baseline": job.until_clear.baseline}))
        checks = [evaluator.name for evaluator in run.evaluators]
        ended = rounds.ending(run, "start", endpoint=job.endpoint, model=job.model, check=checks)
        self.ending.of_run(client, run, rounds.wanted.baseline, ended)


@jobs.command()
@click.argument("name", metavar="SET")
@click.option("--endpoint", required=True, help="A registered agent or model server.")
@click.option("--model", help="For an openai endpoint.")
@click.option("--system-prompt", help="For an openai endpoint.")
@click.option("--version", help="Default: the model, or else the endpoint.")
@click.option("--run-id", "run_name", help="Default: a new one.")
@click.option("--trials", type=int, default=1, show_default=True)
@click.option("--check", "checks", multiple=True, help="A built-in check. Repeatable.")
@until_clear_options
@_following
def start(client: "Client", **options: Any) -> None:
    """Have the server send every case of a set to an endpoint."""
    follower = _Follower(options)
    until_clear = follower.until_clear.model_dump() if follower.until_clear else None
    follower.follow(client, client.start_eval_run(**options, until_clear=until_clear))


@jobs.command()
@click.argument("compare_to", metavar="BASELINE")
@click.argument("candidate")
@max_rounds_option
@_no_wait
@gate_options
def settle(client: "Client", candidate: str, **options: Any) -> None:
    """Have the server run the candidate's endpoint anew, until the verdict is clear."""
    follower = _Follower(options | {"until_clear": True})
    wanted = follower.until_clear.model_dump() if follower.until_clear else {}
    follower.follow(client, client.settle_comparison(candidate=candidate, **wanted))


@jobs.command()
@click.argument("run_id", metavar="RUN")
@click.option("--name", "score_name", required=True, help="Of the scores, and of a saved rubric.")
@_criteria
@click.option("--endpoint", "llm_provider", help="An openai endpoint. [default: openai]")
@click.option("--model", "llm_name", help="[default: gpt-4o-mini]")
@click.option("--try", "tries", is_flag=True, help="Judge five cases, and store nothing.")
@_following
def judge(client: "Client", criteria_file: IO[bytes] | None, tries: bool, **options: Any) -> None:
    """Have a model score a run's outputs against a rubric."""
    follower = _Follower(options, waits=not tries)
    options["criteria"] = _text(options["criteria"], criteria_file)
    if not tries:
        return follower.follow(client, client.start_judge(**options))
    tried = client.try_judge(**options)
    if follower.ending.as_json:
        return show_json(tried)
    table(
        ("CASE", "OUTPUT", "SCORE", "REASONING"),
        [
            (t.case_id, brief(t.output), number(t.score), brief(t.error or t.reasoning, 120))
            for t in tried.results
        ],
    )


@jobs.command("jobs")
@click.option("--kind", type=click.Choice(["run", "judge"]))
@click.option("--status", type=click.Choice(["pending", "in_progress", "completed", "failed"]))
@click.option("--set")
@click.option("--run-id")
@limit_option
@json_option
def list_jobs(client: "Client", limit: int, as_json: bool, **wanted: Any) -> None:
    """List jobs, newest first."""
    found = list(islice(client.iter_jobs(**wanted), limit))
    if as_json:
        return show_json({"results": found})
    table(
        ("ID", "KIND", "RUN", "STATUS", "DONE", "TOKENS", "WHEN", "ERROR"),
        [
            (
                *(job.id, job.kind, job.run_id, job.status, f"{job.done} of {job.total}"),
                *(job.input_tokens + job.output_tokens, when(job.created_at), brief(job.error, 120)),
            )
            for job in found
        ],
    )


@jobs.command()
@click.argument("job_id", metavar="JOB", type=int)
def cancel(client: "Client", job_id: int) -> None:
    """Cancel a job. What it has stored stays."""
    job = client.cancel_job(job_id)
    say(f"Cancelled the job {job.id}, after {job.done:,} of {job.total:,}.")


@jobs.command()
@json_option
def endpoints(client: "Client", as_json: bool) -> None:
    """List the agents and models that the server may call."""
    found = client.list_endpoints()
    show_json(found) if as_json else table(
        ("NAME", "KIND"), [(endpoint.name, endpoint.kind) for endpoint in found.items]
    )


@rubrics.command("list")
@json_option
def list_rubrics(client: "Client", as_json: bool) -> None:
    """List the saved rubrics."""
    found = client.list_rubrics()
    rows = [(endpoint.id, endpoint.name, brief(endpoint.criteria, 100)) for endpoint in found.items]
    show_json(found) if as_json else table(("ID", "NAME", "CRITERIA"), rows)


@rubrics.command()
@click.argument("name")
@_criteria
def save(client: "Client", name: str, criteria: str | None, criteria_file: IO[bytes] | None) -> None:
    """Save a rubric, in place of any of that name."""
    say(f"Saved the rubric {client.save_rubric(name, _text(criteria, criteria_file) or '').name}.")


@rubrics.command()
@click.argument("rubric_id", metavar="ID", type=int)
def delete(client: "Client", rubric_id: int) -> None:
    """Delete a rubric. Its scores stay."""
    client.delete_rubric(rubric_id)
    say("Deleted the rubric.")
