"""The two stored forms: bytes for the model file, and tokenizer.json."""

import copy
import json
import struct
import subprocess
import sys
import zlib

import pytest
import tokenizers
from tokenizer_samples import (
    ALBERT,
    AWKWARD_TEXTS,
    ROBERTA,
    UNCASED,
    assert_same_encoding,
    both_from,
    ours,
    small_document,
)

from edgebert_runtime.errors import CheckpointError, ModelFileError
from edgebert_runtime.tables.tokenizer import add_tokenizer
from edgebert_runtime.tables.words import Words
from edgebert_runtime.tokenizer import Tokenizer

SMALL = both_from(small_document())[0].to_bytes()
WORDPIECE = small_document()["model"]
UNIGRAM = {"type": "Unigram", "unk_id": 0, "vocab": [["?", 0.0], ["a", -1.0], ["b", -1], ["c", -1]]}
METASPACE = {"type": "Metaspace", "replacement": "▁"}


@pytest.mark.parametrize("model", [UNCASED, ALBERT, ROBERTA])
def test_written_json_is_equivalent_and_reads_back(model):
    text = ours(model).to_json()
    reloaded = tokenizers.Tokenizer.from_str(text)
    for sample in [*AWKWARD_TEXTS, "the3333333333 thekkkkkkkx"]:
        assert_same_encoding(ours(model).encode(sample, sample), reloaded.encode(sample, sample))
    assert json.loads(Tokenizer.from_json(text).to_json()) == json.loads(text)


def test_equal_tokenizers_give_equal_bytes():
    reordered = small_document(
        model=WORDPIECE | {"vocab": dict(sorted(WORDPIECE["vocab"].items()))}
    )
    assert Tokenizer.from_json(json.dumps(reordered, sort_keys=True)).to_bytes() == SMALL
    assert Tokenizer.from_bytes(SMALL).to_bytes() == SMALL


@pytest.mark.parametrize("model", [ALBERT, ROBERTA])
def test_published_tokenizers_are_stored_compactly(model):
    assert len(ours(model).to_bytes()) < 400_000


def format_1():
    settings = b"""{
        "normalizers": [{"type": "Lowercase"}],
        "pre_tokenizers": [{"type": "Metaspace", "replacement": "_", "prepend_scheme": "always"}],
        "model": {"type": "Unigram", "unk_id": 0},
        "added": [{"id": 3, "content": "<s>", "single_word": false, "lstrip": false,
                   "rstrip": false, "normalized": false, "special": true}],
        "single": [[3, 0], ["A", 0]], "pair": [[3, 0], ["A", 0], ["B", 1]],
        "pad_id": 3, "separator": "|", "score_type": "f"}"""
    sections = [settings, b"?|_a|b", struct.pack("<3f", 0, -1, -2), b""]
    body = struct.pack("<4I", *map(len, sections)) + b"".join(sections)
    return b"EBTK\1\0\0\0" + zlib.compress(body)


def test_format_1_stays_readable():
    tokenizer = Tokenizer.from_bytes(memoryview(format_1()))
    assert tokenizer.encode("Ab", "z<s>").ids == [3, 1, 2, 0, 3]
    assert tokenizer.pad_id == 3


def test_the_c_library_reads_format_1(c_library):
    add_tokenizer(words := Words(), Tokenizer.from_bytes(format_1()), format_1())
    opened = c_library.open_tokenizer(bytes(words.content), format_1())
    assert struct.unpack("<8I", c_library.tokens(opened, "Ab"))[::4] == (1, 2)
    c_library.close(opened)


def test_odd_tokens_and_an_unusual_padding_token_survive_both_forms():
    vocabulary = WORDPIECE["vocab"] | {"\n": 20, "": 21, "\0": 25}
    document = small_document(model=WORDPIECE | {"vocab": vocabulary}, padding={"pad_id": 5})
    tokenizer = copy.deepcopy(Tokenizer.from_json(json.dumps(document)))
    assert tokenizers.Tokenizer.from_str(tokenizer.to_json()).get_vocab() == vocabulary
    assert Tokenizer.from_json(tokenizer.to_json()).pad_id == 5


def test_a_unigram_vocabulary_is_spelled_out_again_from_its_trie():
    pieces = ["?", "ab", "", "a", "\0", "abc", "ab", "🙂b", "xyz"]
    model = UNIGRAM | {"vocab": [[piece, -1.0] for piece in pieces]}
    document = small_document(model=model, pre_tokenizer=METASPACE, added_tokens=[])
    stored = Tokenizer.from_bytes(Tokenizer.from_json(json.dumps(document)).to_bytes())
    assert json.loads(stored.to_json())["model"]["vocab"] == model["vocab"]
    assert stored.ids("ab xy") == [0, 6, 0]


def test_bytes_that_are_cut_or_altered_are_refused():
    for index in range(len(SMALL)):
        altered = SMALL[:index] + bytes([SMALL[index] ^ 0xFF]) + SMALL[index + 1 :]
        for data in (SMALL[:index], altered):
            with pytest.raises(ModelFileError):
                Tokenizer.from_bytes(data)


def test_a_newer_format_says_to_upgrade():
    with pytest.raises(ModelFileError, match="Upgrade edgebert"):
        Tokenizer.from_bytes(SMALL[:4] + b"\4" + SMALL[5:])


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"model": {"vocab": {}}}, "WordLevel model is not supported"),
        ({"model": WORDPIECE | {"unk_token": "?"}}, "lacks the unknown token"),
        ({"model": WORDPIECE | {"vocab": {"[UNK]": 0, "a": 0}}}, "share an id"),
        ({"model": WORDPIECE | {"vocab": {"[UNK]": 10**12}}}, "out of range"),
        ({"model": WORDPIECE | {"max_input_chars_per_word": "100"}}, "wrong type"),
        ({"model": WORDPIECE | {"max_input_chars_per_word": -1}}, "out of range"),
        ({"model": UNIGRAM | {"byte_fallback": True}}, "byte_fallback"),
        ({"model": UNIGRAM | {"unk_id": None}}, "without an unknown token"),
        ({"model": UNIGRAM | {"unk_id": 9}}, "out of range"),
        ({"model": UNIGRAM | {"vocab": [["?", float("nan")]]}}, "score is out of range"),
        ({"model": UNIGRAM | {"vocab": [[7, 0.0]]}}, "vocabulary is damaged"),
        ({"normalizer": {"type": "Replace", "pattern": {"Regex": "a+"}}}, "Replace with"),
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAAA"}}, "cut short"),
        ({"pre_tokenizer": None}, "having none"),
        ({"pre_tokenizer": METASPACE | {"prepend_scheme": "first"}}, "prepend_scheme"),
        ({"pre_tokenizer": METASPACE | {"split": False}}, "without split"),
        ({"post_processor": {"type": "TemplateProcessing", "single": []}}, "does not hold A"),
        ({"padding": {"pad_id": 99}}, "outside the vocabulary"),
        ({"added_tokens": [{"content": "x"}]}, "lacks 'single_word'"),
    ],
)
def test_json_that_cannot_be_honoured_is_refused(changes, reason):
    with pytest.raises(CheckpointError, match=reason):
        Tokenizer.from_json(json.dumps(small_document(**changes)))


@pytest.mark.parametrize("text", ["", "[]", "{}", "[" * 100_000], ids=lambda text: text[:2])
def test_text_that_is_no_tokenizer_is_refused(text):
    with pytest.raises(CheckpointError, match="damaged"):
        Tokenizer.from_json(text)


def test_english_needs_only_the_standard_library_and_no_unicode_tables():
    script = (
        "import sys; before = set(sys.modules)\n"
        "from edgebert_runtime.tokenizer import Tokenizer\n"
        "Tokenizer.from_bytes(sys.stdin.buffer.read()).encode('A b,\\tab')\n"
        "print(*set(sys.modules) - before)"
    )
    done = subprocess.run([sys.executable, "-c", script], input=SMALL, capture_output=True)
    loaded = done.stdout.decode().split()
    assert {name.split(".")[0] for name in loaded} - sys.stdlib_module_names == {"edgebert_runtime"}
    assert "edgebert_runtime.tokenizer.unicode_tables" not in loaded
