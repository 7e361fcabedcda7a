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
            for one in self._client.list_judge_versions(name).items:
                if one.version == number if number else one.saved:
                    if one.llm_provider not in [
                        endpoint.name for endpoint in self._client.list_endpoints().items
                    ]:
                        raise Invalid(f"The judge {name} needs an endpoint named {one.llm_provider!r}.")
                    return one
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
        for judge in self.versions:
            while (job := self._ask(judge)).active:
                self._jobs[judge.name] = self._client.wait_for_job(job.id, self._watch)
            if job.error:
                raise JudgeFailed(job.error)

    def _look(self, judge: JudgeVersion) -> None:
        if (job := self._jobs.get(judge.name)) and job.active:
            self._jobs[judge.name] = job = self._client.get_job(job.id)
            self._watch(job)
        if judge.name in self._behind and not (job and job.active):
            self._behind.discard(judge.name)
            self._ask(judge)

    def _ask(self, judge: JudgeVersion) -> Job:
        """Asking would resume a job that has failed."""
        if not (job := self._jobs.get(judge.name)) or not job.error:
            asked = self._client.start_judge(
                self._run_id, score_name=judge.name, judge_version=judge.version, only_new=True
            )
            self._jobs[judge.name] = asked
        return self._jobs[judge.name]
