"""Byte-level BPE: its options, and what whole words and long texts make of its tokens."""

import functools
import json

import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizer_samples import (
    ALBERT,
    AWKWARD_TEXTS,
    ROBERTA,
    UNCASED,
    assert_same_encoding,
    assert_same_pieces,
    both_from,
    byte_level_document,
    ours,
    small_bpe,
    small_document,
    texts,
)

from edgebert_runtime.errors import CheckpointError, InputError
from edgebert_runtime.tasks.tagging.windows import pieces_of_words
from edgebert_runtime.text import windows
from edgebert_runtime.text.words import visible_span, whole_words
from edgebert_runtime.tokenizer import Tokenizer

OPTIONS = {
    "plain": {},
    "prefix space": {"add_prefix_space": True},
    "untrimmed": {"add_prefix_space": True, "trim_offsets": False},
    "normalized": {"add_prefix_space": True, "normalizer": {"type": "NFKC"}},
}


@functools.cache
def stored_and_reference(name):
    tokenizer, reference = both_from(byte_level_document(**OPTIONS[name]))
    return Tokenizer.from_bytes(tokenizer.to_bytes()), reference


@settings(max_examples=150)
@given(texts, texts)
def test_generated_texts(text, pair):
    for name in OPTIONS:
        tokenizer, reference = stored_and_reference(name)
        assert_same_pieces(tokenizer, reference, text)
        assert_same_encoding(tokenizer.encode(text, pair), reference.encode(text, pair))


@pytest.mark.parametrize("name", OPTIONS)
def test_options_survive_both_stored_forms(name):
    tokenizer, reference = stored_and_reference(name)
    written = tokenizers.Tokenizer.from_str(tokenizer.to_json())
    for text in [*AWKWARD_TEXTS, "unreached"]:
        assert_same_pieces(tokenizer, reference, text)
        assert_same_encoding(written.encode(text, text), reference.encode(text, text))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"dropout": 0.1}, "BPE with dropout"),
        ({"end_of_word_suffix": "</w>"}, "BPE with end_of_word_suffix"),
        ({"merges": ["Ġ t", "q"]}, "merge 2 does not join"),
        ({"merges": [["q", "q"]]}, "merge 1 does not join"),
    ],
)
def test_models_that_cannot_be_honoured_are_refused(changes, reason):
    with pytest.raises(CheckpointError, match=reason):
        Tokenizer.from_json(json.dumps(byte_level_document(model=small_bpe() | changes)))


def test_bpe_over_characters_is_refused():
    with pytest.raises(CheckpointError, match="BPE without the ByteLevel"):
        Tokenizer.from_json(json.dumps(small_document(model=small_bpe())))


@pytest.mark.parametrize(
    ("model", "mask"), [(UNCASED, "[MASK]"), (ALBERT, "[MASK]"), (ROBERTA, "<mask>")]
)
def test_the_mask_and_the_text_of_tokens(model, mask):
    tokenizer = ours(model)
    assert tokenizer.mask_token == mask
    ids = tokenizer.ids(f"the zugzwang {mask}")
    assert ids[-1] == tokenizer.mask_id
    assert "".join(map(tokenizer.token_text, ids)) == f"thezugzwang{mask}"
    for wrong in (-1, tokenizer.vocab_size, 1.5):
        with pytest.raises(InputError, match="token id"):
            tokenizer.token_text(wrong)


def test_bytes_read_as_characters():
    tokenizer = ours(ROBERTA)
    assert list(map(tokenizer.token_text, tokenizer.ids(" café\n東"))) == [
        "café",
        *"\n\ufffd\ufffd",
    ]


def test_a_tokenizer_without_a_mask():
    tokenizer, _ = both_from(small_document(added_tokens=[]))
    assert (tokenizer.mask_id, tokenizer.mask_token) == (None, None)


@pytest.mark.parametrize("name", ["plain", "prefix space", "untrimmed"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Wojciechowski flew to Ouagadougou.", "Wojciechowski flew to Ouagadougou ."),
        ("Łódź  and\n\n Жуков's B52   ", "Łódź and Жуков 's B52"),
        ("Jose\u0301e in दिल्ली", "Jose\u0301e in दिल्ली"),
        ("東京 東🙂🙂", "東 京 東 🙂 🙂"),
        ("  ", ""),
    ],
)
def test_whole_words(name, text, expected):
    tokenizer, _ = stored_and_reference(name)
    words = whole_words(text, tokenizer.pieces(text))
    spans = [visible_span(text, start, end, end) for _, start, end in words]
    assert [text[start:end] for start, end in spans] == expected.split()


def test_a_word_is_tagged_by_the_token_that_training_tags():
    tokenizer, reference = stored_and_reference("prefix space")
    words = ["Жуков", "met", "Łukasz", "東"]
    trained_on = reference.encode(words, is_pretokenized=True, add_special_tokens=False)
    firsts = [trained_on.word_ids.index(number) for number in range(len(words))]
    pieces, found = pieces_of_words(tokenizer, words)
    assert (pieces.ids, found) == (trained_on.ids, firsts)
    assert [word.token for word in whole_words(" ".join(words), pieces)] == firsts


gaps = st.sampled_from([" ", "  ", "   ", " \n", "\n ", "\n\n  ", "\t "])
spaced_words = st.tuples(st.sampled_from(["the", "it's", "東京", "1,", "é"]), gaps).map("".join)


@settings(max_examples=60)
@given(st.lists(spaced_words, min_size=8, max_size=20).map("".join))
def test_cutting_a_long_text_changes_no_id(text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "PART_CHARACTERS", 14)
        parts = [part for _, part in windows.text_parts(text)]
    assert len(parts) > 1
    for name in ("plain", "prefix space"):
        tokenizer, _ = stored_and_reference(name)
        assert [token for part in parts for token in tokenizer.ids(part)] == tokenizer.ids(text)
