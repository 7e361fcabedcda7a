from hypothesis import given
from hypothesis import strategies as st

from evalshelf.contracts.cases import HAND_WRITTEN, Case, Source
from evalshelf.rules.sets.revisions import version_of

TEXT = st.text(
    st.characters(exclude_categories=["Cs"]) | st.sampled_from('"\\/\x7f\x1f\b\u2028😀'), max_size=8
)
SOURCES = st.sampled_from([HAND_WRITTEN, Source(kind="trace", trace_id="ab" * 16)])


@given(TEXT, st.none() | TEXT | st.floats(0, 1e20), st.lists(TEXT, max_size=2), SOURCES, st.booleans())
def test_a_cases_stored_text_is_what_its_model_writes(text, reference, names, source, is_archived):
    fields = {"expected_tools": names, "tags": names[:1], "status": "ARCHIVED" if is_archived else "ACTIVE"}
    case = Case(id=f"a{text}", input=text, reference=reference, source=source, **fields)
    assert version_of(case).document == case.model_dump_json()
