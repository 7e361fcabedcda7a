"""The Jinja environment, and how values read on a page."""

import json
import time
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any
from urllib.parse import quote
from zlib import crc32

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from litestar.plugins.jinja import JinjaTemplateEngine
from litestar.template import TemplateConfig

from evalshelf import assets
from evalshelf.contracts.case_checks import CheckType
from evalshelf.contracts.compare import DEFAULT_MARGIN
from evalshelf.contracts.judges import DEFAULT_MODEL, DEFAULT_PROVIDER
from evalshelf.contracts.matrix import MOST_RUNS
from evalshelf.contracts.sets import SAVED_FROM_COMPARE, SetSummary
from evalshelf.formats.files import cells
from evalshelf.formats.messages import Said, earlier_turns, find_messages, last_input
from evalshelf.rules.common import access, wording
from evalshelf.rules.common.chats import chat_in
from evalshelf.rules.compare.text_diff import mark_words
from evalshelf.rules.compare.trajectory import mark_calls
from evalshelf.rules.costs import figures
from evalshelf.rules.runs.totals import extent
from evalshelf.rules.scoring.passing import DEFAULT_THRESHOLD
from evalshelf.rules.scoring.references import any_of
from evalshelf.rules.scoring.starters import STARTERS
from evalshelf.services.common import links

_CHECK_VERBS: dict[CheckType, str] = {
    "contains": "contain",
    "equals": "equal",
    "regex": "match the regex",
    "number": "end on the number",
    "json_schema": "fit the JSON schema",
    "calls": "call",
}


def config() -> TemplateConfig[JinjaTemplateEngine]:
    environment = Environment(
        loader=FileSystemLoader(assets.TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (
        ago,
        conversation,
        gist,
        said_before,
        any_of,
        as_json,
        transcript,
        built_from,
        predicate,
        pc,
        trend_y,
        typed_names,
        typed_value,
    )
    shared = (
        extent,
        wording.plural,
        wording.as_text,
        wording.shorten,
        wording.p_value,
        wording.percent,
        wording.number,
        wording.signed,
        wording.points,
        wording.duration,
        wording.dollars,
    )
    environment.filters.update({function.__name__: function for function in (*filters, *shared)}, quote=quote)
    environment.globals.update(
        asset=asset,
        under=partial,
        mark_words=mark_words,
        cost_labels=figures.LABELS,
        cost_in_words=figures.in_words,
        most_runs=MOST_RUNS,
        mark_calls=mark_calls,
        check_verbs=_CHECK_VERBS,
        plain_url=links.url,
        place=links.place,
        who_may=access.who_may,
        may_delete_score=access.may_delete_score,
        default_threshold=DEFAULT_THRESHOLD,
        default_margin=DEFAULT_MARGIN,
        starters=STARTERS,
        default_model=DEFAULT_MODEL,
        default_provider=DEFAULT_PROVIDER,
    )
    return TemplateConfig(instance=JinjaTemplateEngine.from_environment(environment))


@cache
def asset(name: str) -> str:
    """The URL changes with the file, so that browsers can keep it."""
    return f"/static/{name}?v={crc32((assets.STATIC / name).read_bytes()):x}"


def pc(share: float) -> str:
    """A position in a chart. A macro would cost several times as much, for every point."""
    return f"{share * 100:.2f}%"


def trend_y(share: float) -> str:
    return f"{98 - share * 90:.1f}"


def ago(when: datetime) -> str:
    seconds = time.time() - when.timestamp()
    if -60 < seconds < 60:
        return "just now"
    if 0 < seconds < 86_400:
        return f"{seconds // 60:.0f} min ago" if seconds < 3600 else f"{seconds // 3600:.0f} h ago"
    return f"{when.day} {when:%b}" + ("" if when.year == datetime.now(UTC).year else f" {when.year}")


def conversation(value: Any) -> list[Said]:
    """Text is shown as it was written, even if it spells messages."""
    return [] if isinstance(value, str) else find_messages(value)


def gist(value: Any, length: int = 200) -> str:
    """One line for a table: of a conversation, what the user said last."""
    if options := any_of(value):
        value = " or ".join(map(wording.as_text, options))
    if isinstance(value, str):
        return wording.shorten(value, length)
    return wording.shorten(last_input(conversation(value)) or wording.as_text(value), length)


def said_before(value: Any) -> list[Said]:
    """What user and agent said in a conversation before that."""
    return [] if isinstance(value, str) else earlier_turns(conversation(value))


def transcript(value: Any) -> str:
    """Text to mark changes in: a plain chat has a line for each message."""
    chat = chat_in(value)
    if chat is not value or not chat or any(said.keys() != {"role", "content"} for said in chat):
        return wording.as_text(value)
    return "\n".join(f"{said['role']}: {wording.as_text(said['content'])}" for said in chat)


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def predicate(node: dict[str, Any]) -> str:
    """A filter, as people would say it if it is a plain one."""
    if "field" not in node:
        return as_json(node)
    return f"{node['field']} {node['op']} {wording.as_text(node.get('value'))}".strip()


def built_from(summary: SetSummary) -> str:
    if (summary.description or "").startswith(SAVED_FROM_COMPARE):
        return "saved from Compare"
    sources = summary.sources
    counts = {"traces": sources.trace, "upload": sources.upload, "hand-written": sources.hand_written}
    if sources.upload == summary.case_count > 0:
        return "file upload"
    return " · ".join(f"{kind} {count:,}" for kind, count in counts.items() if count) or "empty"


def typed_names(names: list[str]) -> str:
    """Tools or tags for a text field: with commas between, unless that would read back differently."""
    joined = ", ".join(names)
    return (
        joined
        if not joined.startswith(("[", "{")) and cells.names(joined) == names
        else wording.as_text(names)
    )


def typed_value(value: Any) -> tuple[str, bool]:
    """A value for a text area, and whether it is written as JSON. Browsers change carriage returns."""
    if value is None or (isinstance(value, str) and value and "\r" not in value):
        return value or "", False
    return (wording.as_text([value])[1:-1] if isinstance(value, str) else wording.as_text(value, 2)), True
