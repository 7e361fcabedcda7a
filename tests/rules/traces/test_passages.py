import json

from hypothesis import given
from hypothesis import strategies as st

from evalshelf.rules.traces.passages import Packed, pack

PIECES = st.sampled_from(['"', "\\", "{", "}", "é😀", "x" * 70, '{"a": 1}, ' * 120, "\n", "\0"]) | st.text(
    max_size=5
)


@given(st.lists(st.lists(PIECES, max_size=8).map("".join), max_size=6))
def test_any_json_text_comes_back(values):
    text, passages = json.dumps(values, ensure_ascii=False), {}
    packed = Packed(pack(text, passages))
    assert packed.text(passages) == text and set(packed.digests) == passages.keys()


def test_many_short_messages_are_shared_too():
    passages, history = {}, [{"role": "user", "content": f"Yes {n}"} for n in range(400)]
    texts = [json.dumps({"id": "x" * n, "messages": json.dumps(history[:n])}) for n in range(1, 60)]
    texts += [json.dumps({"id": "y", "messages": json.dumps(history[:n])}) for n in range(60, 400)]
    packed = [pack(text, passages) for text in texts]
    assert sum(map(len, [*packed, *passages.values()])) < sum(map(len, texts)) / 10
