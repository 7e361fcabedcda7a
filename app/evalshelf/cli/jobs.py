"""The `evalshelf evals` commands that have the server run or judge an agent."""

from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from evalshelf.cli.following import calling_options, completed, judges_option, no_wait_option
from evalshelf.cli.gate import Ending, compare_to_option, gate_options, max_rounds_option, until_clear_options
from evalshelf.cli.remote import RemoteGroup, json_option, limit_option, several
from evalshelf.cli.rubrics import judge_options, judge_version_option, rubrics, show_test, take_criteria
from evalshelf.cli.terminal import say, show_json, table, tell, when
from evalshelf.rules.common.wording import brief, dollars, number

if TYPE_CHECKING:
    from evalshelf import Client
    from evalshelf.contracts.jobs import Job

jobs = RemoteGroup()
jobs.add_command(rubrics)
_following = several(calling_options, no_wait_option, compare_to_option, gate_options)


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
        from evalshelf.rules.compare.commands import scoring_like

        if job.until_clear and job.until_clear.warning:
            tell(job.until_clear.warning)
        if not self.waits:
            return show_json(job) if self.ending.as_json else say(str(job.id))
        job = completed(client, job)
        if job.run_id is None:
            return show_json(job) if self.ending.as_json or not job.result else show_test(job.result)
        run = client.get_eval_run(job.run_id)
        if not (self.until_clear and job.until_clear):
            return self.ending.of_run(client, run, self.compare_to)
        rounds = Rounds(client, self.until_clear.model_copy(update={"baseline": job.until_clear.baseline}))
        scoring = scoring_like({evaluator.name: evaluator.judge_version for evaluator in run.evaluators})
        ended = rounds.ending(run, "start", endpoint=job.endpoint, model=job.model, **scoring)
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
@judges_option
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
@no_wait_option
@gate_options
def settle(client: "Client", candidate: str, **options: Any) -> None:
    """Have the server run the candidate's endpoint anew, until the verdict is clear."""
    follower = _Follower(options | {"until_clear": True})
    wanted = follower.until_clear.model_dump() if follower.until_clear else {}
    follower.follow(client, client.settle_comparison(candidate=candidate, **wanted))


@jobs.command()
@click.argument("run_id", metavar="RUN")
@click.option("--name", "score_name", required=True, help="Of the scores, and of a saved rubric.")
@judge_options
@judge_version_option
@click.option("--only-new", is_flag=True, default=None, help="Only trials that this version has not scored.")
@click.option("--try", "tries", is_flag=True, help="Judge five cases, and store nothing.")
@_following
def judge(client: "Client", tries: bool, **options: Any) -> None:
    """Have a model score a run's outputs against a rubric."""
    follower = _Follower(options, waits=not tries)
    take_criteria(options)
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
@click.option("--kind", type=click.Choice(["run", "judge", "rubric_test"]), help="Default: those with a run.")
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
        ("ID", "KIND", "RUN", "STATUS", "DONE", "TOKENS", "COST", "WHEN", "ERROR"),
        [
            (
                *(
                    job.id,
                    job.kind,
                    job.run_id or "-",
                    "cancelled" if job.cancelled else job.status,
                    f"{job.done} of {job.total}",
                ),
                *(
                    job.input_tokens + job.output_tokens or "-",
                    dollars(job.cost_usd, job.cost_partial),
                    when(job.created_at),
                    brief(job.error or job.waiting, 120),
                ),
            )
            for job in found
        ],
    )


@jobs.command()
@click.argument("job_id", metavar="JOB", type=int)
def cancel(client: "Client", job_id: int) -> None:
    """Cancel a job. It can be resumed."""
    job = client.cancel_job(job_id)
    say(f"Cancelled the job {job.id}, after {job.done:,} of {job.total:,}.")


@jobs.command()
@click.argument("job_id", metavar="JOB", type=int)
@no_wait_option
@compare_to_option
@gate_options
def resume(client: "Client", job_id: int, **options: Any) -> None:
    """Do what a failed or cancelled job has left."""
    # One that runs until the verdict is clear is gated as it was to be.
    if (asked := client.get_job(job_id).until_clear) and not options["no_wait"]:
        options |= {"until_clear": True, "max_rounds": asked.max_rounds, "compare_to": asked.baseline}
        options["margin"] = options["margin"] or asked.margin
        options["allow_problems"] |= asked.allow_problems
        for name in ("threshold", "lower_is_better", "higher_is_better"):
            options[name] = options[name] or getattr(asked, name)
    _Follower(options).follow(client, client.resume_job(job_id))


@jobs.command()
@json_option
def endpoints(client: "Client", as_json: bool) -> None:
    """List the agents and models that the server may call."""
    found = client.list_endpoints()
    show_json(found) if as_json else table(
        ("NAME", "KIND"), [(endpoint.name, endpoint.kind) for endpoint in found.items]
    )


@jobs.command()
@click.argument("endpoint")
@json_option
def models(client: "Client", endpoint: str, as_json: bool) -> None:
    """List the models that an endpoint serves."""
    found = client.list_models(endpoint)
    show_json(found) if as_json else table(("MODEL",), [(name,) for name in found.items])
