"""Times `evalshelf diff` on two files of 1,000 cases, from the command's start to its end."""

import argparse
import copy
import json
import random
import subprocess
import tempfile
import time
import zipfile
from pathlib import Path
from statistics import median

from tests.support.api import jsonl
from tests.support.data import RESULTS
from tests.support.workbooks import Shown, workbook

CASES = range(1000)
HEADER = ["question", "answer", "faithfulness", "correct", "relevance"]


def wide(version):
    chance = random.Random(version)
    for n in CASES:
        correct = int(chance.random() < 1.05 - 0.15 * version)
        yield [
            f"Where is order {n}?",
            "On its way. " * chance.randint(1, 9),
            chance.random(),
            correct,
            chance.random(),
        ]


def as_csv(version):
    return "".join(",".join(map(str, row)) + "\n" for row in [HEADER, *wide(version)]).encode()


def as_workbook(version):
    return workbook(HEADER, *([*row[:2], Shown(row[2], "0%"), *row[3:]] for row in wide(version)))


def with_trials(version):
    chance, used = random.Random(version), {"model": "gpt-4o", "input_tokens": 100, "output_tokens": 20}
    return jsonl(
        {"case_id": f"c{n}", "trial": trial, "name": name, "output": row[1], **used}
        | {"score": int(chance.random() < 1.05 - 0.15 * version)}
        for n, row in enumerate(wide(version))
        for trial in range(3)
        for name in "ab"
    ).encode()


def of_promptfoo(version):
    output = json.loads((RESULTS / f"promptfoo/v{version}.json").read_bytes())
    rows = sorted(output["results"]["results"], key=lambda row: row["testIdx"])
    output["results"]["results"] = [copy.deepcopy(rows[n % len(rows)]) for n in CASES]
    for n, row in enumerate(output["results"]["results"]):
        row["testCase"]["description"] += str(n)
    return json.dumps(output, indent=2).encode()


def of_inspect(version):
    with (
        zipfile.ZipFile(RESULTS / f"inspect/v{version}-deflate.eval") as log,
        tempfile.TemporaryFile() as file,
    ):
        samples = [json.loads(log.read(name)) for name in sorted(log.namelist()) if "epoch_1" in name]
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as larger:
            larger.writestr("header.json", log.read("header.json"))
            for n in CASES:
                larger.writestr(
                    f"samples/{n}_epoch_1.json", json.dumps(samples[n % len(samples)] | {"id": n})
                )
        file.seek(0)
        return file.read()


KINDS = {
    "CSV with 3 metrics": as_csv,
    "The same as xlsx, with number formats": as_workbook,
    "promptfoo's JSON": of_promptfoo,
    "Inspect's `.eval`": of_inspect,
    "JSONL with 3 trials, 2 metrics and usage": with_trials,
}


def seconds(command):
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.startswith("Worse"), done.stdout + done.stderr
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evalshelf", type=Path, required=True, help="The environment that holds it.")
    command = [parser.parse_args().evalshelf / "bin/evalshelf", "diff"]
    print("| Files | Seconds |\n| --- | --- |")
    for kind, make in KINDS.items():
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, f"v{version}") for version in (1, 2)]
            for version, file in enumerate(files, 1):
                file.write_bytes(make(version))
            print(f"| {kind} | {median(seconds([*command, *files]) for _ in range(7)):.2f} |")


if __name__ == "__main__":
    main()
