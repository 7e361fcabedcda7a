"""The one way in which runs, trials and scores change."""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Self

from msgspec.structs import replace

from evalshelf.contracts.errors import Conflict, Invalid
from evalshelf.contracts.runs import RunStatus, RunTotals
from evalshelf.rules.common.access import Caller
from evalshelf.rules.costs.usage import packed
from evalshelf.rules.runs.attribution import Attribution
from evalshelf.rules.runs.incoming import (
    IncomingScore,
    IncomingTrial,
    Results,
    TrialKey,
    last_of_each,
    respelt,
    scorers_of,
)
from evalshelf.rules.runs.scorers import Scorer, standing
from evalshelf.rules.scoring import names
from evalshelf.rules.scoring.passing import DEFAULT_SCALE, Scale
from evalshelf.services.common import authorship
from evalshelf.services.common.threads import offload
from evalshelf.services.runs import baselines, rows, tallies, totals
from evalshelf.services.runs.claims import RunClaim, attribution_of, check_same_run
from evalshelf.services.runs.lookup import run_status
from evalshelf.store import (
    accounts,
    evaluators,
    findings,
    jobs,
    replays,
    reviews,
    run_writes,
    runs,
    sets,
    trials,
    unsettled,
)
from evalshelf.store import scores as stored_scores
from evalshelf.store.database import Database, Tx
from evalshelf.store.run_writes import RunValues
from evalshelf.store.scores import ScoreValues
from evalshelf.store.tables import RunRow, ScoreRow

UNNAMED_SET = "unnamed"
_WARNINGS_KEPT, _SCORES_AT_ONCE = 10, 10_000


@dataclass
class RunWriter:
    """Holds the dataset's lock, guards approved baselines, and leaves the totals right after every call.

    Its methods take runs that were read inside its transaction.
    """

    tx: Tx
    caller: Caller
    now: int
    _scales: dict[str, Scale] | None = None

    @classmethod
    @asynccontextmanager
    async def open(cls, db: Database, caller: Caller, keep: bool = True) -> AsyncIterator[Self]:
        async with db.write() if keep else db.rehearse() as tx:
            await accounts.lock_dataset(tx, caller.dataset_id)
            yield cls(tx, caller, db.now())

    async def open_run(
        self,
        claim: RunClaim,
        status: RunStatus = "in_progress",
        quiet_at: int | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> RunRow:
        """The run that a harness will fill, begun if it is new. Refuses before it writes anything."""
        tx, dataset_id = self.tx, self.caller.dataset_id
        live = await sets.named(tx, dataset_id, claim.set) if claim.set else None
        if found := await runs.named(tx, dataset_id, claim.run_id):
            check_same_run(found.row, claim, live.id if live else None)
            baselines.check_takes_trials(found.row)
            await self._check_no_job_fills(found.row)
            return await self.attribute_run(found.row, claim.attribution)
        if live and (claim.set_revision or 0) > live.newest:
            raise Invalid.at("set_revision", f"the newest revision of {live.name} is {live.newest}")
        values = RunValues(
            dataset_id=dataset_id,
            run_id=claim.run_id,
            set_name=claim.set or UNNAMED_SET,
            set_id=live.id if live else None,
            set_revision=claim.set_revision or (live.newest if live else None),
            status=status,
            quiet_at=quiet_at,
            run_metadata=metadata,
            totals=RunTotals().model_dump_json(),
        )
        run = await run_writes.add_run(tx, values, claim.attribution, authorship.stamp(self.caller, self.now))
        return await run_writes.change_run(tx, run.id, totals=(await totals.begin(tx, run)).model_dump_json())

    async def set_status(self, run: RunRow, status: RunStatus) -> RunRow:
        changed = await run_writes.change_run(self.tx, run.id, status=status, quiet_at=None)
        await self._ask_for_review(changed)
        return changed

    async def finish(self, run: RunRow) -> RunRow:
        await self._check_no_job_fills(run)
        return await self.set_status(run, "completed")

    async def approve(self, run: RunRow) -> RunRow:
        """Makes the run its set's baseline, in place of any other."""
        if run_status(run, self.now) != "completed":
            raise Conflict("Only a completed run can be the baseline. Finish it first.")
        if active := await jobs.active(self.tx, run.id):
            job = active[0]
            raise Conflict(f"The job {job.id} is still writing to {run.run_id!r}. Wait for it, or cancel it.")
        for former in await run_writes.clear_baseline(self.tx, run):
            if former.id != run.id and await self._stand_last(former):
                await self.recount(former, None)
        return await run_writes.change_run(
            self.tx, run.id, is_baseline=True, status="completed", quiet_at=None
        )

    async def delete_run(self, run: RunRow) -> None:
        traced = set(filter(None, (await trials.trace_ids(self.tx, run.id)).values()))
        await run_writes.delete_run(self.tx, run.id)
        await replays.unflag(self.tx, run.dataset_id, traced)
        if run.set_id:
            await sets.purge(self.tx, run.set_id)

    async def record(self, run: RunRow, results: Results) -> None:
        """A score replaces an earlier one of the same trial, span, name and source."""
        results = Results(results.trials, await self._respelt(results.scores))
        await baselines.check_takes(self.tx, run, results)
        await self._put_trials(run, results.trials)
        await self._put_scores(run, results)

    async def record_pass(self, run: RunRow, name: str, version: int, given: Sequence[IncomingScore]) -> None:
        """A judge's whole pass. No verdict of this version gives way to an error, or on a baseline at all."""
        await baselines.check_takes_judge(self.tx, run, name, version)
        had = await stored_scores.errors(self.tx, run.id, name, version)
        decided = {key for key, error in had.items() if error is None}
        new = [s for s in given if s.trial not in decided or not (s.finding.error or run.is_baseline)]
        await self._put_scores(run, Results({}, new))
        await self._ask_for_review(run)

    async def record_file(self, run: RunRow, digest: str, results: Results, warnings: Sequence[str]) -> bool:
        """False for a file that the run took in before, which changes nothing: it could undo a later one."""
        if not await run_writes.remember_upload(self.tx, run.id, digest):
            return False
        renamed = [
            f"Scores named {given} were recorded under {first}, that evaluator's first spelling."
            for given, first in (await self._respellings(results.scores)).items()
        ]
        kept = list(dict.fromkeys([*run.file_warnings, *warnings, *renamed]))[:_WARNINGS_KEPT]
        if kept != run.file_warnings:
            run = await run_writes.change_run(self.tx, run.id, file_warnings=kept)
        await self.record(run, results)
        return True

    async def record_telemetry(self, run: RunRow, results: Results, quiet_at: int) -> None:
        """Its records carry their own time, and the newest stands. A resend changes nothing at all."""
        results = Results(results.trials, await self._respelt(results.scores))
        await baselines.check_takes(self.tx, run, results)
        is_new = await run_writes.put_newer_scores(
            self.tx, await self._rows(run, last_of_each(results.scores))
        )
        said = {
            key: replace(trial, answered=trial.answered and is_new) for key, trial in results.trials.items()
        }
        if await self._put_trials(run, said) or is_new:
            if run.quiet_at:
                run = await run_writes.change_run(self.tx, run.id, quiet_at=quiet_at)
            await self.recount(run, results.case_ids, scorers_of(results.scores))
            await self._ask_for_review(run)

    async def record_evaluator(self, run: RunRow, name: str, scores: Sequence[IncomingScore]) -> None:
        """All scores of one evaluator at once. A baseline that has just these is left as it is."""
        if not await baselines.holds(self.tx, run, await self._respelt(scores)):
            baselines.check_takes_evaluator(run, names.spelling(name, await self.scales()))
            await self.record(run, Results({}, scores))
            await self._ask_for_review(run)

    async def record_production(self, scores: Sequence[IncomingScore]) -> None:
        await run_writes.add_production_scores(self.tx, await self._rows(None, await self._respelt(scores)))

    async def see_production(self, counted: Collection[int], uncounted: Collection[int]) -> None:
        """Says which of these production scores count for their traces."""
        await run_writes.see_scores(self.tx, counted, True)
        await run_writes.see_scores(self.tx, uncounted, False)

    async def record_review(self, run: RunRow | None, score: IncomingScore) -> ScoreRow:
        """In place of a person's earlier score of the same name on the same trial, or trace and span."""
        [row] = await self._rows(run, await self._respelt([replace(score, source="human")]))
        stored = await run_writes.replace_score(self.tx, row)
        if run and score.trial:
            await self.recount(run, [score.trial.case_id])
        return stored

    async def delete_score(self, score: ScoreRow) -> None:
        in_runs = await runs.with_ids(self.tx, [score.run_pk] if score.run_pk else [])
        for run in in_runs:
            baselines.check_may_delete(run, score)
        await run_writes.delete_score(self.tx, score.id)
        for run in in_runs:
            # It may have been the last of its version.
            has_moved = score.source == "judge" and await self._stand_last(run)
            await self.recount(
                run, None if has_moved else [score.case_id or ""], () if score.source == "human" else None
            )

    async def attribute_run(self, run: RunRow, learnt: Attribution) -> RunRow:
        known = attribution_of(run)
        best = known.learning(learnt)
        if best == known or run.is_baseline:
            return run
        return await run_writes.attribute_run(self.tx, run.id, best)

    async def attribute_scores(self, learnt: Sequence[tuple[ScoreRow, Attribution]]) -> None:
        in_runs = await runs.with_ids(self.tx, {score.run_pk for score, _ in learnt if score.run_pk})
        approved = {run.id for run in in_runs if run.is_baseline}
        by_id = {score.id: attribution for score, attribution in learnt if score.run_pk not in approved}
        await run_writes.attribute_scores(self.tx, by_id)

    async def attach_scores(self, found: Sequence[tuple[ScoreRow, str, str]]) -> None:
        """Each to a trace and a span. In a run the span is part of a score's key, so that stays as it is."""
        places = {s.id: (trace_id, s.span_id if s.run_pk else span_id) for s, trace_id, span_id in found}
        await run_writes.attach_scores(self.tx, places)
        for run in await runs.with_ids(self.tx, {score.run_pk for score, *_ in found if score.run_pk}):
            traced = {
                TrialKey(score.case_id or "", score.trial or 0): IncomingTrial(trace_id)
                for score, trace_id, _ in found
                if score.run_pk == run.id and not run.is_baseline
            }
            await self._put_trials(run, traced)

    async def rescale(self, name: str, scale: Scale) -> None:
        """Decides every verdict of the evaluator again, on baselines too: a comparison needs one rule."""
        self._scales = None
        scored = await run_writes.redecide(self.tx, self.caller.dataset_id, name, scale)
        for run in await runs.with_ids(self.tx, scored):
            await self.recount(run, None)

    async def recount(
        self, run: RunRow, case_ids: Collection[str] | None, arrived: Collection[Scorer] | None = ()
    ) -> None:
        """Others call it when a trace has grown, since that can show a trial to have crashed."""
        scales = await self.scales()
        sums = await totals.recount(self.tx, run, case_ids, scales, arrived)
        figures = tallies.totals_of(run, sums, scales).model_dump_json()
        await run_writes.change_run(self.tx, run.id, totals=figures, usage=packed(sums.whole_usage))

    async def _put_scores(self, run: RunRow, results: Results) -> None:
        """The version that judges last stands, except on a baseline."""
        arrived = scorers_of(results.scores)
        judges = {scorer.name: scorer.judge_version for scorer in arrived if scorer.source == "judge"}
        known = await tallies.scorers_of(self.tx, run) if judges else ()
        rivals = {
            name: standing(known, name) if run.is_baseline else version
            for name, version in judges.items()
            if any((s.name, s.source) == (name, "judge") and s.judge_version != version for s in known)
        }
        scores = await offload(len(results.scores), last_of_each, results.scores)
        for start in range(0, len(scores), _SCORES_AT_ONCE):
            await run_writes.put_scores(
                self.tx, await self._rows(run, scores[start : start + _SCORES_AT_ONCE])
            )
        await self.recount(run, None if await self._stand(run, rivals) else results.case_ids, arrived)

    async def _stand(self, run: RunRow, versions: Mapping[str, int]) -> bool:
        """Whether the run must be counted afresh."""
        return any([await run_writes.stand(self.tx, run.id, *judge) for judge in versions.items()])

    async def _stand_last(self, run: RunRow) -> bool:
        return await self._stand(run, await stored_scores.last_versions(self.tx, run.id))

    async def _ask_for_review(self, run: RunRow) -> None:
        """A worker then tells webhooks if it is worse than the baseline."""
        if (run.status == "completed" or run.quiet_at) and not run.is_baseline:
            await reviews.ask(self.tx, self.caller.tenant_id, run, max(self.now, run.quiet_at or 0))

    async def _check_no_job_fills(self, run: RunRow) -> None:
        if run.status != "completed" and any(job.fills_run for job in await jobs.active(self.tx, run.id)):
            raise Conflict(f"A job is still running {run.run_id!r}. Wait for it, or cancel it.")

    async def _put_trials(self, run: RunRow, incoming: Mapping[TrialKey, IncomingTrial]) -> bool:
        """Whether any trial is new or changed."""
        stored = await trials.stored(self.tx, run.id, {key.case_id for key in incoming})
        changed, outputs = rows.changed_trials(run.id, incoming, stored), rows.outputs(run.id, incoming)
        await run_writes.put_trials(self.tx, changed)
        await run_writes.put_outputs(self.tx, outputs)
        # They may have been taken for real use.
        traced = {trial.trace_id for trial in changed if trial.trace_id}
        await unsettled.touch(self.tx, run.dataset_id, traced, self.now)
        await replays.flag_new(self.tx, run.dataset_id, traced)
        former = {trial.trace_id for trial in stored if trial.trace_id and traced} - traced
        await replays.unflag(self.tx, run.dataset_id, former)
        had = {(trial.case_id, trial.number) for trial in stored if trial.has_output}
        if replaced := {new.case_id for new in outputs if (new.case_id, new.number) in had}:
            await findings.forget_cases(self.tx, run.id, replaced)
        return bool(changed or outputs)

    async def _respellings(self, scores: Sequence[IncomingScore]) -> dict[str, str]:
        return names.respellings((score.name for score in scores), await self.scales())

    async def _respelt(self, scores: Sequence[IncomingScore]) -> Sequence[IncomingScore]:
        return respelt(scores, await self._respellings(scores))

    async def _rows(self, run: RunRow | None, scores: Sequence[IncomingScore]) -> list[ScoreValues]:
        stamp = authorship.stamp(self.caller, self.now)
        return rows.scores(scores, self.caller.dataset_id, run, await self._register(scores), stamp)

    async def _register(self, scores: Sequence[IncomingScore]) -> Mapping[str, Scale]:
        """Their evaluators."""
        scales = await self.scales()
        if new := {score.name for score in scores} - scales.keys():
            await evaluators.register(self.tx, self.caller.dataset_id, new)
            self._scales = {**scales, **dict.fromkeys(sorted(new), DEFAULT_SCALE)}
        return await self.scales()

    async def scales(self) -> Mapping[str, Scale]:
        if self._scales is None:
            self._scales = await evaluators.scales(self.tx, self.caller.dataset_id)
        return self._scales
