"""Several runs side by side, and one case in all of them."""

from dataclasses import dataclass

from evalshelf.contracts.base import Page
from evalshelf.contracts.compare import DEFAULT_MARGIN, CaseSide
from evalshelf.contracts.errors import Invalid, NotFound
from evalshelf.contracts.matrix import (
    LEAST_RUNS,
    MOST_RUNS,
    CaseOfLineup,
    Cell,
    Lineup,
    Matrix,
    MatrixCase,
    MatrixCaseDetail,
    MatrixQuery,
    MatrixRun,
)
from evalshelf.contracts.runs import is_alias
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.wording import plural
from evalshelf.rules.compare import matrix
from evalshelf.rules.compare.judges import Match
from evalshelf.rules.compare.matrix import Row
from evalshelf.rules.compare.pairing import Pair
from evalshelf.rules.sets.revisions import CaseVersion
from evalshelf.services.common import links
from evalshelf.services.common.threads import offload
from evalshelf.services.compare.compare import side_of
from evalshelf.services.compare.lookup import Compared, Reader, cases_in
from evalshelf.services.runs.costs import cost_of
from evalshelf.services.runs.lookup import find_run
from evalshelf.store.database import Database, Tx
from evalshelf.store.runs import StoredRun


@dataclass(frozen=True)
class _Loaded:
    lineup: matrix.Lineup
    # For each run, as the candidate. The first is the baseline, against itself.
    each: list[Compared]

    async def cases(self, tx: Tx, rows: list[Row]) -> dict[str, CaseVersion]:
        return await cases_in(
            tx, [one.candidate for one in reversed(self.each)], [row.case_id for row in rows]
        )

    def contract(self, row: Row, version: CaseVersion | None) -> MatrixCase:
        cells = [
            Cell(
                run_id=one.candidate.run.run_id,
                passed=tally and tally.passed,
                kind=kind,
                result=tally and tally.result(),
            )
            for one, tally, kind in zip(self.each, row.tallies, row.kinds, strict=True)
        ]
        is_shared = row.case_id in self.lineup.shared
        return MatrixCase(
            case_id=row.case_id, input=version and version.case().input, shared=is_shared, cells=cells
        )


async def of_runs(db: Database, caller: Caller, wanted: MatrixQuery) -> Matrix:
    caller.require("evals:read")
    async with db.read_much() as tx:
        loaded = await _load(tx, caller, db.now(), wanted, wanted.margin)
        lineup = loaded.lineup
        runs = [await _run(tx, caller, loaded, n) for n in range(len(loaded.each))]
        lists = {
            None: lineup.rows,
            "differ": [row for row in lineup.rows if row.differs],
            "all_fail": [row for row in lineup.rows if row.all_fail],
        }
        shown = wanted.cut(lists[wanted.show])
        versions = await loaded.cases(tx, shown)
    others = len(lineup.rows) - len(lineup.shared)
    left_out = (
        f"The figures leave out {plural(others, 'case')} that not every run has scored, or that were edited."
    )
    for run, count in zip(runs, lineup.unpaired, strict=True):
        left_out += f" {run.run_id} pairs {count:,} fewer than the baseline has." * bool(count)
    unset = {one.message: one for decision in lineup.decisions for one in decision.unset}
    listed = [loaded.contract(row, versions.get(row.case_id)) for row in shown]
    return Matrix(
        summary=matrix.summary(runs, wanted.margin),
        margin=wanted.margin,
        shared=len(lineup.shared),
        differ=len(lists["differ"]),
        all_fail=len(lists["all_fail"]),
        notes=[*[left_out] * bool(others), *unset],
        unset=list(unset.values()),
        runs=runs,
        cases=Page(count=len(lists[wanted.show]), results=listed),
        links=links.of_matrix(caller, [run.run_id for run in runs], wanted.margin, wanted),
    )


async def case(db: Database, caller: Caller, wanted: CaseOfLineup) -> MatrixCaseDetail:
    caller.require("evals:read")
    async with db.read_much() as tx:
        loaded = await _load(tx, caller, db.now(), wanted, DEFAULT_MARGIN)
        row = next((row for row in loaded.lineup.rows if row.case_id == wanted.case_id), None)
        if row is None:
            raise NotFound(f"None of these runs has a case {wanted.case_id!r}.")
        sides: list[CaseSide] = []
        for one, tally in zip(loaded.each, row.tallies, strict=True):
            alone = Pair(row.case_id, None, tally, "unchanged")
            pair = next((pair for pair in one.paired if pair.case_id == row.case_id), alone)
            sides.append(await side_of(tx, caller, one, pair, of_candidate=True))
        version = (await loaded.cases(tx, [row])).get(row.case_id)
    return MatrixCaseDetail(
        case=loaded.contract(row, version), stored=version and version.case(), sides=sides
    )


async def in_usual_order(db: Database, caller: Caller, ticked: Lineup) -> list[str]:
    """An approved baseline first, and then the oldest."""
    caller.require("evals:read")
    async with db.read() as tx:
        rows = [run.row for run in await _find(tx, caller, db.now(), ticked)]
    return [row.run_id for row in sorted(rows, key=lambda row: (not row.is_baseline, row.created_at, row.id))]


async def _find(tx: Tx, caller: Caller, now: int, wanted: Lineup) -> list[StoredRun]:
    """An alias is of the agent and set of the first run that is named by its id."""
    if not LEAST_RUNS <= len(wanted.runs) <= MOST_RUNS:
        raise Invalid.at("runs", f"takes {LEAST_RUNS} to {MOST_RUNS} runs, not {len(wanted.runs):,}")
    lead = next((name for name in wanted.runs if not is_alias(name)), wanted.runs[-1])
    first = await find_run(tx, caller, now, lead, wanted)
    found = [
        first if name == lead else await find_run(tx, caller, now, name, other=first.row)
        for name in wanted.runs
    ]
    ids = [run.row.run_id for run in found]
    if twice := next((run_id for run_id in ids if ids.count(run_id) > 1), None):
        raise Invalid.at("runs", f"names the run {twice!r} twice")
    return found


async def _load(tx: Tx, caller: Caller, now: int, wanted: Lineup, margin: float) -> _Loaded:
    baseline, *candidates = await _find(tx, caller, now, wanted)
    reader = await Reader.begin(tx, caller, now, wanted)
    pairs = [await reader.pair(baseline, candidate) for candidate in candidates]
    entries = [matrix.Entry(old.side, new.side, judges) for old, new, judges in pairs]
    cases = sum(new.run.cases for _, new, _ in pairs)
    lineup = await offload(cases, matrix.line_up, entries, reader.rescaled.scales, margin)
    pairs.insert(0, (pairs[0][0], pairs[0][0], Match()))
    return _Loaded(
        lineup,
        [reader.compared(*pair, decision) for pair, decision in zip(pairs, lineup.decisions, strict=True)],
    )


async def _run(tx: Tx, caller: Caller, loaded: _Loaded, n: int) -> MatrixRun:
    compared, left_out = loaded.each[n], loaded.lineup.left_out[n]
    decision, run = compared.decision, compared.candidate.run
    cases = {case_id: decision.candidate.tally.cases[case_id] for case_id in loaded.lineup.shared}
    unset = {one.message for one in decision.unset}
    notes = [note for note in compared.notes() if note not in unset] if n else []
    if left_out:
        notes.insert(
            0, f"It also has {plural(left_out, 'regression')} among the cases that the figures leave out."
        )
    problems = [
        p if n else p.model_copy(update={"message": p.message.replace("The candidate", "The baseline")})
        for p in decision.problems
    ]
    return MatrixRun(
        **dict(await cost_of(tx, caller, compared.candidate.row, cases)),
        run_id=run.run_id,
        run=run,
        verdict=decision.verdict if n else None,
        summary=matrix.summary_of(loaded.lineup, n) if n else "The baseline",
        fails_gate=any(
            evaluator.fails_gate for one in (decision, loaded.lineup.alone[n]) for evaluator in one.evaluators
        ),
        is_cleared=bool(
            n
            and decision.within_margin
            and decision.evaluators
            and not (left_out or compared.uncompared_failures())
        ),
        problems=problems,
        notes=notes,
        evaluators=[matrix.with_quality(evaluator, decision) for evaluator in decision.evaluators],
    )
