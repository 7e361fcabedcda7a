"""List prices, from the data that comes with the genai-prices package. It is never fetched."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from evalshelf.contracts.costs import Rates

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo

_OF_BEDROCK = re.compile(r"[a-z.]+\.[\w.-]+-v\d+(:\d+)?")


@cache
def load() -> "DataSnapshot":
    """Late, since it takes 11 MiB and a tenth of a second."""
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot()


def is_loaded() -> bool:
    return load.cache_info().currsize > 0


def listed_as(model: str) -> str | None:
    """Such as `gpt-4o` for `openai/gpt-4o-2024-08-06`."""
    return found.id if (found := _find(model)) else None


def rates(model: str, size: int, at: datetime) -> Rates | None:
    """Those that held at that time, for a call with an input of that size."""
    from genai_prices.types import calc_unit_price

    if not (found := _find(model)):
        return None
    price = found.get_prices(at)
    each = price.input_mtok, price.output_mtok, price.cache_read_mtok, price.cache_write_mtok
    input, output, *cached = (
        None if one is None else float(calc_unit_price(one, 1, size, 1)) for one in each
    )
    return None if input is None else Rates.of(input, output or 0, *cached)


@lru_cache(maxsize=1024)
def _find(model: str) -> "ModelInfo | None":
    for provider, name in _readings(model.lower()):
        with suppress(LookupError):
            return load().find_provider_model(name, None, provider, None)[1]
    return None


def _readings(model: str) -> Iterator[tuple[str | None, str]]:
    """Each a provider, if the name gives one, and its name for the model."""
    model = model.removeprefix("models/")
    if _OF_BEDROCK.fullmatch(model):
        yield "aws", model
    if prefixed := re.fullmatch(r"([^/:]+)[/:](.+)", model):
        # So a local model with a tag, such as deepseek-r1:7b, is not taken for the hosted one.
        yield prefixed[1], prefixed[2]
        yield "openrouter", model
    else:
        yield None, model
        # The package does not tell their provider from the names of its embedding models.
        yield "openai", model
