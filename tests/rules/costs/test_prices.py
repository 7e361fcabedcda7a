import random
from dataclasses import dataclass
from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.types import TieredPrices

from evalshelf.contracts.costs import ModelPrice
from evalshelf.rules.common.wording import dollars
from evalshelf.rules.costs import catalogue
from evalshelf.rules.costs.prices import Prices
from evalshelf.rules.costs.reported import as_columns, read_usage
from evalshelf.rules.costs.usage import PICO, TIERS, Use, one_call, summed, updated
from evalshelf.rules.scoring.answers import read_answer

AT = datetime(2026, 6, 1, 12, tzinfo=UTC)


def cost(*usage, own=()):
    return Prices(own).priced(usage, AT)


def test_a_sum_of_calls_costs_what_the_package_says_of_each():
    chance = random.Random(1)
    for model in ("gpt-4o", "gpt-5", "claude-sonnet-4-5", "gemini-2.5-pro", "deepseek-chat", "grok-4"):
        sizes = [*(chance.randrange(400_000) for _ in range(20)), 200_000, 200_001]
        calls = [one_call(model, size, chance.randrange(900), size // 3, size // 5) for size in sizes]
        names = "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"
        counts = [(c.input_tokens, c.output_tokens, c.cached_tokens, c.cache_write_tokens) for c in calls]
        usages = [genai_prices.Usage(**dict(zip(names, each, strict=True))) for each in counts]
        wanted = sum(
            genai_prices.calc_price(one, model, genai_request_timestamp=AT).total_price for one in usages
        )
        assert cost(*summed(calls))["cost_usd"] == pytest.approx(float(wanted)), model


def test_every_size_at_which_a_list_price_changes_is_a_tier():
    models = [model for provider in catalogue.load().providers for model in provider.models]
    prices = [price for model in models for price in vars(model.get_prices(AT)).values()]
    starts = {tier.start for price in prices if isinstance(price, TieredPrices) for tier in price.tiers}
    assert starts and starts <= set(TIERS)


@pytest.mark.parametrize(
    ("model", "listed"),
    [
        *(
            (name, "gpt-4o")
            for name in ("GPT-4o-2024-08-06", "openai/gpt-4o", "openai:gpt-4o", "azure/gpt-4o")
        ),
        ("models/gemini-2.5-flash", "gemini-2.5-flash"),
        ("anthropic/claude-sonnet-4.5", "claude-sonnet-4-5"),
        (
            "us.anthropic.claude-3-5-sonnet-20241022-v2:0",
            "regional.anthropic.claude-3-5-sonnet-20241022-v2:0",
        ),
        *((name, None) for name in ("deepseek-r1:7b", "ollama/llama3", "our-own", "/", "gpt-4o-tuned-by-us")),
    ],
)
def test_a_name_is_read_as_gateways_write_it(model, listed):
    assert catalogue.listed_as(model) == listed


def test_a_reported_cost_stands_over_an_admins_price_and_that_over_the_list():
    own, call = (
        [ModelPrice(model="gpt-4o", input_usd=1, output_usd=2)],
        ("gpt-4o-2024-08-06", 10**6, 10**6, 500),
    )
    assert cost(one_call(*call), own=own)["cost_usd"] == 3
    assert cost(one_call(*call, dollars=0.07), own=own)["cost_usd"] == 0.07


def test_unknown_is_never_zero_and_a_partial_sum_says_so():
    known, unpriced = one_call("gpt-4o", 1000, 0), one_call("our-own", 5, 5)
    assert cost() == {"cost_usd": None, "cost_partial": False, "cost_note": None}
    assert cost(unpriced) == {
        "cost_usd": None,
        "cost_partial": False,
        "cost_note": "No price is known for our-own.",
    }
    for gap in (unpriced, Use(), Use("gpt-4o"), one_call(None, 5, 5), one_call("gpt-4o", None, 0)):
        found = cost(known, gap)
        assert (found["cost_usd"], found["cost_partial"], bool(found["cost_note"])) == (0.0025, True, True)


@pytest.mark.parametrize(
    ("said", "use"),
    [
        ({"input_tokens": 9, "output_tokens": "2", "cost_usd": 0.5}, Use(None, 9, 2, paid=PICO // 2)),
        (
            {
                "model": "m",
                "usage": {
                    "prompt_tokens": 9,
                    "completion_tokens": 2,
                    "prompt_tokens_details": {"cached_tokens": 4},
                },
            },
            Use("m", 9, 2, 4),
        ),
        (
            {
                "usage": {
                    "input_tokens": 9,
                    "output_tokens": 2,
                    "cache_read_input_tokens": 4,
                    "cache_creation_input_tokens": 1,
                }
            },
            Use(None, 14, 2, 4, 1),
        ),
        ({"model": "m", "usage": {"prompt_tokens": 0, "completion_tokens": 0}}, Use("m")),
        ({"usage": {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 51}}, Use(None, 9, 42)),
        ({"input_tokens": 3, "output_tokens": 2, "cached_tokens": 40}, Use(None, 43, 2, 40)),
        ({"input_tokens": 9, "usage": {"input_tokens": 9, "cached_tokens": 4}}, Use(None, 9, None, 4)),
        (
            {
                "model": "m",
                "input_tokens": -1,
                "output_tokens": True,
                "cost_usd": float("nan"),
                "usage": 3,
                "cost": 5,
            },
            Use("m"),
        ),
    ],
)
def test_usage_is_read_from_each_providers_shape(said, use):
    assert list(read_usage(said)) == list(read_usage(as_columns([use]))) == [use]


def test_a_frameworks_result_gives_each_of_its_calls():
    @dataclass
    class RequestUsage:
        input_tokens: int
        output_tokens: int = 1
        cache_read_tokens: int = 2

    @dataclass
    class Response:
        usage: RequestUsage
        model_name: str = "m"

    @dataclass
    class Result:
        output: str

        def new_messages(self):
            return ["request", Response(RequestUsage(5)), Response(RequestUsage(7))]

    assert list(read_answer(Result("Hi")).usage) == [Use("m", 5, 1, 2), Use("m", 7, 1, 2)]


def test_a_later_row_keeps_what_it_leaves_out():
    calls = [Use("a", 5, 1, 2), Use(None, 7, 1)]
    assert updated(calls[:1], [Use(paid=3)]) == [Use("a", 5, 1, 2, paid=3)]
    assert updated(calls[:1], [Use(input_tokens=1)]) == [Use("a", 1, 1)]
    assert updated(calls, [Use("b", paid=3)]) == [Use("a", 5, 1, 2, paid=3), Use("b", 7, 1, paid=0)]


def test_a_call_that_is_taken_out_of_a_sum_leaves_no_trace():
    chance = random.Random(2)
    calls = [
        one_call(
            chance.choice(["a", None]),
            chance.randrange(300_000),
            5,
            dollars=chance.choice([None, chance.random()]),
        )
        for _ in range(200)
    ]
    assert set(summed(summed(calls), calls[50:])) == set(summed(calls[:50]))


@pytest.mark.parametrize(
    ("amount", "text"),
    [
        (None, "unknown"),
        (0, "$0.00"),
        (0.5, "$0.50"),
        (0.012345, "$0.0123"),
        (1.5e-7, "$0.00000015"),
        (0.9999, "$1.00"),
        (1234.5, "$1,234.50"),
    ],
)
def test_a_small_cost_never_reads_as_none(amount, text):
    assert dollars(amount) == text
