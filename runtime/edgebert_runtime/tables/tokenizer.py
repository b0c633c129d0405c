"""A tokenizer's settings, in the order that runtime/native/tokenizer/load.c reads them.

The vocabulary is not repeated: C reads it from the file's `tokenizer.bin`.
"""

import json
from typing import Any

import numpy as np

from edgebert_runtime.tables.words import Words
from edgebert_runtime.tokenizer import Tokenizer, packing
from edgebert_runtime.tokenizer.definition import Definition
from edgebert_runtime.tokenizer.normalizers import REPLACE_PATTERNS, single_steps
from edgebert_runtime.tokenizer.trimming import margins_of
from edgebert_runtime.tokenizer.unigram import UNKNOWN_PENALTY

# Files hold these by their places, so new ones go at the end.
MODELS = ("WordPiece", "Unigram", "BPE")
SPLITTERS = ("BertPreTokenizer", "Metaspace", "ByteLevel")
NORMALIZERS = (
    *("Clean", "SetChineseApart", "StripNonspacing", "StripAccents", "Lowercase"),
    *("NFD", "NFKD", "NFC", "NFKC", "Strip", "Replace", "Precompiled"),
)


def add_tokenizer(words: Words, tokenizer: Tokenizer, stored: bytes) -> None:
    definition = tokenizer.definition
    # Format 1 kept Unigram's vocabulary as a list, and C reads it as a trie.
    is_a_list = definition.model["type"] == "Unigram" and packing.packed_version(stored) == 1
    packed = tokenizer.to_bytes() if is_a_list else stored
    words.blob(packed if is_a_list else b"")
    _add_vocabulary(words, tokenizer, packed)
    steps = list(single_steps(definition.normalizers))
    words.numbers(len(steps))
    for step in steps:
        _add_normalizer(words, step)
    _add_splitter(words, definition.pre_tokenizers)
    for spellings in tokenizer.added_spellings():
        words.numbers(len(spellings))
        for spelling, token in spellings.items():
            words.strings(spelling)
            words.numbers(token.id, token.single_word, token.lstrip, token.rstrip)
    _add_trimming(words, definition)
    for slots in (definition.single, definition.pair):
        words.numbers(len(slots))
        for special, type_id in slots:
            words.numbers(*((1, 0) if isinstance(special, str) else (0, special)), type_id)
    words.numbers(definition.truncates_left)


def _add_vocabulary(words: Words, tokenizer: Tokenizer, packed: bytes) -> None:
    definition, (body, places) = tokenizer.definition, packing.sections(packed)
    layout, model = json.loads(body[slice(*places[0])]), definition.model
    words.numbers(len(body))
    for start, end in [*places, (0, 0)][1:5]:  # version 1 has no table of numbers
        words.numbers(start, end)
    words.choice(model["type"], MODELS)
    words.numbers(tokenizer.unk_id + 1, np.dtype(layout.get("id_type", "H")).itemsize)
    if model["type"] == "Unigram":
        words.numbers(np.dtype(layout["score_type"]).itemsize)
        words.real(min(definition.scores) - UNKNOWN_PENALTY)
    else:
        words.numbers(ord(layout["separator"]))
    if model["type"] == "WordPiece":
        words.strings(model["continuing_subword_prefix"])
        words.numbers(model["max_input_chars_per_word"])
    else:
        words.array(np.diff(tokenizer.splittable(), prepend=0), np.uint32)


def _add_normalizer(words: Words, step: dict[str, Any]) -> None:
    words.choice(step["type"], NORMALIZERS)
    if step["type"] == "Strip":
        words.numbers(step["strip_left"], step["strip_right"])
    elif step["type"] == "Replace":
        words.choice(step["pattern"].get("Regex"), [None, *REPLACE_PATTERNS])
        words.strings(step["pattern"].get("String", ""), step["content"])


def _add_splitter(words: Words, steps: list[dict[str, Any]]) -> None:
    last = steps[-1]
    words.choice(last["type"], SPLITTERS)
    if last["type"] == "Metaspace":
        words.numbers(ord(last["replacement"]), last["prepend_scheme"] == "always", len(steps) == 2)
    elif last["type"] == "ByteLevel":
        words.numbers(last["add_prefix_space"])


def _add_trimming(words: Words, definition: Definition) -> None:
    """The spaces at each token's two ends."""
    words.numbers(bool(definition.trimming))
    if definition.trimming:
        words.numbers(definition.trimming["add_prefix_space"])
        words.array([margins_of(token) or (0, 0) for token in definition.tokens], np.uint16)
