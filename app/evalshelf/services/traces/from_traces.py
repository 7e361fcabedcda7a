"""Builds cases from traces."""

from dataclasses import dataclass, field

from evalshelf.contracts import limits
from evalshelf.contracts.cases import Case, Source
from evalshelf.contracts.sets import NewSet
from evalshelf.contracts.traces import AddedFromTraces, FromTraces
from evalshelf.rules.common.access import Caller
from evalshelf.rules.common.wording import as_text, plural
from evalshelf.rules.traces.redaction import redact
from evalshelf.rules.traces.span_tree import Exchange
from evalshelf.services.sets.lookup import find_set
from evalshelf.services.sets.writer import SetWriter, add_set, check_room
from evalshelf.services.traces import search
from evalshelf.services.traces.lookup import load_trees
from evalshelf.services.traces.search import Matches
from evalshelf.store import cases, evaluators, traces, trials
from evalshelf.store.database import Database, Tx
from evalshelf.store.sets import StoredSet

DEFAULT_SAMPLE = 50
_TRACES_AT_ONCE = 200
_CAPTURE_HINT = (
    "Switch content capture on in the agent's instrumentation; for OpenTelemetry GenAI, set"
    " OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT."
)


@dataclass
class _Held:
    """What the set has, and what has been picked for it so far."""

    # The source trace of each case id.
    sources: dict[str, str | None] = field(default_factory=dict)
    inputs: set[str] = field(default_factory=set)

    def id_for(self, trace_id: str) -> str:
        """Two traces can share their first 16 digits, and the second then keeps all 32."""
        short = f"trace-{trace_id[:16]}"
        return short if self.sources.get(short) in (None, trace_id) else f"trace-{trace_id}"


async def add(
    db: Database, caller: Caller, name: str, wanted: FromTraces, if_match: str | None = None
) -> AddedFromTraces:
    _authorise(caller, wanted)
    if wanted.dry_run:
        async with db.read() as tx:
            stored = await find_set(tx, caller, name)
            picked, report = await _pick(tx, caller, db.now(), stored.revision.agent, stored, wanted)
        check_room(stored.case_count + len(picked))
        return report
    async with db.write() as tx:
        writer = await SetWriter.open(tx, caller, db.now(), name, if_match)
        picked, report = await _pick(
            tx, caller, db.now(), writer.stored.revision.agent, writer.stored, wanted
        )
        await writer.append(picked, "Added cases from traces")
    return report


async def create_set(db: Database, caller: Caller, new: NewSet, wanted: FromTraces) -> AddedFromTraces:
    """In one transaction, so that a failure leaves no empty set behind."""
    _authorise(caller, wanted)
    async with db.read() if wanted.dry_run else db.write() as tx:
        picked, report = await _pick(tx, caller, db.now(), new.agent, None, wanted)
        if not wanted.dry_run:
            await add_set(
                tx, caller, db.now(), new.model_copy(update={"cases": picked}), "Created from traces"
            )
    return report


def _authorise(caller: Caller, wanted: FromTraces) -> None:
    caller.require("evals:write", "traces:read")
    if wanted.failing_evaluator:
        caller.require("logs:read")


async def _pick(
    tx: Tx, caller: Caller, now: int, agent: str, stored: StoredSet | None, wanted: FromTraces
) -> tuple[list[Case], AddedFromTraces]:
    if wanted.failing_evaluator:
        name = await evaluators.spelling(tx, caller.dataset_id, wanted.failing_evaluator)
        wanted = wanted.model_copy(update={"failing_evaluator": name})
    matches = await search.find(tx, caller.dataset_id, now, agent, wanted)
    held = _Held(await cases.source_traces(tx, stored.at)) if stored else _Held()
    if stored and wanted.skip_duplicate_inputs:
        held.inputs = {
            as_text(version.case().input).strip() for version in await cases.versions(tx, stored.at)
        }
    used = set(held.sources.values())
    new = [
        trace_id for trace_id in matches if trace_id not in used and held.id_for(trace_id) not in held.sources
    ]
    sample = wanted.sample or (len(wanted.trace_ids) if wanted.trace_ids else DEFAULT_SAMPLE)
    picked: list[Case] = []
    duplicates = 0
    exchanges: dict[str, Exchange] = {}
    for index, trace_id in enumerate(new):
        if len(picked) == sample:
            break
        if trace_id not in exchanges:
            exchanges = await _exchanges(tx, caller, new[index : index + _TRACES_AT_ONCE], matches)
        case = _case(held.id_for(trace_id), trace_id, exchanges[trace_id], wanted)
        if wanted.skip_duplicate_inputs and case.input and case.input in held.inputs:
            duplicates += 1
            continue
        picked.append(case)
        held.sources[case.id] = trace_id
        held.inputs.add(case.input)
    return picked, AddedFromTraces(
        matches=len(matches),
        already_present=len(matches) - len(new),
        added=len(picked),
        added_ids=[case.id for case in picked],
        duplicate_inputs=duplicates,
        warnings=await _warnings(tx, caller, wanted.agent or agent, wanted, matches, picked),
        preview=picked if wanted.dry_run else None,
    )


async def _exchanges(tx: Tx, caller: Caller, trace_ids: list[str], matches: Matches) -> dict[str, Exchange]:
    found = {}
    for trace_id, tree in (await load_trees(tx, caller.dataset_id, trace_ids)).items():
        matching = {span.span_id for span in matches[trace_id]}
        found[trace_id] = tree.exchange(next(node for node, _ in tree.walk if node.span_id in matching))
    return found


def _case(case_id: str, trace_id: str, exchange: Exchange, wanted: FromTraces) -> Case:
    text = redact if wanted.redact else str
    return Case(
        id=case_id,
        input=text(exchange.input or ""),
        expected_tools=exchange.tools if wanted.expected_tools else [],
        reference=text(exchange.answer) if wanted.reference_from_answer and exchange.answer else None,
        tags=wanted.tags,
        source=Source(kind="trace", trace_id=trace_id),
    )


async def _warnings(
    tx: Tx, caller: Caller, agent: str, wanted: FromTraces, matches: Matches, picked: list[Case]
) -> list[str]:
    warnings = []
    if empty := sum(not case.input for case in picked):
        warnings.append(f"No input text was sent in {plural(empty, 'trace')}. {_CAPTURE_HINT}")
    if wanted.failing_evaluator and any(case.expected_tools or case.reference for case in picked):
        warnings.append(
            f"These traces failed {wanted.failing_evaluator}, so the tools or answers copied from them may be"
            " the very fault. Correct them in the cases, or copy neither."
        )
    sources = [case.source.trace_id for case in picked if case.source.trace_id and not wanted.trace_ids]
    if replays := await trials.traces_among(tx, caller.dataset_id, sources):
        warnings.append(
            f"Eval runs, not real use, made {plural(len(replays), 'trace')} here. You can skip replays."
        )
    if wanted.trace_ids and (unmatched := set(wanted.trace_ids) - matches.keys()):
        warnings.append(
            f"No agent span matches in {plural(len(unmatched), 'named trace')}, such as {min(unmatched)}."
        )
    elif not matches and agent not in (seen := await traces.agents(tx, caller.dataset_id)) and seen:
        warnings.append(f"No trace is of the agent {agent!r}. The agents seen are: {', '.join(seen[:20])}.")
    if not matches and (name := wanted.failing_evaluator):
        known = await evaluators.scales(tx, caller.dataset_id)
        if name not in known:
            warnings.append(
                f"No score is named {name!r}. Those seen are: {', '.join(list(known)[:20]) or 'none'}."
            )
    if len(matches) == limits.MATCHING_TRACES:
        warnings.append(f"Only the newest {limits.MATCHING_TRACES:,} matching traces were considered.")
    return warnings
