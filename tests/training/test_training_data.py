"""From examples to rows: heads, held-out text, word alignment and augmentation."""

from dataclasses import replace

import numpy as np
import pytest

from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.data import Example
from edgebert_converters.scoring.agreement import overlap
from edgebert_converters.scoring.plain_text import placed_spans, plain_text
from edgebert_converters.scoring.readings import Answer, Reading, Text
from edgebert_converters.targets.rows import TrainingRow
from edgebert_converters.targets.words import TagScheme
from edgebert_converters.training.augmentation import Augmenter
from edgebert_converters.training.batches import plan_epoch
from edgebert_converters.training.examples import split, usable
from edgebert_converters.training.new_head import head_for
from edgebert_converters.training.rows import training_rows
from edgebert_runtime.engines.base import Row
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.tagging.entities import Entity

IOB2 = ("O", "B-LOC", "I-LOC")


def labelled(*labels):
    return [Example(f"text {at}", label=label, line=at) for at, label in enumerate(labels * 4, 1)]


def tagged(words, tags):
    return Example(words, words=tuple(words.split()), tags=tuple(tags.split()))


@pytest.mark.parametrize(
    ("labels", "asked", "problem", "names"),
    [
        (("10", "2", "1"), None, "single_label", ("1", "2", "10")),
        (("arts, crafts", "sport"), None, "single_label", ("arts, crafts", "sport")),
        (("3", "0.25"), None, "regression", ("value",)),
        (("3", "5"), "regression", "regression", ("value",)),
        ((("a", "b"), ()), None, "multi_label", ("a", "b")),
        (("a; b", None, "['c']"), "multi_label", "multi_label", ("a", "b", "c")),
        ((("0", "1"), ("1", "1")), None, "multi_label", ("LABEL_0", "LABEL_1")),
    ],
)
def test_the_head_follows_the_labels(labels, asked, problem, names):
    head, _ = head_for(labelled(*labels), asked, [])
    assert (head.problem, head.labels) == (problem, names)


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        (labelled("a", "b", "a, b"), 'problem="single_label"'),
        (labelled("a"), "same label"),
        (labelled("1.5"), "same value"),
        (labelled(*"abcdefgh")[:8], "too many"),
        ([tagged("a b", "O O")], "tagged O"),
        ([tagged("a b", "0 1")], "are numbers"),
        ([tagged("a", "B-X"), Example("b", line=2)], "Line 2 has no tags"),
    ],
)
def test_labels_that_make_no_head_are_refused(examples, message):
    with pytest.raises(InputError, match=message):
        head_for(examples, None, [])


def test_any_tag_scheme_becomes_iob2_and_bare_types_stay():
    assert head_for([tagged("a b c", "S-LOC B-LOC E-LOC")], None, [])[0].labels == IOB2
    assert head_for([tagged("a b", "NOUN VERB")], None, [])[0].labels == ("O", "NOUN", "VERB")


def test_held_out_text_is_never_trained_on():
    examples = [Example(f"{word} {n}", label=n % 20) for n in range(40) for word in ("Hi", "hi ")]
    training, held_out = split(examples, 20, seed=0, by_label=True)
    assert len(held_out) == 20
    assert not {e.text.split()[1] for e in training} & {e.text.split()[1] for e in held_out}
    assert len({example.label for example in training}) == 20
    assert split(examples, 20, seed=1, by_label=True).held_out != held_out


@pytest.mark.parametrize("seed", range(3))
def test_each_label_gives_up_a_like_share(seed):
    labels = [*"abcdefgh" * 10, *"z" * 40]
    examples = [Example(f"text {at}", label=label) for at, label in enumerate(labels)]
    held_out = split(examples, None, seed, by_label=True).held_out
    assert "".join(sorted(example.label for example in held_out)) == "abcdefghzzzz"


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (IOB2, ["B-LOC", "I-LOC", "I-LOC", "O", "B-LOC", None]),
        ((*IOB2, "L-LOC", "U-LOC"), ["B-LOC", "I-LOC", "L-LOC", "O", "U-LOC", None]),
    ],
)
def test_tags_are_respelled_for_the_models_words(labels, expected):
    example = tagged("U.S or Rome Ada", "I-LOC O I-LOC I-PER")
    words = [(0, 1), (1, 2), (2, 3), (4, 6), (7, 11), (12, 15)]
    rows = TagScheme(labels).gold(words, placed_spans(example.tags, plain_text(example)[1]))
    assert [labels[row.argmax()] if row.any() else None for row in rows] == expected


def test_a_word_that_the_student_cuts_finer_stays_one_entity():
    logits = np.array([[0, 9, 0], [9, 0, 0]], np.float32)
    finer, whole = [(0, 1), (1, 2), (2, 3), (3, 4)], [(0, 2), (2, 4)]
    targets = TagScheme(IOB2).aligned(finer, whole, logits)
    assert [IOB2[at] for at in targets.argmax(axis=1)] == ["B-LOC", "I-LOC", "O", "O"]


def test_each_word_of_a_long_text_is_taught_once(tiny_checkpoint):
    checkpoint = load_checkpoint(str(tiny_checkpoint("bert", "tagging")))
    spec, tokenizer = checkpoint.network.spec, checkpoint.tokenizer
    example = tagged(" ".join(["the Zqx"] * 50), "O B-PER " * 50)
    rows = training_rows(checkpoint, [(example, None)])
    assert len(rows) > 1
    assert max(len(row.input.ids) for row in rows) == spec.max_length
    taught = [
        (row.input.ids[token], spec.head.labels[gold.argmax()])
        for row in rows
        for token, gold in zip(row.tokens, row.gold, strict=True)
    ]
    assert taught == [(tokenizer.ids("the")[0], "O"), (tokenizer.ids("Z")[0], "B-PER")] * 50


def test_an_epoch_holds_each_row_once():
    rows = [TrainingRow(Row([n] * (1 + n % 30), []), (0,), None, None) for n in range(300)]
    first, second = (plan_epoch(rows, 8, seed) for seed in "ab")
    assert sorted(row for batch in first for row in batch) == rows
    assert len(first) == len(second)
    assert first != second


def test_variants_are_new_unlabelled_and_swap_like_for_like():
    examples = [Example(f"{name} left early", label="x") for name in ("Ada", "Bob", "Rome")]
    entities = [
        [Entity(name, label, 0, len(name), 1, 0, len(name))]
        for name, label in (("Ada", "PER"), ("Bob", "PER"), ("Rome", "LOC"))
    ]
    examples[1] = Example("Bob came late", label="x")
    variants = list(Augmenter(examples, entities, "[MASK]", seed=0).variants(40))
    texts = [variant.text for variant in variants]
    assert len(set(texts)) == len(texts)
    assert not set(texts) & {example.text for example in examples}
    assert {"Bob left early", "Ada came late", "left early", "Ada [MASK] early"} <= set(texts)
    assert all(variant.label is None for variant in variants)


def test_a_taggers_variants_bring_names_and_rare_words_that_the_data_lacks():
    texts = ["ADA LEE 3 1", "We watched Ada Lee leaving."]
    entities = [
        [Entity("ADA LEE", "PER", 0, 7, 1, 0, 7)],
        [Entity("Ada Lee", "PER", 11, 18, 1, 11, 18)],
    ]
    augmenter = Augmenter([*map(Example, texts)], entities, "", 0, words=["Oslo", "kelp"])
    variants = [variant.text for variant in augmenter.variants(2000)]
    assert "3 1" not in variants[0]  # prose comes first
    new_names = {"We watched Oslo Lee leaving.", "We watched Ada Kelp leaving."}
    new_words = {"We kelp Ada Lee leaving."}
    styles = {"We Watched Ada Lee leaving.", "We watched ada lee leaving."}
    assert new_names | new_words | styles <= set(variants)
    assert {"Kelo", "Oslp"} <= set(" ".join(variants).split())  # coined from parts of two


def test_names_in_a_script_without_case_are_swapped_for_the_datas_own():
    examples = [Example("我见了李明和王芳")]
    entities = [[Entity("李明", "PER", 3, 5, 1, 3, 5), Entity("王芳", "PER", 6, 8, 1, 6, 8)]]
    variants = [one.text for one in Augmenter(examples, entities, "", 0, ["Oslo"]).variants(50)]
    assert "我见了王芳和李明" in variants
    assert not any(letter.isascii() for letter in "".join(variants))


def test_a_student_that_says_nothing_does_not_agree():
    def saying(*labels):
        return Reading(Text(""), None, answers=frozenset(map(Answer, labels)))

    def values(*pairs):
        return [[Reading(Text(""), np.array([[value]])) for value in both] for both in pairs]

    assert overlap([(saying("a"), saying()), *[(saying(), saying())] * 99]).share == 0
    assert overlap(values((99, 100), (101, 100))).share == 0
    assert overlap(values((99, 99), (101, 101))).share == 1


def test_a_tagger_is_taught_on_the_rows_and_words_that_it_will_read(tiny_checkpoint):
    model = load_checkpoint(str(tiny_checkpoint("bert", "tagging")))
    words, tags = "( Jean - Luc ) left . Ada 's", "O B-PER I-PER I-PER O O O B-PER O"
    example = replace(tagged(words, tags), text="(Jean-Luc)  left. Ada's")
    rows = training_rows(model, [(example, None)])
    assert [row.input.ids[1:-1] for row in rows] == list(
        map(model.tokenizer.ids, ["(Jean-Luc) left.", "Ada's"])
    )
    assert [row.gold.argmax(axis=1).tolist() for row in rows] == [[0, 1, 0, 0, 0], [1, 0]]


def test_split_sentences_are_taught_both_spaced_and_as_written():
    texts = [e.text for e in usable(tagged(f"Ada {n} .", "B-PER O O") for n in range(40))]
    assert 10 < sum(text.endswith(" .") for text in texts) < 30
