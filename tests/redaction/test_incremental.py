import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgebert

TYPED = st.sampled_from(
    ["Ada ", "paris", "BO ", ". ", "\n", "\n\n", "🙂", "。", "(", "$5", "Mr", " "]
)
EDITS = st.lists(st.tuples(st.integers(0, 99), st.integers(0, 3), TYPED), max_size=25)


@pytest.mark.parametrize("unit", ["sentence", "paragraph", "window"])
@given(edits=EDITS)
def test_each_edit_gives_exactly_what_a_call_gives(tiny_file, unit, edits):
    with edgebert.Tagger(tiny_file("bert", "tagging"), threads=1) as tag:
        retag, text = tag.incremental(unit=unit, recase=True), "Ada left. Bo came to Paris."
        for at, deleted, typed in edits:
            text = text[:at] + typed + text[at + deleted :]
            assert retag(text) == tag(text, unit=unit, recase=True)


def test_only_the_changed_sentence_runs(tag, rows):
    retag, text = tag.incremental(), " ".join(f"Qa has {number} cats." for number in range(50))
    retag(text)
    rows.clear()
    assert len(retag(text.replace("has 7 ", "met Qb and 7 "))) == 51
    assert len(rows) == 1
