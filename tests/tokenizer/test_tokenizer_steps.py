"""Each step alone against `tokenizers`, with vocabularies that hide nothing."""

import functools
import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizer_samples import (
    ALBERT,
    AWKWARD_TEXTS,
    WORDS,
    assert_same_pieces,
    both_from,
    hub_document,
    small_document,
    texts,
)

from edgebert_runtime.tokenizer import Tokenizer, characters

METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
BERT = small_document()["normalizer"]
NORMALIZERS = {
    "uncased": [BERT],
    "lowercase with accents": [BERT | {"strip_accents": False, "clean_text": False}],
    "cased without accents": [BERT | {"strip_accents": True, "lowercase": False}],
    "NFD": [{"type": "NFD"}],
    "NFKD": [{"type": "NFKD"}, {"type": "StripAccents"}, {"type": "Lowercase"}],
    "NFC": [
        {"type": "Replace", "pattern": {"Regex": r"\s{2,}|[\n\r\t]"}, "content": " "},
        {"type": "NFC"},
    ],
    "NFKC": [{"type": "NFKC"}],
    "charsmap": ["charsmap"],
    "spaces": [
        {"type": "Strip", "strip_left": True, "strip_right": True},
        {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": "▁"},
        {"type": "Replace", "pattern": {"String": "."}, "content": "\\1"},
        {"type": "Replace", "pattern": {"String": "ab"}, "content": ""},
    ],
}


@functools.cache
def spelling_out(name):
    """Both tokenizers, with a token per character so that every character's offset shows."""
    steps = NORMALIZERS[name]
    if steps == ["charsmap"]:
        steps = hub_document(ALBERT)["normalizer"]["normalizers"][-1:]
    codes = [*range(0x1200), *range(0x2000, 0x3100), *range(0x1D100, 0x1D200), 0xFE0F, 0x1F642]
    vocabulary = [["<unk>", 0.0], *([chr(code), -1.0] for code in codes)]
    return both_from(
        small_document(
            normalizer={"type": "Sequence", "normalizers": steps},
            pre_tokenizer=METASPACE,
            model={"type": "Unigram", "unk_id": 0, "vocab": vocabulary},
        )
    )


@settings(max_examples=200)
@given(texts)
def test_normalizers(text):
    for name in NORMALIZERS:
        assert_same_pieces(*spelling_out(name), text)


@pytest.mark.parametrize(
    "text",
    [
        "\u0915\u094d\u0958\u0301 \u0915\u0958\u0301",
        "🙂\u200d‼\u0301 a\u200d‼\u0301",
        "\u0600ª\u0301 \u0600 ª\u0301",
        "\u200b\u0301 ª\u0301\u0301 ª\u093e",
        *AWKWARD_TEXTS,
    ],
    ids=ascii,
)
def test_the_charsmap_sees_the_graphemes_that_the_reference_sees(text):
    assert_same_pieces(*spelling_out("charsmap"), text)


def chars_where_python_disagrees():
    properties = {
        "PUNCTUATION": lambda char: unicodedata.category(char).startswith("P"),
        "NONSPACING_MARK": lambda char: unicodedata.category(char) == "Mn",
        "UNCLEAN": lambda char: unicodedata.category(char) in ("Cc", "Cf", "Co"),
        "NFKD": lambda char: unicodedata.normalize("NFKD", char) != char,
    }
    return [
        chr(code)
        for code in [*range(0x3400), *range(0xA000, 0xAC00), *range(0xF900, 0x20000)]
        if chr(code).lower() != characters.lowercase(code)
        or any(test(chr(code)) != characters.belongs(code, n) for n, test in properties.items())
    ]


def test_characters_that_python_classes_differently():
    disputed = chars_where_python_disagrees()
    assert len(disputed) > 500
    text = " ".join(f"a{char}b" for char in disputed)
    assert_same_pieces(*both_from(small_document()), text)
    assert_same_pieces(*spelling_out("NFKD"), text)


@pytest.mark.parametrize("name", ["uncased", "NFKD", "NFKC", "charsmap"])
def test_every_character_that_some_step_changes(name):
    tokenizer, reference = spelling_out(name)
    codes = [*range(0x3400), *range(0xA000, 0xAD00), *range(0xF900, 0x12000)]
    text = "".join(map(chr, [*codes, *range(0x16A00, 0x17000), *range(0x1D000, 0x1FC00)]))
    assert tokenizer._normalize(text) == reference.normalizer.normalize_str(text)


added_tokens = st.lists(
    st.fixed_dictionaries(
        {"id": st.just(0), "content": st.sampled_from(["ab", "aba", "B a", "<é>", "[SEP]", "東"])}
        | dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], st.booleans())
    ),
    max_size=4,
    unique_by=lambda token: token["content"],
)
added_token_texts = st.lists(
    st.sampled_from([*"ab _,é東\t\u3000\u0301\0", "ab", "AB", "B a", "<é>", "<E>", "[SEP]"]),
    max_size=12,
).map("".join)


@settings(max_examples=150)
@given(added_tokens, st.lists(added_token_texts, min_size=3, max_size=3))
def test_added_tokens_with_every_option(added, samples):
    tokenizer, reference = both_from(small_document(added_tokens=added))
    assert tokenizer.vocab_size == max(reference.get_vocab().values()) + 1
    for text in samples:
        assert_same_pieces(tokenizer, reference, text)


@pytest.mark.parametrize("scheme", ["always", "never"])
@pytest.mark.parametrize("before", [[], [{"type": "WhitespaceSplit"}]])
def test_metaspace_and_unknown_pieces(before, scheme):
    vocabulary = [
        ["▁", -2],
        ["?", 0],
        ["▁a", -1],
        ["b", -1],
        ["ab", -2],
        ["bb", -9],
        ["xy", -90],
        ["b", -3],
    ]
    steps = [*before, METASPACE | {"prepend_scheme": scheme}]
    tokenizer, reference = both_from(
        small_document(
            pre_tokenizer={"type": "Sequence", "pretokenizers": steps},
            normalizer=None,
            model={"type": "Unigram", "unk_id": 1, "vocab": vocabulary},
        )
    )
    stored = Tokenizer.from_bytes(Tokenizer.from_json(reference.to_str()).to_bytes())
    for text in [*AWKWARD_TEXTS, "b bb", "ab  abb\tb ", " xy x?y zxyz", "a[SEP]b [SEP] b"]:
        assert_same_pieces(tokenizer, reference, text)
        assert_same_pieces(stored, reference, text)


def test_wordpiece_options_and_unused_ids():
    vocabulary = {word.replace("##", "+"): 2 * index for index, word in enumerate(WORDS)}
    options = {"vocab": vocabulary, "continuing_subword_prefix": "+", "max_input_chars_per_word": 4}
    tokenizer, reference = both_from(small_document(model=small_document()["model"] | options))
    assert_same_pieces(tokenizer, reference, "abab ababa baab abx 東")
    assert json.loads(tokenizer.to_json())["model"]["vocab"] == vocabulary
