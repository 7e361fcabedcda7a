"""What something cost, and the prices that an admin has set."""

from typing import Annotated, NamedTuple

from pydantic import Field

from evalshelf.contracts import limits
from evalshelf.contracts.base import Input, Name, Output

# The names of a result's columns, and of an answer's keys.
USAGE_FIELDS = ("model", "input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens", "cost_usd")
Tokens = Annotated[int, Field(ge=0, le=limits.TOKENS)]
Dollars = Annotated[float, Field(ge=0, le=limits.DOLLARS)]


class Priced(Output):
    cost_usd: float | None = Field(default=None, description="Null if it is unknown.")
    cost_partial: bool = Field(default=False, description="`cost_usd` leaves something out.")
    cost_note: str | None = Field(default=None, description="Why it is unknown or partial.")


class Metered(Priced):
    """Tokens are null if none were reported."""

    model: str | None = Field(default=None, description="Of several, the one with the most tokens.")
    input_tokens: int | None = Field(default=None, description="Cached ones included.")
    output_tokens: int | None = None


class Cost(Output):
    """Over trials, without reruns. A figure that no trial has is null."""

    p95_latency_ms: float | None
    mean_tokens: float | None
    p50_latency_ms: float | None = None
    mean_cost_usd: float | None = None
    cost_interval: tuple[float, float] | None = Field(default=None, description="95%, of `mean_cost_usd`.")
    partial: list[str] = Field(default_factory=list, description="The figures that some trials lack.")
    cost_note: str | None = Field(default=None, description="Why `mean_cost_usd` is unknown or partial.")


class Rates(NamedTuple):
    """In dollars for a million tokens."""

    input: float
    output: float
    cached: float
    cache_write: float

    @classmethod
    def of(cls, input: float, output: float, cached: float | None, cache_write: float | None) -> "Rates":
        return cls(input, output, *(input if rate is None else rate for rate in (cached, cache_write)))


class ModelPrice(Input):
    """In US dollars for a million tokens."""

    model: Name
    input_usd: Dollars
    output_usd: Dollars
    cached_usd: Dollars | None = Field(default=None, description="Default: that of other input.")
    cache_write_usd: Dollars | None = Field(default=None, description="Default: that of other input.")

    @property
    def rates(self) -> Rates:
        return Rates.of(self.input_usd, self.output_usd, self.cached_usd, self.cache_write_usd)
