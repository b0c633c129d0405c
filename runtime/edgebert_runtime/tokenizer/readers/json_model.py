"""Reading the "model" of a tokenizer.json: the vocabulary, and how words are cut."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..byte_level import NEEDED_LETTERS
from .problems import UnsupportedError, field, require_text, unsigned

Settings = dict[str, Any]

_BPE_OPTIONS = (
    "dropout",
    "continuing_subword_prefix",
    "end_of_word_suffix",
    "byte_fallback",
    "ignore_merges",
)


class ModelParts(NamedTuple):
    settings: Settings
    tokens: list[str]
    scores: Sequence[float] = ()
    merges: Sequence[int] = ()


def model_kind(model: Settings) -> str:
    """Old files name no type, so the model's fields have to tell."""
    if "type" in model:
        return str(model["type"])
    if "merges" in model:
        return "BPE"
    if isinstance(model.get("vocab"), list):
        return "Unigram"
    return "WordPiece" if "max_input_chars_per_word" in model else "WordLevel"


def read_model(model: Settings) -> ModelParts:
    readers = {"WordPiece": _read_wordpiece, "Unigram": _read_unigram, "BPE": _read_bpe}
    if (kind := model_kind(model)) not in readers:
        raise UnsupportedError(f"the {kind} model")
    return readers[kind](model)


def _read_wordpiece(model: Settings) -> ModelParts:
    vocabulary = field(model, "vocab", dict)
    unknown = field(model, "unk_token", str)
    if unknown not in vocabulary:
        raise ValueError(f"it lacks the unknown token {unknown!r}")
    require_text([prefix := field(model, "continuing_subword_prefix", str)])
    settings = {
        "type": "WordPiece",
        "unk_token": unknown,
        "continuing_subword_prefix": prefix,
        "max_input_chars_per_word": unsigned(model, "max_input_chars_per_word"),
    }
    return ModelParts(settings, _in_order_of_ids(vocabulary))


def _read_unigram(model: Settings) -> ModelParts:
    if model.get("byte_fallback"):
        raise UnsupportedError("byte_fallback")
    vocabulary = field(model, "vocab", list)
    unk_id = field(model, "unk_id", int, None, default=None)
    if unk_id is None:
        raise UnsupportedError("Unigram without an unknown token")
    if not 0 <= unk_id < len(vocabulary):
        raise ValueError("the id of the unknown token is out of range")
    tokens = [token for token, _ in vocabulary]
    require_text(tokens)
    scores = [float(score) for _, score in vocabulary]
    if not all(math.isfinite(score) and abs(score) < 1e38 for score in scores):
        raise ValueError("a score is out of range")
    return ModelParts({"type": "Unigram", "unk_id": unk_id}, tokens, scores)


def _read_bpe(model: Settings) -> ModelParts:
    if options := [name for name in _BPE_OPTIONS if model.get(name)]:
        raise UnsupportedError(f"BPE with {' and '.join(options)}")
    vocabulary = field(model, "vocab", dict)
    # The reference would silently drop such a byte from the text.
    if missing := set(NEEDED_LETTERS) - vocabulary.keys():
        raise UnsupportedError(f"BPE that has no token for {len(missing)} of the bytes")
    merges: list[int] = []
    for number, merge in enumerate(field(model, "merges", list), 1):
        pair = merge.split(" ") if isinstance(merge, str) else merge
        if len(pair) != 2 or not all(piece in vocabulary for piece in (*pair, "".join(pair))):
            raise ValueError(f"merge {number} does not join two of its tokens into a third")
        merges += vocabulary[pair[0]], vocabulary[pair[1]]
    settings = {"type": "BPE", "unk_token": field(model, "unk_token", str, None, default=None)}
    return ModelParts(settings, _in_order_of_ids(vocabulary), merges=merges)


def _in_order_of_ids(vocabulary: dict[str, int]) -> list[str]:
    require_text(vocabulary)
    by_id = {token_id: token for token, token_id in vocabulary.items()}
    if not all(type(token_id) is int for token_id in by_id):
        raise TypeError("an id is not a whole number")
    if len(by_id) < len(vocabulary):
        raise ValueError("two tokens share an id")
    last = max(by_id)
    if min(by_id) < 0 or last > 2 * len(by_id) + 100_000:
        raise ValueError("an id is out of range")
    return [by_id.get(token_id, by_id[last]) for token_id in range(last + 1)]
