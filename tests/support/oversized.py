"""A request just past each stated limit, or far past it in few bytes, with what its refusal says."""

import gzip
import io
import json
import zipfile

import openpyxl

from tests.support.api import EVALS, SETS, cases
from tests.support.workbooks import opendocument, opendocument_row, with_parts, workbook, zipped

MIB = 2**20
_RESULTS = f"{EVALS}/results?agent=a&version=1&set=core&run_id=r"
_JSON = {"Content-Type": "application/json"}
_PROTOBUF = {"Content-Type": "application/x-protobuf"}


def _upload(name, content):
    return {"url": f"{SETS}/core/cases/upload", "files": {"file": (name, content)}}


def _create(cases_json):
    return {"url": SETS, "content": f'{{"name": "s", "agent": "a", "cases": {cases_json}}}'}


def _field(number, content):
    size, length = len(content), b""
    while size > 127:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def _workbook(cell="A2", padding=0):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active[cell] = "input", "x"
    book.save(saved)
    with zipfile.ZipFile(saved, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings2.xml", bytes(padding))
    return saved.getvalue()


def _sheet(rows, text="x", count=2):
    strings = f'<sst uniqueCount="{count}"><si><t>input</t></si><si><t>{text}</t></si></sst>'
    sheet = f'<worksheet><sheetData><row><c t="s"><v>0</v></c></row>{rows}</sheetData></worksheet>'
    return _upload("c.xlsx", with_parts(workbook(["input"]), sheet=sheet, strings=strings))


def _merged():
    def merge(book):
        book.active.merge_cells("A2:A3000")

    return _upload(
        "c.xlsx",
        workbook(["input", "id"], ["x" * 30_000, 0], *([None, n] for n in range(1, 2999)), edit=merge),
    )


def _inspect_log():
    sample = json.dumps({"id": 1, "metadata": {"a": [[]] * 500_000}})
    parts = {"header.json": '{"eval": {"task": "t"}}'} | {f"samples/{n}.json": sample for n in range(15)}
    return _results(zipped(parts), "application/zip")


def _results(content, media_type="text/csv"):
    return {"url": _RESULTS, "content": content, "headers": {"Content-Type": media_type}}


def wide_results(rows, columns, cell="1"):
    header = ",".join(["case_id", *(f"score_m{n}" for n in range(columns))])
    return "".join([f"{header}\n", *(f"c{n}{f',{cell}' * columns}\n" for n in range(rows))])


def spans_with(*parts):
    """Each is what a span has after its ids."""
    spans = (
        _field(2, _field(1, bytes([n]) * 16) + _field(2, b"12345678") + own) for n, own in enumerate(parts, 1)
    )
    content = gzip.compress(_field(1, _field(2, b"".join(spans))))
    return {"url": "/v1/traces", "content": content, "headers": _PROTOBUF | {"Content-Encoding": "gzip"}}


def _nested(depth):
    return "[" * depth + "]" * depth


def _many_values():
    return '[{"input": [' + "{}," * 10**7 + "{}]}]"


def _aliases():
    levels = [f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join(["- input: x", "  a0: &a0 [x]", *levels])


OVERSIZED = {
    "a body": ("32 MiB", lambda: {"url": SETS, "content": bytes(33 * MIB)}),
    "a body in chunks": ("32 MiB", lambda: {"url": SETS, "content": (bytes(MIB) for _ in range(33))}),
    "a file": ("32 MiB", lambda: _upload("c.csv", bytes(33 * MIB))),
    "2 GiB, gzipped": (
        "64 MiB",
        lambda: {
            "url": "/v1/traces",
            "content": gzip.compress(bytes(16 * MIB)) * 128,
            "headers": _PROTOBUF | {"Content-Encoding": "gzip"},
        },
    ),
    "a workbook that inflates": ("MiB", lambda: _upload("c.xlsx", _workbook(padding=200 * MIB))),
    "a workbook's far cell": ("limit", lambda: _upload("c.xlsx", _workbook("XFD1048576"))),
    "a workbook's far row": (
        "5,000,000",
        lambda: _sheet(f'<row r="999999">{"<c/>" * 9000}<c><v>1</v></c></row>'),
    ),
    "a workbook's shared text": (
        "64 MiB",
        lambda: _sheet('<row><c t="s"><v>1</v></c></row>' * 9000, "x" * MIB),
    ),
    "a workbook's announced texts": ("3,000,000", lambda: _sheet("", count=4 * 10**9)),
    "a workbook's merged text": ("64 MiB", _merged),
    "an OpenDocument's repeated text": (
        "64 MiB",
        lambda: _upload("c.ods", opendocument(opendocument_row("input") + opendocument_row("x" * MIB, 9000))),
    ),
    "a column's name, in every row": (
        "64 MiB",
        lambda: _upload("c.csv", f"input,{'n' * MIB}\n" + "x,y\n" * 9000),
    ),
    "promptfoo's defaults, in every test": (
        "64 MiB",
        lambda: _upload(
            "c.json",
            json.dumps({"defaultTest": {"vars": {"a": "x" * MIB}}, "tests": [{"vars": {"b": 1}}] * 9000}),
        ),
    ),
    "an Inspect log's values": ("2,000,000", _inspect_log),
    "JSON depth": ("64 levels", lambda: _create(f'[{{"input": {_nested(70)}}}]')),
    "great JSON depth": ("64 levels", lambda: _create(_nested(MIB))),
    "JSON depth in a file": (
        "64 levels",
        lambda: _upload("c.jsonl", f'{{"input": {_nested(MIB)}}}'),
    ),
    "YAML depth": ("depth", lambda: _upload("c.yaml", f"- input: {_nested(MIB)}")),
    "JSON values": ("2,000,000", lambda: _create(_many_values())),
    "JSON values in a file": (
        "2,000,000",
        lambda: _upload("c.json", _many_values()),
    ),
    "YAML values": ("1,000,000", lambda: _upload("c.yaml", "- input: [" + "1," * 15 * MIB + "1]")),
    "YAML aliases": ("32 MiB", lambda: _upload("c.yaml", _aliases())),
    "cases": ("10,000", lambda: _create(json.dumps(cases(*map(str, range(10_001)))))),
    "very many cases": ("10,000", lambda: _create("[" + '{"input":"x"},' * 600_000 + '{"input":"x"}]')),
    "rows of CSV": ("10,000", lambda: _upload("c.csv", "input\n" + "x\n" * 15 * MIB)),
    "rows of JSONL": ("10,000", lambda: _upload("c.jsonl", '{"input":"x"}\n' * MIB)),
    "columns": ("1,000", lambda: _upload("c.csv", "input" + ",x" * 15 * MIB + "\nx\n")),
    "rows of results": ("100,000", lambda: _results("case_id,name,score\n" + "a,b,1\n" * 5 * MIB)),
    "scores in 500 columns": ("500,000 scores", lambda: _results(wide_results(4_000, 500))),
    "cells": (
        "3,000,000",
        lambda: _results("input" + "".join(f",c{n}" for n in range(900)) + ("\nx" + ",x" * 900) * 15_000),
    ),
    "events on a span": ("500,000 events", lambda: spans_with(b"\x5a\0" * 10**6)),
    "links on many spans": ("500,000 events and links", lambda: spans_with(*[b"\x6a\0" * 90_000] * 6)),
    "attributes on many spans": ("2,000,000 attributes", lambda: spans_with(*[b"\x4a\0" * 99_000] * 21)),
    "spans in protobuf": (
        "100,000",
        lambda: {
            "url": "/v1/traces",
            "content": _field(1, _field(2, b"\x12\0" * 15 * MIB)),
            "headers": _PROTOBUF,
        },
    ),
    "spans in a body that is cut short": (
        "not an OTLP",
        lambda: {
            "url": "/v1/traces",
            "content": _field(1, _field(2, b"\x12\0" * 100_002))[:-2],
            "headers": _PROTOBUF,
        },
    ),
    "spans after an unknown field": (
        "100,000",
        lambda: {
            "url": "/v1/traces",
            "content": b"\x78\1" + _field(1, _field(2, b"\x12\0" * 100_001)),
            "headers": _PROTOBUF,
        },
    ),
    "spans in JSON": (
        "100,000",
        lambda: {
            "url": "/v1/traces",
            "content": '{"resourceSpans":[{"scopeSpans":[{"spans":[' + "{}," * 900_000 + "{}]}]}]}",
            "headers": _JSON,
        },
    ),
    "predicates": (
        "100",
        lambda: {
            "url": f"{SETS}/core/cases/from-traces",
            "json": {"range": {"from": "0"}, "filters": [{"field": "a", "operator": "exists"}] * 101},
        },
    ),
}
