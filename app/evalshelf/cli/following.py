"""Waits for a job in a terminal."""

import sys
import time
from typing import TYPE_CHECKING

import click

from evalshelf.cli.remote import several
from evalshelf.cli.terminal import Interrupted, Refused, tell
from evalshelf.rules.common.wording import printable

if TYPE_CHECKING:
    from evalshelf import Client
    from evalshelf.contracts.jobs import Job

_REPEAT_SECONDS = 30
no_wait_option = click.option("--no-wait", is_flag=True, help="Print the job's id, and leave it running.")
calling_options = several(
    click.option("--max-concurrency", type=int, help="Calls at once, 1 to 20. [default: 4]"),
    click.option("--timeout", type=float, help="Seconds for each call. [default: 60]"),
)
judges_option = click.option(
    "--judge",
    "judges",
    multiple=True,
    metavar="NAME[@VERSION]",
    help="A saved judge, which scores each trial as it finishes. Repeatable.",
)


class WaitTeller:
    """Says why a job is held up, and now and then that it still is."""

    _next = 0.0

    def __call__(self, job: "Job") -> None:
        if job.waiting and time.monotonic() >= self._next:
            self._next = time.monotonic() + _REPEAT_SECONDS
            tell("", job.waiting)


def completed(client: "Client", job: "Job") -> "Job":
    """The job, once it has. If it fails, so does the command."""
    tell(f"Job {job.id}, on the run {job.run_id}." if job.run_id else f"Job {job.id}.")
    tell_wait = WaitTeller()
    with click.progressbar(length=job.total, file=sys.stderr, show_pos=True) as bar:

        def advance(now: "Job") -> None:
            tell_wait(now)
            bar.length, bar.finished = now.total, False
            bar.update(now.done - bar.pos)

        try:
            job = client.wait_for_job(job.id, advance)
        except KeyboardInterrupt:
            raise Interrupted(f"The job goes on. To stop it: evalshelf evals cancel {job.id}") from None
    if job.error:
        again = f"To do what is left, with the same settings: evalshelf evals resume {job.id}"
        raise Refused(f"{printable(job.error)}\n{again}")
    return job
