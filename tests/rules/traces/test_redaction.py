import pytest

from evalshelf.rules.traces.redaction import redact


@pytest.mark.parametrize(
    ("text", "placeholder"),
    [
        ("jo.ö+x@mail.example.com", "[EMAIL]"),
        ("+44 20 7946 0958", "[PHONE]"),
        ("(415) 555-0132", "[PHONE]"),
        ("4111 1111 1111 1111", "[CARD]"),
        ("378282246310005", "[CARD]"),
        ("sk-" + "a1" * 12, "[API_KEY]"),
    ],
)
def test_personal_data_becomes_a_placeholder(text, placeholder):
    assert redact(f"Use {text}, please") == f"Use {placeholder}, please"


@pytest.mark.parametrize(
    "text", ["order 1182", "order 4111111111111112", "on 2026-03-01 at 09:00", "$1,299.00"]
)
def test_orders_dates_and_prices_stay(text):
    assert redact(text) == text
