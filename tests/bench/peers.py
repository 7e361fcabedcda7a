"""Measures Evalshelf beside a bare sqlite3 floor and, given their environments, Phoenix and MLflow."""

import argparse
import signal
import statistics
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.bench import floor
from tests.bench.mlflow import MLflow
from tests.bench.ours import Evalshelf
from tests.bench.phoenix import Phoenix

# Each measure's title, and how many times better than the better peer it should be.
MEASURES = {
    "create": ("Create a set of 10,000 cases", 35),
    "pull": ("Pull it", 50),
    "append": ("Append 100", 8),
    "page": ("A page of 50 cases", 1),
    "ingest": ("Ingest 10,000 spans, until readable", 25),
    "from_traces": ("1,000 cases from traces", 35),
    "record": ("Record a run of 6,000 scores", 120),
    "compare": ("Compare two such runs", 40),
    "compare_passes": ("Compare 10,000 cases, of 10 trials that pass or fail", None),
    "compare_continuous": ("The same, of 3 trials with 3 continuous scores", None),
    "verdict_1": ("The same, of 1 trial with calls and usage", None),
    "causes_1": ("With its causes", None),
    "verdict_3": ("The same, of 3 such trials", None),
    "causes_3": ("With their causes", None),
    "score_small": ("One score into a run of 500", None),
    "score_large": ("One score into a run of 50,000", None),
    "start": ("Second start", 4),
    "memory": ("Idle memory, MiB", 4),
    "size": ("Installed size, MiB", 4),
    "javascript": ("JavaScript on a page, compressed, KB", None),
}


def measure(kind, venv, args):
    samples = {}

    @contextmanager
    def fresh():
        with tempfile.TemporaryDirectory() as home:
            server = kind(venv, Path(home), args.port)
            server.samples = samples
            try:
                yield server
            finally:
                server.stop(signal.SIGKILL)

    with fresh() as server:
        # This start is not timed: it fills the bytecode and page caches.
        server.start()
        server.measure_runs(int(2_000 * args.scale), args.repeats)
        if kind is Evalshelf:
            server.measure_small_writes(args.scale)
            server.measure_repeats(int(10_000 * args.scale), args.repeats)
            server.measure_causes(int(10_000 * args.scale), args.repeats)
    for _ in range(args.repeats):
        with fresh() as server:
            server.measure_start()
            server.measure_sets(int(10_000 * args.scale))
            server.measure_traces(int(2_000 * args.scale))
    files = [f for f in venv.rglob("*") if f.is_file() and not f.is_symlink() and f.suffix != ".pyc"]
    return samples | {"size": [sum(file.stat().st_size for file in files) / 2**20]}


def report(samples):
    medians = {
        who: {name: statistics.median(v) for name, v in measured.items()} for who, measured in samples.items()
    }
    print(f"| Server CPU seconds | {' | '.join(medians)} | Times better | Target |")
    print("|" + " --- |" * (len(medians) + 3))
    for name, (title, target) in MEASURES.items():
        cells = [f"{row[name]:.3g}" if name in row else "" for row in medians.values()]
        peers = [medians[who][name] for who in ("Phoenix", "MLflow") if name in medians.get(who, ())]
        ratio = min(peers) / medians["Evalshelf"][name] if peers else None
        verdict = (
            [f"{ratio:.3g}", f"{target}, {'met' if ratio >= target else '**missed**'}"] if ratio else ["", ""]
        )
        print(f"| {' | '.join([title, *cells, *verdict])} |")


def main():
    def folder(text):
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evalshelf", type=folder, default=Path(sys.prefix), help="its virtual environment")
    parser.add_argument("--phoenix", type=folder, help="its virtual environment")
    parser.add_argument("--mlflow", type=folder, help="its virtual environment")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1.0, help="of every workload, up to 1")
    parser.add_argument("--port", type=int, default=16000)
    args = parser.parse_args()
    samples = {"Evalshelf": measure(Evalshelf, args.evalshelf, args), "sqlite3": {}}
    for _ in range(args.repeats):
        with tempfile.TemporaryDirectory() as home:
            floor.measure(Path(home), args.scale, samples["sqlite3"])
    for kind, venv in ((Phoenix, args.phoenix), (MLflow, args.mlflow)):
        if venv:
            samples[kind.__name__] = measure(kind, venv, args)
    report(samples)


main()
