"""From a definition to a standard tokenizer.json."""

import base64
import json
from typing import Any

from .definition import Definition, usual_pad_id
from .json_numbers import format_fraction

_dump = json.JSONEncoder(ensure_ascii=False).encode


def write_json(definition: Definition) -> str:
    names = dict(enumerate(definition.tokens)) | {t.id: t.content for t in definition.added}
    charsmap = {"precompiled_charsmap": base64.b64encode(definition.charsmap).decode()}
    normalizers = [
        step | charsmap if step["type"] == "Precompiled" else step
        for step in definition.normalizers
    ]
    model, decoder = dict(definition.model), definition.pre_tokenizers[-1]
    if model["type"] == "Unigram":
        entries = zip(definition.tokens, map(format_fraction, definition.scores), strict=True)
        vocabulary = "[" + ", ".join(f"[{_dump(token)}, {score}]" for token, score in entries) + "]"
    else:
        vocabulary = _dump(definition.token_ids())
    if model["type"] == "WordPiece":
        prefix = model["continuing_subword_prefix"]
        decoder = {"type": "WordPiece", "prefix": prefix, "cleanup": True}
    if model["type"] == "BPE":
        halves = [definition.tokens[token] for token in definition.merges]
        model["merges"] = list(zip(halves[::2], halves[1::2], strict=True))
    document = {
        "version": "1.0",
        "truncation": None,
        "padding": _padding(definition, names),
        "added_tokens": [token._asdict() for token in definition.added],
        "normalizer": _sequence(normalizers, "normalizers"),
        "pre_tokenizer": _sequence(definition.pre_tokenizers, "pretokenizers"),
        "post_processor": _post_processor(definition, names),
        "decoder": None if decoder["type"] == "BertPreTokenizer" else decoder,
        "model": model | {"vocab": None},
    }
    # The json module cannot be told how to write a float, so the vocabulary is spliced in.
    return _dump(document).removesuffix("null}}") + vocabulary + "}}"


def _post_processor(definition: Definition, names: dict[int, str]) -> dict[str, Any]:
    single, pair = definition.single, definition.pair
    if definition.trimming:
        cls, sep = ([names[token], token] for token, _ in single if isinstance(token, int))
        return {"type": "RobertaProcessing", "sep": sep, "cls": cls, **definition.trimming}

    def slot(token: int | str, type_id: int) -> dict[str, Any]:
        if isinstance(token, str):
            return {"Sequence": {"id": token, "type_id": type_id}}
        return {"SpecialToken": {"id": names[token], "type_id": type_id}}

    specials = {names[token]: token for token, _ in single + pair if isinstance(token, int)}
    return {
        "type": "TemplateProcessing",
        "single": [slot(*item) for item in single],
        "pair": [slot(*item) for item in pair],
        "special_tokens": {
            name: {"id": name, "ids": [token], "tokens": [name]} for name, token in specials.items()
        },
    }


def _sequence(steps: list[dict[str, Any]], members: str) -> dict[str, Any] | None:
    if len(steps) > 1:
        return {"type": "Sequence", members: steps}
    return steps[0] if steps else None


def _padding(definition: Definition, names: dict[int, str]) -> dict[str, Any] | None:
    """The format has no other place for an unusual padding token."""
    if definition.pad_id == usual_pad_id(definition.tokens, definition.added):
        return None
    return {
        "strategy": "BatchLongest",
        "direction": "Right",
        "pad_to_multiple_of": None,
        "pad_id": definition.pad_id,
        "pad_type_id": 0,
        "pad_token": names[definition.pad_id],
    }
