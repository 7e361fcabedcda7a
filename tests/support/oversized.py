"""A request just past each stated limit, or far past it in few bytes, with what its refusal says."""

import gzip
import io
import json
import zipfile

import openpyxl

from tests.support.api import EVALS, SETS, cases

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
    "rows of results": (
        "100,000",
        lambda: {
            "url": _RESULTS,
            "content": "case_id,name,score\n" + "a,b,1\n" * 5 * MIB,
            "headers": {"Content-Type": "text/csv"},
        },
    ),
    "spans in protobuf": (
        "100,000",
        lambda: {
            "url": "/v1/traces",
            "content": _field(1, _field(2, b"\x12\0" * 15 * MIB)),
            "headers": _PROTOBUF,
        },
    ),
    "spans in a body that is cut short": (
        "100,000",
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
