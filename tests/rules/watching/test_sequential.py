import random

from evalshelf.rules.watching.monitoring import is_sampled
from evalshelf.rules.watching.sequential import WARM_UP, Watch
from tests.support.watching import delays, false_alerts, stream


def turns(watch, failures):
    return [(n, turn) for n, failed in enumerate(failures) if (turn := watch.see(failed, n))]


def test_a_steady_agent_raises_a_false_alert_in_at_most_1_of_10_stretches():
    assert false_alerts(0.85, 150) <= 0.1


def test_a_fall_from_85_to_70_is_caught_within_130_in_the_median():
    found = delays(0.85, 0.7, 200)
    assert found[len(found) // 2] <= 130


def test_a_lasting_fall_is_one_alert_however_long_it_lasts():
    [(at, turn)] = turns(watch := Watch(), stream(random.Random(4), (0.9, 1000), (0.6, 10_000)))
    assert turn == "opened" and 1000 < at < 1150 and 950 < watch.began_at < 1050
    assert watch.usual_failures / len(watch.usual) < 0.13


def test_recovery_takes_as_long_after_a_long_fall_as_after_a_short_one():
    taken = []
    for length in (30, 3000):
        (_, opened), (at, recovered) = turns(
            Watch(), [True, *[False] * 9] * 30 + [True] * length + [False] * 200
        )
        assert (opened, recovered) == ("opened", "recovered")
        taken.append(at - 300 - length)
    assert taken[0] == taken[1] > 50


def test_what_only_teaches_raises_nothing_and_ends_the_warm_up():
    watch = Watch()
    for failed in [False] * WARM_UP + [True] * 20:
        watch.teach(failed)
    assert (watch.evidence, watch.usual_failures) == (0, 20)
    assert turns(watch, [True] * 20) == [(16, "opened")]


def test_a_sample_is_its_share_even_of_ids_that_count_up_and_a_larger_one_holds_it():
    ids = [f"{n:032x}" for n in range(10_000)]
    none, tenth, half, every = ({i for i in ids if is_sampled(i, share)} for share in (0, 0.1, 0.5, 1))
    assert (len(none), len(every)) == (0, 10_000) and tenth < half
    assert 900 < len(tenth) < 1100 and 4850 < len(half) < 5150
