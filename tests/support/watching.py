"""Production traffic for tests, and a worker's part done at once, so that no test waits for a quiet time."""

import random
from dataclasses import replace
from itertools import count

from evalshelf.rules.watching.sequential import Watch
from evalshelf.services.watching import scoring, settling
from evalshelf.services.watching.lookup import find_monitor
from tests.support import otlp
from tests.support.api import EVALS, ok
from tests.support.waiting import until

MONITORS, ALERTS, AGENT = f"{EVALS}/monitors", f"{EVALS}/alerts", "support-triage"
NO_SORRY = {"type": "contains", "value": "sorry", "negate": True}
# A usual rate of 90%, and a fall that is sure to tip it.
STEADY, FALLEN = ([True] * 9 + [False]) * 22, [False, False, True] * 15


class Live:
    def __init__(self, tenant, api):
        self.tenant, self.api, self._numbers = tenant, api, count(1)
        # Seconds by which its worker's clock is ahead.
        self.ahead = 0

    def spans(self, answer="Hi", **fields):
        """Of a new trace, a second after the last."""
        number = next(self._numbers)
        return number, otlp.agent(number, f"Question {number}", answer, **{"age": 9000 - number} | fields)

    def answer(self, *answers, version="v1", **fields):
        """One trace for each. Returns their ids."""
        made = [self.spans(answer, **fields) for answer in answers]
        self.api.spans(*(span for _, span in made), service_version=version)
        return [otlp.trace_id(number) for number, _ in made]

    def verdicts(self, passing, name="correct", version="v1", **fields):
        """Traces that bring their own scores. Returns their numbers."""
        made = [self.spans("Fine" if passed else "I am sorry", **fields) for passed in passing]
        self.api.spans(*(span for _, span in made), service_version=version)
        numbers = [number for number, _ in made]
        given = zip(numbers, passing, strict=True)
        self.api.logs(*(otlp.score(n, float(passed), name=name, age=9000 - n) for n, passed in given))
        return numbers

    def at(self, seconds, service, *arguments):
        """Calls it so much later."""

        async def later(db, caller):
            return await service(
                replace(db, now=lambda: db.now() + int((self.ahead + seconds) * 1e9)), caller, *arguments
            )

        return self.tenant.as_admin(later)

    def settle(self):
        self.at(0, settling.settle, 0)

    def work(self, monitor, later=0):
        self.at(later, lambda db, _: scoring.work(db, monitor["id"], 60 * 10**9))

    def scored(self, monitor):
        """Once nothing waits. The server's own worker may be the one that does it."""

        async def is_idle(db, caller):
            async with db.read() as tx:
                row = await find_monitor(tx, caller, monitor["id"])
            return not row.lease_until and row.due_at != 0

        def done():
            self.work(monitor)
            return self.at(0, is_idle) and not (found := self.monitor(monitor))["waiting"] and found

        self.settle()
        found = until(done)
        self.settle()
        return found

    def add(self, name="polite", **fields):
        by = {} if "judge" in fields else {"check": NO_SORRY}
        return ok(
            self.api.post(MONITORS, json={"name": name, "agent": AGENT, "sample": 1} | by | fields), 201
        )

    def monitor(self, monitor):
        return ok(self.api.get(f"{MONITORS}/{monitor['id']}"))

    def change(self, monitor, **fields):
        return ok(self.api.patch(f"{MONITORS}/{monitor['id']}", json=fields))

    def scores(self, name="polite"):
        return ok(self.api.get(f"{EVALS}/scores", params={"name": name, "limit": 200}))["results"]

    def alerts(self, **query):
        self.settle()
        return ok(self.api.get(ALERTS, params=query))["results"]

    def alarm(self, **fields):
        """Returns the alert."""
        self.verdicts(STEADY, **fields)
        self.verdicts(FALLEN, version="v2", **fields)
        return self.alerts()[0]

    def health(self, agent=AGENT, **query):
        self.settle()
        return ok(self.api.get(f"{EVALS}/agents/{agent}", params=query))


def first_alert(failures):
    watch = Watch()
    return next((n for n, failed in enumerate(failures) if watch.see(failed)), None)


def stream(rng: random.Random, *parts, burst=1):
    """Each part is a pass rate, or a function from the position to one, and a length.

    With `burst`, half of the verdicts repeat the first of their session of so many.
    """
    first = False
    for passing, length in parts:
        for n in range(length):
            own = rng.random() >= (passing(n) if callable(passing) else passing)
            first = first if n % burst else own
            yield first if n % burst and rng.random() < 0.5 else own


def false_alerts(passing, repeats, **options):
    """The share of stretches of 5,000 that have one."""
    rng = random.Random(1)
    return (
        sum(first_alert(stream(rng, (passing, 5000), **options)) is not None for _ in range(repeats))
        / repeats
    )


def delays(before, after, repeats, **options):
    """From a fall after 1,000 verdicts to its alert, in order. One not caught in 2,000 is infinite."""
    rng = random.Random(2)
    raised = (first_alert(stream(rng, (before, 1000), (after, 2000), **options)) for _ in range(repeats))
    return sorted(float("inf") if at is None else at - 999 for at in raised if at is None or at >= 1000)


def counts(monitor, *names):
    return [monitor[name] for name in names or ("scored", "waiting", "skipped", "errors")]
