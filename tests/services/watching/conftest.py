import pytest

from tests.support.judging import by_words, save


@pytest.fixture
def judge(api, register):
    """Passes the answer `good`, until its `answer` is replaced."""
    stub = register("openai", by_words)
    save(api, name="tone", llm_name="gpt-4o-mini")
    return stub
