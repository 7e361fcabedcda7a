import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalshelf.rules.common.retries import asked_wait, patient_delay


@given(st.integers(1, 10_000), st.none() | st.floats(0, 300), st.floats(0.01, 300))
def test_a_wait_is_never_shorter_than_asked_nor_longer_than_15_s_unless_asked(attempt, asked, left):
    wait = patient_delay(attempt, asked, left)
    assert 0 < wait <= max(min(15, left), asked or 0) and wait >= (asked or 0)


@given(st.text())
def test_any_header_gives_a_wait_or_none(text):
    assert 0 <= (asked_wait({"retry-after": text, "retry-after-ms": text}) or 0) < float("inf")


def test_the_ways_to_ask_for_a_wait():
    assert asked_wait({"retry-after": "2", "retry-after-ms": "1500"}) == 1.5
    assert asked_wait({"retry-after": formatdate(time.time() + 900, usegmt=True)}) == pytest.approx(
        900, abs=60
    )
    assert asked_wait({"retry-after": "soon"}) is None
