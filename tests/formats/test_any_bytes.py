"""Whatever bytes a reader gets, it reads them or says what is wrong."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalshelf.contracts.errors import BadData, Invalid, TooLarge
from evalshelf.formats.conventions import messages_of, to_node
from evalshelf.formats.files.case_files import read_case_file
from evalshelf.formats.files.set_files import read_set_file
from evalshelf.formats.otlp import evaluations, from_json, from_protobuf
from evalshelf.formats.otlp.model import Tally
from evalshelf.formats.results.reader import read_result_file
from tests.bench import workload
from tests.support import otlp

MORE = settings(max_examples=3 * settings.default.max_examples)
REFUSALS = BadData, Invalid, TooLarge
PIECES = [
    *(b"input", b"id", b"tags", b"cases", b"agent", b"case_id", b"name", b"score", b"trial"),
    *(bytes([mark]) for mark in b'\n\r\t,;|"[]{}:-&*#!? 1\0\xff'),
    *(b"\xef\xbb\xbf", b"\xff\xfe", b"PK\x03\x04", b"sep=", b"1e999", b"NaN", b"\\ud800", b"<<: ", b"---\n"),
    b"```\n",
]
FILES = st.binary(max_size=200) | st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join)
NAMES = st.sampled_from(["f.csv", "f.tsv", "f.json", "f.jsonl", "f.yaml", "f.xlsx", "f"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)
[BINARY] = workload.otlp_batches(1)
REQUEST = {
    "resourceSpans": [{"scopeSpans": [{"spans": [otlp.agent(1, events=[{"name": "e"}], status={})]}]}],
    "resourceLogs": [{"resource": {}, "scopeLogs": [{"scope": {}, "logRecords": [otlp.score(1, 1.0)]}]}],
}


@pytest.mark.parametrize(
    "read",
    [
        lambda *file: read_case_file(*file, {}).checked(),
        lambda *file: read_set_file(*file, {}),
        lambda *file: read_result_file(*file).checked(),
    ],
    ids=["cases", "set", "results"],
)
@MORE
@given(FILES, NAMES)
def test_file_readers(read, data, name):
    with suppress(*REFUSALS):
        assert read(data, name) is not None


def read_otlp(reader, body):
    with suppress(*REFUSALS):
        for span in reader.read_spans(body, Tally()):
            assert to_node(span).span_id == span.span_id and isinstance(messages_of(span), list)
    with suppress(*REFUSALS):
        for record in reader.read_logs(body, Tally()):
            with suppress(ValueError):
                evaluations.read_score(record)


@MORE
@given(st.integers(0, len(BINARY)), st.binary(max_size=8), st.binary(max_size=100))
def test_the_protobuf_reader(at, junk, noise):
    for body in (BINARY[:at] + junk + BINARY[at + len(junk) :], BINARY[:at], noise):
        read_otlp(from_protobuf, body)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@MORE
@given(st.integers(0, len(list(places(REQUEST))) - 1), VALUES, FILES)
def test_the_json_reader(at, value, noise):
    request = json.loads(json.dumps(REQUEST))
    holder, key = list(places(request))[at]
    holder[key] = value
    for body in (json.dumps(request).encode(), noise):
        read_otlp(from_json, body)
