"""Conversion's decision to restore capitals, and a student's recased copies."""

from edgebert_converters.data import Example
from edgebert_converters.scoring.plain_text import word_places
from edgebert_converters.scoring.recasing import should_recase
from edgebert_converters.training.augmentation import recased_copies

TEXTS = ["It is by Qelen Zokafor.", "We were in Xton."]


def test_capitals_are_restored_for_a_model_that_needs_them(tag):
    assert should_recase(tag, TEXTS)
    assert not should_recase(tag, [text.lower() for text in TEXTS])
    assert not should_recase(tag, ["It is by Ada."])


def test_capitals_are_not_restored_where_that_brings_nothing(tag, monkeypatch):
    engine, ids = tag._engine._choice.engine, tag.tokenizer.ids
    run, capitals = engine.run, dict(zip(ids("q z x"), ids("Q Z X"), strict=True))

    def in_any_case(rows):
        return run([row._replace(ids=[capitals.get(i, i) for i in row.ids]) for row in rows])

    monkeypatch.setattr(engine, "run", in_any_case)
    assert not should_recase(tag, TEXTS)


def test_a_copy_keeps_its_originals_offsets_labels_and_teachers_output():
    words, tags = ("İda", "Groß", "left", "Paris", "."), ("B-PER", "I-PER", "O", "B-LOC", "O")
    example, output = Example("İda Groß left Paris.", words=words, tags=tags), object()

    copies = list(recased_copies([(example, output)] * 20, seed=0))

    assert {copy.text for copy, _ in copies} == {"İda groß left paris.", "İDA GROß LEFT PARIS."}
    for copy, kept in copies:
        assert word_places(copy.text, copy.words) == word_places(example.text, words)
        assert (copy.tags, kept) == (tags, output)
    assert list(recased_copies([(Example("12 + 3"), output)], seed=0)) == []
