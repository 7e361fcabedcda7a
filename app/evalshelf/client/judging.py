"""Has the server's judges score the trials of a run that is being made on this machine."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from evalshelf.client.clients import Client
from evalshelf.contracts.errors import Conflict, EvalshelfError, Invalid
from evalshelf.contracts.jobs import Job
from evalshelf.contracts.judges import JudgeVersion
from evalshelf.rules.scoring.judge_versions import readings

_POLL_SECONDS = 0.5


class JudgeFailed(Conflict):
    """The answers are stored, and only their scores are lacking."""


class Judges:
    def __init__(
        self,
        client: Client,
        run_id: str,
        references: Sequence[str] = (),
        watch: Callable[[Job], None] = lambda _: None,
    ) -> None:
        """Checks them before the agent is called. `watch` sees each job whenever it is looked at."""
        self._client, self._run_id, self._watch = client, run_id, watch
        self.versions = list({(one.name, one.version): one for one in map(self._find, references)}.values())
        if len({one.name for one in self.versions}) < len(self.versions):
            raise Invalid("--judge names two versions of one judge.")
        self._jobs: dict[str, Job] = {}
        # The judges that have not been asked since trials were last stored.
        self._behind: set[str] = set()

    def _find(self, reference: str) -> JudgeVersion:
        for name, number in readings(reference):
            versions = self._client.list_judge_versions(name).items
            found = next((one for one in versions if (one.version == number if number else one.saved)), None)
            if found is None:
                continue
            if found.llm_provider not in {endpoint.name for endpoint in self._client.list_endpoints().items}:
                raise Invalid(f"The judge {name} needs an endpoint named {found.llm_provider!r}.")
            return found
        raise Invalid(f"No rubric is saved as {reference!r}. Save one with: evalshelf evals rubrics save")

    def notice_trials(self) -> None:
        self._behind.update(one.name for one in self.versions)

    @contextmanager
    def keeping_up(self) -> Iterator[None]:
        """Ends once every stored trial is judged. A judge that fails does not stop the agent meanwhile."""
        stop = threading.Event()

        def follow() -> None:
            while self.versions and not stop.wait(_POLL_SECONDS):
                for judge in self.versions:
                    # Whatever lasts is raised at the end.
                    with suppress(EvalshelfError):
                        self._look(judge)

        (follower := threading.Thread(target=follow, daemon=True)).start()
        try:
            yield
        finally:
            stop.set()
        follower.join()
        try:
            for judge in self.versions:
                self._catch_up(judge)
        except EvalshelfError as error:
            raise JudgeFailed(error.message) from error

    def _look(self, judge: JudgeVersion) -> None:
        """Asking would resume a job that has failed, so that waits until the end."""
        if (job := self._jobs.get(judge.name)) and job.active:
            self._jobs[judge.name] = job = self._client.get_job(job.id)
            self._watch(job)
        if judge.name in self._behind and (job is None or job.status == "completed"):
            self._ask(judge)

    def _catch_up(self, judge: JudgeVersion) -> None:
        """A job that failed on the first few trials gets one more chance with the others."""
        job = self._jobs.get(judge.name) or self._ask(judge)
        while True:
            job = self._client.wait_for_job(job.id, self._watch)
            if job.error and (job.cancelled or judge.name not in self._behind):
                raise JudgeFailed(job.error)
            if not (job := self._ask(judge)).active:
                return

    def _ask(self, judge: JudgeVersion) -> Job:
        self._behind.discard(judge.name)
        self._jobs[judge.name] = self._client.start_judge(
            self._run_id, score_name=judge.name, judge_version=judge.version, only_new=True
        )
        return self._jobs[judge.name]
