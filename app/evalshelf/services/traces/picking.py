"""Chooses the cases that a from-traces request gives, and says what a user should know of them."""

from dataclasses import dataclass, field

from evalshelf.contracts import limits
from evalshelf.contracts.cases import Case
from evalshelf.contracts.traces import AddedFromTraces, FromTraces
from evalshelf.rules.common.calls import from_stored
from evalshelf.rules.common.wording import as_text, listing, plural
from evalshelf.rules.traces.making import Made, make_case
from evalshelf.rules.traces.span_tree import Exchange
from evalshelf.services.traces import history
from evalshelf.services.traces.history import Earlier
from evalshelf.services.traces.lookup import load_trees
from evalshelf.services.traces.search import Matches, Search
from evalshelf.store import cases, evaluators, replays, traces
from evalshelf.store.database import Tx
from evalshelf.store.sets import StoredSet

DEFAULT_SAMPLE = 50
_TRACES_AT_ONCE = 200
_CAPTURE_HINT = (
    "Switch content capture on in the agent's instrumentation; for OpenTelemetry GenAI, set"
    " OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT. If only the late turns of long chats lack it, raise"
    " the SDK's OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT."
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


async def pick(
    tx: Tx, dataset_id: int, now: int, agent: str, stored: StoredSet | None, wanted: FromTraces
) -> tuple[list[Case], AddedFromTraces]:
    if wanted.failing_evaluator:
        name = await evaluators.spelling(tx, dataset_id, wanted.failing_evaluator)
        wanted = wanted.model_copy(update={"failing_evaluator": name})
    search = Search(tx, dataset_id, now, agent, wanted)
    matches = await search.matches()
    held = _Held(await cases.source_traces(tx, stored.at)) if stored else _Held()
    if stored and wanted.skip_duplicate_inputs:
        held.inputs = {as_text(one.case().input).strip() for one in await cases.versions(tx, stored.at)}
    used = set(held.sources.values())
    new = [i for i in matches if i not in used and held.id_for(i) not in held.sources]
    sample = wanted.sample or (len(wanted.trace_ids) if wanted.trace_ids else DEFAULT_SAMPLE)
    made: list[Made] = []
    duplicates = cut = 0
    read: dict[str, tuple[Exchange, Earlier]] = {}
    for index, trace_id in enumerate(new):
        if len(made) == sample:
            break
        if trace_id not in read:
            at_once = _TRACES_AT_ONCE if duplicates else min(_TRACES_AT_ONCE, sample - len(made))
            read = await _read(tx, dataset_id, new[index : index + at_once], matches)
        exchange, earlier = read[trace_id]
        one = make_case(held.id_for(trace_id), trace_id, exchange, earlier.messages, wanted)
        if wanted.skip_duplicate_inputs and (text := as_text(one.case.input)):
            if text in held.inputs:
                duplicates += 1
                continue
            held.inputs.add(text)
        made.append(one)
        held.sources[one.case.id] = trace_id
        cut += wanted.history and earlier.is_cut
    picked = [one.case for one in made]
    report = AddedFromTraces(
        matches=len(matches),
        already_present=len(matches) - len(new),
        added=len(picked),
        added_ids=[case.id for case in picked],
        duplicate_inputs=duplicates,
        warnings=await _about_cases(tx, dataset_id, wanted, made, cut),
        preview=picked if wanted.dry_run else None,
        beyond_sample=len(new) - len(picked) - duplicates,
    )
    report.warnings += await _about_search(tx, dataset_id, wanted.agent or agent, wanted, matches)
    if search.other_agents:
        others = listing(sorted(search.other_agents))
        report.warnings.append(f"The set is for {agent}, but a trace here is of {others}.")
    report.outside_window, is_all = await search.outside_window(but=used | matches.keys())
    if report.beyond_sample:
        more = plural(report.beyond_sample, "more matching trace")
        report.warnings.append(f"The sample of {sample:,} leaves out {more}.")
    if report.outside_window:
        more = plural(report.outside_window, "more matching trace")
        report.warnings.append(f"The time window leaves out {'' if is_all else 'at least '}{more}.")
    return picked, report


async def _read(
    tx: Tx, dataset_id: int, trace_ids: list[str], matches: Matches
) -> dict[str, tuple[Exchange, Earlier]]:
    # Most traces are one exchange without a history, which their own row tells.
    found = {
        row.trace_id: Exchange(
            row.input, row.answer, from_stored(row.tool_calls), row.agent_error, row.model, []
        )
        for row in await traces.without_history(tx, dataset_id, trace_ids)
        if [span.span_id for span in matches[row.trace_id]] == [row.agent_span_id]
    }
    for trace_id, tree in (await load_trees(tx, dataset_id, set(trace_ids) - found.keys())).items():
        matching = {span.span_id for span in matches[trace_id]}
        found[trace_id] = tree.exchange(next(node for node, _ in tree.walk if node.span_id in matching))
    earlier = await history.of_traces(tx, dataset_id, found)
    return {trace_id: (one, earlier.get(trace_id, Earlier([]))) for trace_id, one in found.items()}


async def _about_cases(tx: Tx, dataset_id: int, wanted: FromTraces, made: list[Made], cut: int) -> list[str]:
    warnings, picked = [], [one.case for one in made]
    if empty := sum(not case.input for case in picked):
        warnings.append(f"No input text was sent in {plural(empty, 'trace')}. {_CAPTURE_HINT}")
    if wanted.failing_evaluator and any(case.expected_tools or case.reference for case in picked):
        warnings.append(
            f"These traces failed {wanted.failing_evaluator}, so the tools or answers copied from them may be"
            " the very fault. Correct them in the cases, or copy neither."
        )
    sources = [case.source.trace_id for case in picked if case.source.trace_id and not wanted.trace_ids]
    if replayed := await replays.among(tx, dataset_id, sources):
        warnings.append(
            f"Eval runs, not real use, made {plural(len(replayed), 'trace')} here. You can skip replays."
        )
    if lost := sum(one.lost_history for one in made):
        warnings.append(
            f"{plural(lost, 'case lost its', 'cases lost their')} history: the turns before the last message,"
            " which may make no sense alone. The history option keeps them."
        )
    if cut:
        warnings.append(
            f"Only the last {limits.SESSION_TURNS} earlier turns were kept in {plural(cut, 'case')}."
        )
    if unknown := sum(one.lacks_arguments for one in made):
        warnings.append(
            f"The arguments of some calls were not sent in {plural(unknown, 'trace')}, so any will pass."
        )
    return warnings


async def _about_search(
    tx: Tx, dataset_id: int, agent: str, wanted: FromTraces, matches: Matches
) -> list[str]:
    warnings = []
    if wanted.trace_ids and (unmatched := set(wanted.trace_ids) - matches.keys()):
        warnings.append(
            f"No agent span or model call matches in {plural(len(unmatched), 'named trace')},"
            f" such as {min(unmatched)}."
        )
    elif not matches and agent not in (seen := await traces.agents(tx, dataset_id)) and seen:
        warnings.append(f"No trace is of the agent {agent!r}. The agents seen are: {', '.join(seen[:20])}.")
    if not matches and (name := wanted.failing_evaluator):
        known = await evaluators.scales(tx, dataset_id)
        if name not in known:
            warnings.append(
                f"No score is named {name!r}. Those seen are: {', '.join(list(known)[:20]) or 'none'}."
            )
    if len(matches) == limits.MATCHING_TRACES:
        warnings.append(f"Only the newest {limits.MATCHING_TRACES:,} matching traces were considered.")
    return warnings
