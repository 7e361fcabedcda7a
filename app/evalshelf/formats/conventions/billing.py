"""What a span says of its price beyond its tokens, in any convention."""

from evalshelf.contracts import limits
from evalshelf.formats.conventions.reading import count_in, first_in
from evalshelf.formats.otlp.model import Attributes

_CACHED = (
    *("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"),
    *("gen_ai.usage.input_tokens.cached", "gen_ai.usage.details.cache_read_tokens"),
    *("llm.token_count.prompt_details.cache_read", "ai.usage.cachedInputTokens"),
    "ai.usage.inputTokenDetails.cacheReadTokens",
)
_WRITTEN = (
    *("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens"),
    *("gen_ai.usage.cache_write_input_tokens", "gen_ai.usage.details.cache_write_tokens"),
    *("llm.token_count.prompt_details.cache_write", "ai.usage.inputTokenDetails.cacheWriteTokens"),
)
_COST = "gen_ai.usage.cost", "llm.cost.total"
_ANY = frozenset([*_CACHED, *_WRITTEN, *_COST])


def billing_in(attributes: Attributes) -> tuple[int, int, float | None] | None:
    if _ANY.isdisjoint(attributes):
        return None
    cost = first_in(attributes, *_COST)
    # Gateways write 0 for a model whose price they lack.
    dollars = cost if type(cost) in (int, float) and 0 < cost <= limits.DOLLARS else None
    found = count_in(attributes, *_CACHED), count_in(attributes, *_WRITTEN), dollars
    return found if any(found) else None
