import pytest

from edgebert_converters.data import Example, LabelMatcher, label_number
from edgebert_runtime.errors import InputError

MOODS = ["NEGATIVE", "POSITIVE"]
STARS = ["1", "2", "3"]
TOPICS = ["news", "arts, crafts", "sport"]


def labelled(label):
    return Example("a text", label=label, line=7)


@pytest.mark.parametrize(
    ("names", "label", "expected"),
    [
        *[(MOODS, label, "POSITIVE") for label in ("POSITIVE", "Positive", "1", "1.0", "label_1")],
        (MOODS, ("0",), "NEGATIVE"),
        (["us", "US"], "US", "US"),
        (["caf\u00e9"], "cafe\u0301", "caf\u00e9"),
        (["LABEL_1", "LABEL_0"], "LABEL_0", "LABEL_0"),
        (STARS, "1", "1"),
        (STARS, "2.0", "2"),
        (STARS, "LABEL_0", "1"),
    ],
)
def test_one(names, label, expected):
    assert LabelMatcher(names).one(labelled(label)) == expected


@pytest.mark.parametrize(
    ("names", "label"),
    [
        *[(MOODS, label) for label in ("neutral", "2", "-1", "0.5", "LABEL_2", "secret " * 9)],
        (STARS, "0"),
        (["us", "US"], "Us"),
    ],
)
def test_an_unknown_label_names_the_line_and_the_labels(names, label):
    with pytest.raises(InputError, match=f"Line 7 .*'{names[0]}', '{names[1]}'") as caught:
        LabelMatcher(names).one(labelled(label))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("label", [None, (), ("0", "1")])
def test_one_needs_exactly_one(label):
    with pytest.raises(InputError, match=r"Line 7 has \d labels"):
        LabelMatcher(MOODS).one(labelled(label))


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        *[
            (label, {"news", "sport"})
            for label in ("news, Sport", "news;sport;", "0|2", "['news', 'sport']", "[1, 0, 1]")
        ],
        (("news", "2"), {"news", "sport"}),
        (("0", "0", "1"), {"sport"}),
        ("arts, crafts", {"arts, crafts"}),
        ("arts, crafts|news", {"arts, crafts", "news"}),
        (None, set()),
        ("[]", set()),
    ],
)
def test_several(label, expected):
    assert LabelMatcher(TOPICS).several(labelled(label)) == expected


def test_several_refuses_unknown_and_ambiguous_labels():
    with pytest.raises(InputError, match="'weather'"):
        LabelMatcher(TOPICS).several(labelled("news, weather"))
    with pytest.raises(InputError, match="two ids"):
        LabelMatcher(MOODS).several(labelled(("0", "1")))


def test_tags():
    matcher = LabelMatcher(["O", "B-PER", "I-PER"])
    example = Example("", tags=("b-per", "2", "O", "S-per", "B-product"))
    assert matcher.tags(example) == ["B-PER", "I-PER", "O", "S-PER", "B-product"]
    with pytest.raises(InputError, match="'3'"):
        matcher.tags(Example("", tags=("3",)))
    with pytest.raises(InputError, match="CoNLL"):
        matcher.tags(labelled("O"))


def test_usual_spellings_of_a_type_match_and_the_others_are_named(caplog):
    matcher = LabelMatcher(["O", "B-PER", "I-PER", "B-GPE", "B-LOC", "B-ORG"])
    tags = ("B-person", "I-person", "B-location", "B-gpe", "B-corporation", "B-product")
    found = matcher.tags(Example("", tags=tags))
    assert found == ["B-PER", "I-PER", "B-LOC", "B-GPE", "B-ORG", "B-product"]
    matcher.check_entity_types()
    assert caplog.messages == ["The model lacks the types 'product', so they count as missed."]
    assert LabelMatcher(["O", "B-PERSON"]).tags(Example("", tags=("B-PER",))) == ["B-PERSON"]


def test_data_that_shares_no_type_with_the_model_is_refused():
    matcher = LabelMatcher(["O", "B-PER"])
    matcher.tags(Example("", tags=("O",)))
    matcher.check_entity_types()
    matcher.tags(Example("", tags=("B-gene",)))
    with pytest.raises(InputError, match="are 'gene', and the model's are 'PER'"):
        matcher.check_entity_types()


def test_the_order_of_ids_is_noted_once(caplog):
    matcher = LabelMatcher(MOODS)
    matcher.one(labelled("positive"))
    LabelMatcher(STARS).one(labelled("1"))
    assert not caplog.messages
    for label in "01":
        matcher.one(labelled(label))
    assert caplog.messages == [
        "Ids count in the model's order: 0=NEGATIVE, 1=POSITIVE. --label-names overrules that."
    ]


@pytest.mark.parametrize("names", [["O", "I-PER", "B-PER"], ["B-PER", "I-PER", "O"]])
def test_tag_ids_in_another_order_ask_for_their_names(names):
    example = Example("", tags=tuple("0012000"))
    with pytest.raises(InputError, match="--label-names"):
        LabelMatcher(names).tags(example)


def test_a_rare_stray_tag_id_passes():
    matcher = LabelMatcher(["O", "B-PER", "I-PER"])
    matcher.tags(Example("", tags=tuple("120" * 9)))
    assert matcher.tags(Example("", tags=("0", "2"))) == ["O", "I-PER"]


@pytest.mark.parametrize(
    ("label", "expected"),
    [("3", 3), ("-2.5e-1", -0.25), ("2,5", 2.5), ("0,125", 0.125), ("1.250", 1.25), ("−1", -1)],
)
def test_label_number(label, expected):
    assert label_number(labelled(label)) == expected


@pytest.mark.parametrize("label", [None, "nan", "inf", "1e999", "1_0", "1,250", "1.2,5", ("1",)])
def test_label_number_refuses(label):
    with pytest.raises(InputError, match="Line 7"):
        label_number(labelled(label))
