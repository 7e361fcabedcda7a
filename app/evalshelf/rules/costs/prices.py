"""What usage costs. A reported cost stands, then an admin's price, then the list price."""

import math
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from evalshelf.contracts.costs import ModelPrice, Rates
from evalshelf.rules.common.wording import listing, plural
from evalshelf.rules.costs import catalogue
from evalshelf.rules.costs.usage import PICO, Usage, Use, tokens_of


def needs_price(use: Use) -> bool:
    return use.paid is None and use.model is not None and use.has_tokens


class Prices:
    def __init__(self, own: Iterable[ModelPrice] = ()) -> None:
        self._own = {price.model.lower(): price.rates for price in own}
        self._rates: dict[tuple[str, int, datetime], Rates | None] = {}

    def dollars(self, use: Use, at: datetime) -> float | None:
        """Of the tokens that are known."""
        if use.paid is not None:
            return use.paid / PICO
        if not needs_price(use) or (rates := self._rates_of(use.model or "", use.tier, at)) is None:
            return None
        fresh = (use.input_tokens or 0) - use.cached_tokens - use.cache_write_tokens
        cached = use.cached_tokens * rates.cached + use.cache_write_tokens * rates.cache_write
        return (fresh * rates.input + cached + (use.output_tokens or 0) * rates.output) / 1e6

    def priced(self, usage: Usage, at: datetime, of: str | None = None) -> dict[str, Any]:
        """The fields of a `Priced`. `of` names what is summed, such as "trial", if not calls alone."""
        each = [self.dollars(use, at) for use in usage]
        known = [dollars for dollars in each if dollars is not None]
        unpaid = [(use, dollars) for use, dollars in zip(usage, each, strict=True) if use.paid is None]
        unpriced = sorted(
            {use.model or "" for use, dollars in unpaid if needs_price(use) and dollars is None}
        )
        unnamed = sum(use.calls for use, _ in unpaid if use.has_all_tokens and not use.model)
        uncounted = sum(use.calls for use, _ in unpaid if not use.has_all_tokens)
        gaps = [f"No price is known for {listing(unpriced)}."] * bool(unpriced)
        for count, lacking in ((unnamed, "The model is"), (uncounted, "Tokens are")):
            if count:
                some = plural(count, f"{of} or call", f"{of}s or calls") if of else plural(count, "call")
                where = "" if count == sum(use.calls for use in usage) else f" for {some}"
                gaps.append(f"{lacking} not reported{where}.")
        return {
            "cost_usd": round(math.fsum(known), 12) if known else None,
            "cost_partial": bool(known and gaps),
            "cost_note": " ".join(gaps) or None,
        }

    def metered(self, usage: Usage, at: datetime, of: str | None = None) -> dict[str, Any]:
        """The fields of a `Metered`."""
        if not usage:
            return {}
        tokens_in, tokens_out = tokens_of(usage)
        return self.priced(usage, at, of) | {
            "model": max(usage, key=lambda use: (use.model is not None, use.tokens)).model,
            "input_tokens": tokens_in if any(use.input_tokens is not None for use in usage) else None,
            "output_tokens": tokens_out if any(use.output_tokens is not None for use in usage) else None,
        }

    def _rates_of(self, model: str, size: int, at: datetime) -> Rates | None:
        if (key := (model, size, at)) not in self._rates:
            own = self._own.get(model.lower()) or self._own.get((catalogue.listed_as(model) or "").lower())
            self._rates[key] = own or catalogue.rates(*key)
        return self._rates[key]
