import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from edgebert_runtime.text.tags import spans, split_tag


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("", []),
        ("O O", []),
        ("B-PER I-PER B-PER", [("PER", 0, 2), ("PER", 2, 3)]),
        ("O I-PER I-PER O", [("PER", 1, 3)]),
        ("B-PER I-LOC", [("PER", 0, 1), ("LOC", 1, 2)]),
        ("S-PER B-PER E-PER I-PER", [("PER", 0, 1), ("PER", 1, 3), ("PER", 3, 4)]),
        ("U-PER B-ORG I-ORG L-ORG U-ORG", [("PER", 0, 1), ("ORG", 1, 4), ("ORG", 4, 5)]),
        ("B-LOC M-LOC E-LOC", [("LOC", 0, 3)]),
        ("PER PER O LOC ORG", [("PER", 0, 2), ("LOC", 3, 4), ("ORG", 4, 5)]),
        ("B_PER I_PER B_PER", [("PER", 0, 2), ("PER", 2, 3)]),
        ("PER-B PER-I PER-B", [("PER", 0, 2), ("PER", 2, 3)]),
        ("B I B", [("ENTITY", 0, 2), ("ENTITY", 2, 3)]),
    ],
)
def test_spans_follow_the_scheme(tags, expected):
    assert spans(tags.split()) == expected


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("O", ("O", "")),
        ("B-creative-work", ("B", "creative-work")),
        ("creative-work", ("I", "creative-work")),
        ("e-mail", ("I", "e-mail")),
        ("b-per", ("B", "per")),
        ("L-ORG", ("E", "ORG")),
        ("U_ZIP_CODE", ("S", "ZIP_CODE")),
        ("LOC", ("I", "LOC")),
        ("LABEL_1", ("I", "LABEL_1")),
    ],
)
def test_split_tag(tag, expected):
    assert split_tag(tag) == expected


@pytest.mark.parametrize("prefixes", ["BI", "BIES"])
@given(data=st.data())
def test_spans_equal_seqeval(prefixes, data):
    names = ["O", *(f"{prefix}-{kind}" for prefix in prefixes for kind in ("PER", "creative-work"))]
    tags = data.draw(st.lists(st.sampled_from(names), min_size=1, max_size=20))
    assert spans(tags) == [(kind, first, last + 1) for kind, first, last in get_entities(tags)]
