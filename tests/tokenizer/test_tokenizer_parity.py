"""Ids, offsets and word numbers equal those of `tokenizers` on published vocabularies."""

import functools
import re
import string

import pytest
from hypothesis import given, settings
from tokenizer_samples import (
    ALBERT,
    AWKWARD_TEXTS,
    MODELS,
    ROBERTA,
    UNCASED,
    XLM_ROBERTA,
    assert_same_encoding,
    assert_same_pieces,
    both_from,
    hub_document,
    ours,
    reference,
    texts,
)

from edgebert_runtime.tokenizer import Tokenizer
from resources import shared_data

pytestmark = pytest.mark.slow


def read(name):
    return shared_data(f"text/{name}").read_bytes().decode()


def from_code_points(field):
    return "".join(chr(int(code, 16)) for code in field.split())


@functools.cache
def corpus(name):
    """Prose line by line; from Unicode's files, the distinct test strings, many to a text."""
    lines = read(name).split("\n")
    if name in ("udhr.txt", "xquad_contexts.txt"):
        return lines
    columns = 5 if name == "NormalizationTest.txt" else 1
    rows = [line.split(";")[:columns] for line in lines if re.match("[0-9A-F]{4}", line)]
    cases = list(dict.fromkeys(from_code_points(field) for row in rows for field in row))
    return [" ".join(cases[start : start + 50]) for start in range(0, len(cases), 50)]


@pytest.mark.parametrize(
    "name", ["udhr.txt", "xquad_contexts.txt", "emoji-test.txt", "NormalizationTest.txt"]
)
@pytest.mark.parametrize("model", MODELS)
def test_shared_text(model, name):
    assert len(corpus(name)) > 100
    for index, text in enumerate(corpus(name)):
        expected = reference(model).encode(text, add_special_tokens=False)
        assert ours(model).pieces(text) == (expected.ids, expected.offsets, expected.word_ids)
        if index % 8 == 0:
            assert ours(model).ids(text) == expected.ids


def test_a_multilingual_unigram_vocabulary():
    document = hub_document(XLM_ROBERTA)
    # The commonest pieces and the single characters, which load in a tenth of the time.
    del document["model"]["vocab"][15_000:-10_000]
    tokenizer, expected_from = both_from(document)
    stored = Tokenizer.from_bytes(tokenizer.to_bytes())
    for text in [*corpus("udhr.txt")[::4], *AWKWARD_TEXTS]:
        assert_same_pieces(stored, expected_from, text)


def test_vectors_of_llama_cpp():
    cases = read("ggml-vocab-bert-bge.gguf.inp").split("\n__ggml_vocab_test__\n")[:-1]
    answers = read("ggml-vocab-bert-bge.gguf.out").split("\n")[:-1]
    assert len(cases) == 46
    for text, answer in zip(cases, answers, strict=True):
        assert ours(UNCASED).ids(text) == list(map(int, answer.split()))
        for model in MODELS:
            assert_same_pieces(ours(model), reference(model), text)


@pytest.mark.parametrize("model", MODELS)
def test_awkward_texts(model):
    for text in [*AWKWARD_TEXTS, *(f"a{chr(code)}b" for code in range(128))]:
        assert_same_pieces(ours(model), reference(model), text)
        assert_same_encoding(ours(model).encode(text), reference(model).encode(text))


@settings(max_examples=150)
@given(texts, texts)
def test_generated_texts(text, pair):
    for model in MODELS:
        assert_same_pieces(ours(model), reference(model), text)
        assert_same_encoding(ours(model).encode(text, pair), reference(model).encode(text, pair))


def test_ties_between_cuts_fall_as_in_the_reference():
    for char in string.ascii_lowercase + string.digits:
        text = " ".join(f"the{char * count}x the{char * count}" for count in range(2, 13))
        assert_same_pieces(ours(ALBERT), reference(ALBERT), text)


@pytest.mark.parametrize("model", [UNCASED, ALBERT])
def test_a_lone_surrogate_counts_as_the_replacement_character(model):
    expected = reference(model).encode("a\ufffdb \ufffd\ufffd c")
    assert_same_encoding(ours(model).encode("a\ud800b \ud83d\ude42 c"), expected)
    assert ours(model).ids("a\ud800b \ud83d\ude42 c") == expected.ids[1:-1]


@pytest.mark.parametrize("model", [UNCASED, ALBERT, ROBERTA])
@pytest.mark.parametrize("unit", ["xq", "東", "\u0301\u0323", "[SEP]"])
def test_long_texts_without_spaces(model, unit):
    assert_same_pieces(ours(model), reference(model), "a" + unit * 10_000)


def test_ten_megabytes_without_a_space_are_one_unknown_word():
    tokenizer = ours(UNCASED)
    assert tokenizer.pieces("a" * 10**7) == ([tokenizer.unk_id], [(0, 10**7)], [0])
