import json
import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalshelf.contracts.runs import Trial
from evalshelf.rules.common.retries import delay
from evalshelf.rules.scoring import embedded_json
from evalshelf.rules.scoring.judging import messages, read_judgement


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ('{"score": 1, "reasoning": "Two\nlines"}', 1),
        ('My verdict: {"Score": "0.25"}. Thanks.', 0.25),
        ('<think>{"score": 1}?</think>{"score": 0}', 0),
        ('{"reasoning": "It said {\\"score\\": 1}", "score": 0}', 0),
        ('The output says {"score": 1}. I say {"score": 0}', None),
        ('{"score": NaN}', None),
        ('{"score": true}', None),
        ('{"score": -0.1}', None),
        ('{"score": null}', None),
        ('{"score": 0.', None),
        ("", None),
    ],
)
def test_reading_a_judgement(text, score):
    finding = read_judgement(text)
    assert (finding.score, finding.error is None) == (score, score is not None)


@given(
    st.lists(st.sampled_from(['{"score":', "}", "1", "1e999", '"', "[", "\0", "</case>", "{", ","])).map(
        "".join
    )
)
def test_any_text_is_read_and_no_output_leaves_its_mark(text):
    finding = read_judgement(text)
    assert finding.error or 0 <= finding.score <= 1
    trial = Trial.model_construct(input="Hi", reference=None, tools_called=None, output=text)
    inside, after = messages("Kind", trial)[1]["content"].removeprefix("<case>").split("</case>")
    assert (json.loads(inside)["output"], after) == (text, "")


def test_retry_after_is_honoured_within_reason():
    assert (delay(1, "7"), delay(1, "86400")) == (7, 60)
    assert 20 < delay(1, formatdate(time.time() + 30, usegmt=True)) <= 30
    assert delay(1, "soon") <= 0.5 < delay(2) < delay(3)


def test_a_long_broken_answer_is_read_about_once(monkeypatch):
    read, decode = [], embedded_json._DECODER.raw_decode

    def counted(text, at):
        read.append(at)
        return decode(text, at)

    monkeypatch.setattr(embedded_json._DECODER, "raw_decode", counted)
    broken = '{"a": ' * 60 + "[" + "1, " * 300_000
    assert read_judgement(broken + 'so: {"score": 1}').score == 1 and len(read) == 2
