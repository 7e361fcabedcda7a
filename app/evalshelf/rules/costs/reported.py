"""Reads usage from the shapes in which providers, frameworks and harnesses report it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from evalshelf.contracts import limits
from evalshelf.contracts.costs import USAGE_FIELDS
from evalshelf.contracts.validation import clean
from evalshelf.rules.common.wording import shorten
from evalshelf.rules.costs.usage import PICO, UNREPORTED, Usage, Use, one_call, under, updated

_DETAILS = ("prompt_tokens_details", "input_tokens_details", "input_token_details")
_CACHED = ("cached_tokens", "cache_read_tokens", "cache_read", "prompt_cache_hit_tokens")
_WRITTEN = ("cache_write_tokens", "cache_creation")
# Anthropic's, which its `input_tokens` leaves out.
_CACHED_BESIDE, _WRITTEN_BESIDE = "cache_read_input_tokens", "cache_creation_input_tokens"


def read_usage(said: Mapping[str, Any]) -> Usage:
    """From `USAGE_FIELDS` and from `usage`: a provider's object, or a list with one for each call.

    What is no count or amount is left out, and so unknown.
    """
    # Beside an output, `cost` could be that of anything.
    given, whole = said.get("usage"), _read_call({**said, "cost": None})
    listed = given if isinstance(given, list | tuple) else [given]
    calls = [_read_call(one) if isinstance(one, Mapping) else UNREPORTED for one in listed]
    if len(calls) > 1:
        return under(calls, whole)
    return tuple(use for use in updated(calls, [whole]) if use != UNREPORTED)


def as_columns(usage: Usage) -> dict[str, Any]:
    """What `read_usage` reads back."""
    calls = []
    for use in usage:
        cached = use.cached_tokens or None, use.cache_write_tokens or None
        cost = None if use.paid is None else use.paid / PICO
        values = use.model, use.input_tokens, use.output_tokens, *cached, cost, use.from_spans or None
        named = zip((*USAGE_FIELDS, "from_spans"), values, strict=True)
        calls.append({name: value for name, value in named if value is not None})
    return {"usage": calls} if any(calls) else {}


def _read_call(said: Mapping[str, Any]) -> Use:
    details: Mapping[str, Any] = next(
        (said[key] for key in _DETAILS if isinstance(said.get(key), Mapping)), {}
    )
    model, tokens_in = said.get("model"), _count(said, "input_tokens")
    cached_beside, written_beside = _count(said, _CACHED_BESIDE) or 0, _count(said, _WRITTEN_BESIDE) or 0
    tokens_in = (
        _count(said, "prompt_tokens") if tokens_in is None else tokens_in + cached_beside + written_beside
    )
    tokens_out = _count(said, "output_tokens", "completion_tokens")
    if not (tokens_in or tokens_out):
        # So say servers that count nothing.
        tokens_in = tokens_out = None
    elif tokens_in and tokens_out is not None and not cached_beside + written_beside:
        # Some providers count reasoning in the total alone, and charge it as output.
        tokens_out = max(tokens_out, (_count(said, "total_tokens") or 0) - tokens_in)
    use = one_call(
        shorten(clean(model.strip()), 255) or None if isinstance(model, str) else None,
        tokens_in,
        tokens_out,
        _count(said, *_CACHED) or _count(details, *_CACHED) or cached_beside,
        _count(said, *_WRITTEN) or _count(details, *_WRITTEN) or written_beside,
        _amount(said, ("cost_usd", "cost"), limits.DOLLARS),
    )
    return replace(use, from_spans=True) if said.get("from_spans") is True else use


def _count(said: Mapping[str, Any], *keys: str) -> int | None:
    found = _amount(said, keys, limits.TOKENS)
    return None if found is None else round(found)


def _amount(said: Mapping[str, Any], keys: tuple[str, ...], most: float) -> float | None:
    for key in keys:
        if (value := said.get(key)) is not None and not isinstance(value, bool):
            with suppress(ValueError, TypeError, OverflowError):
                if 0 <= (number := float(value)) <= most:
                    return number
    return None
