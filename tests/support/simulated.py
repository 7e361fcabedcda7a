"""Runs of simulated agents, counted and decided by the product's own rules."""

from statistics import fmean

from evalshelf.rules.compare.pairing import Side
from evalshelf.rules.compare.until_clear import next_step
from evalshelf.rules.compare.verdict import decide
from evalshelf.rules.runs.counting import ScoreFact, TrialFact, count_cases
from evalshelf.rules.runs.tally import RunTally

# Each draws a case, as a function that makes one trial's score.
AGENTS = {
    "mixed": lambda chance: passing(chance, chance.betavariate(1.2, 0.4)),
    "coin": lambda chance: passing(chance, 0.5),
    "95%": lambda chance: passing(chance, 0.95),
    "mostly 1, at times 0.3": lambda chance: lambda: 0.3 if chance.random() < 0.08 else 1.0,
    "skewed": lambda chance: skewed(chance, chance.uniform(0.1, 1)),
}


def passing(chance, rate):
    return lambda: float(chance.random() < rate)


def skewed(chance, shape):
    return lambda: 1 - chance.betavariate(shape, 3)


def side(cases, reruns=None, pinned=None):
    """A case is a list of trials. Each is a score of `x`, "crash", or scores and "error"s by name."""
    trials, scores = {}, {}
    for case, given in cases.items():
        every = [*given, *(reruns or {}).get(case, ())]
        trials[case] = [TrialFact(n, said == "crash", n >= len(given)) for n, said in enumerate(every)]
        scores[case] = [
            ScoreFact(n, name, "harness", None, None, True, False)
            if value == "error"
            else ScoreFact(n, name, "harness", value, value >= 0.5, False, True)
            for n, said in enumerate(every)
            if said != "crash"
            for name, value in (said if isinstance(said, dict) else {"x": said}).items()
        ]
    return Side(RunTally.of(count_cases(trials, scores)), pinned and dict.fromkeys(pinned, "same"))


def until_clear(baseline, attempt, margin=0.1, max_rounds=8):
    """`attempt` takes a case's id. Returns the last step, the agent's calls and the last decision."""
    old, rounds, reruns, calls = side(baseline, pinned=baseline), {}, {}, 0
    while True:
        decision = decide(old, side(rounds, reruns, baseline), {}, margin)
        if (step := next_step(decision, max_rounds)).outcome:
            return step, calls, decision
        for case in step.case_ids:
            (reruns if step.rerun else rounds).setdefault(case, []).append(attempt(case))
        calls += len(step.case_ids)


def release(chance, change, cases=50, baseline_trials=10):
    """Runs a candidate until clear. `change` is None, "10 points worse" or "one case broken"."""
    old = {str(n): chance.betavariate(1.2, 0.4) for n in range(cases)}
    new = dict(old)
    if change == "10 points worse":
        new = {case: rate * (1 - 0.1 / fmean(old.values())) for case, rate in old.items()}
    elif change:
        new[chance.choice([case for case, rate in old.items() if rate > 0.9])] = 0
    baseline = {case: [passing(chance, rate)() for _ in range(baseline_trials)] for case, rate in old.items()}
    step, calls, _ = until_clear(baseline, lambda case: passing(chance, new[case])())
    return step.outcome, calls


def unchanged(chance, agent, cases, baseline_trials, candidate_trials, evaluators):
    """The decision between two runs of one agent. Trials of 0 stand for 1 to 10, varying by case."""
    drawn = [{f"e{n}": AGENTS[agent](chance) for n in range(evaluators)} for _ in range(cases)]

    def run(trials):
        return side(
            {
                str(n): [
                    {e: score() for e, score in case.items()} for _ in range(trials or chance.randint(1, 10))
                ]
                for n, case in enumerate(drawn)
            }
        )

    return decide(run(baseline_trials), run(candidate_trials), {})
