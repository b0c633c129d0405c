"""From a tokenizer.json to a checked definition. What is not understood is refused by name."""

import base64
import json
import math
from collections.abc import Iterable, Iterator
from typing import Any

from .charsmap import Rules
from .definition import AddedToken, Definition, usual_pad_id
from .json_numbers import parse_fraction
from .problems import Problems, UnsupportedError, field

Settings = dict[str, Any]
Slots = list[tuple[int | str, int]]


def read_json(text: str) -> Definition:
    problems = Problems()
    with problems.reading("tokenizer.json"):
        document = parse_object(text)
    problems.raise_any()
    return read_document(document, problems)


def parse_object(text: str) -> Settings:
    document = json.loads(text, parse_float=parse_fraction)
    if not isinstance(document, dict):
        raise TypeError("it is not a JSON object")
    return document


def read_document(document: Settings, problems: Problems) -> Definition:
    normalizers, charsmap = _read_normalizers(document, problems)
    with problems.reading("the pre-tokenizer"):
        pre_tokenizers = _read_pre_tokenizers(document)
    with problems.reading("the post-processor"):
        single, pair = _read_templates(field(document, "post_processor", dict, None, default=None))
    tokens: list[str] = []
    scores: list[float] = []
    with problems.reading("the vocabulary"):
        model, tokens, scores = _read_model(field(document, "model", dict))
    with problems.reading("the list of added tokens"):
        # The reference counts a repeated token twice in Unigram, and once in WordPiece.
        next_id = len(scores) or len(set(tokens))
        added = _read_added(field(document, "added_tokens", list, default=[]), tokens, next_id)
    with problems.reading("the padding"):
        padding = field(document, "padding", dict, None, default=None) or {}
        pad_id = field(padding, "pad_id", int, default=None)
    problems.raise_any()

    if pad_id is None:
        pad_id = usual_pad_id(tokens, added)
    size = max([len(tokens), *(token.id + 1 for token in added)])
    if not all(isinstance(id_, str) or 0 <= id_ < size for id_, _ in [*single, *pair, (pad_id, 0)]):
        problems.add("a special token has an id outside the vocabulary")
    problems.raise_any()
    return Definition(
        normalizers, pre_tokenizers, model, added, single, pair, pad_id, tokens, scores, charsmap
    )


def model_kind(model: Settings) -> str:
    """Old files name no type, so the model's fields have to tell."""
    if "type" in model:
        return str(model["type"])
    if "merges" in model:
        return "BPE"
    if isinstance(model.get("vocab"), list):
        return "Unigram"
    return "WordPiece" if "max_input_chars_per_word" in model else "WordLevel"


def flatten(step: Settings | None, members: str) -> Iterator[Settings]:
    """The steps of a normalizer or pre-tokenizer, however its sequences are nested."""
    if step is None:
        return
    if field(step, "type", str) != "Sequence":
        yield step
        return
    for member in field(step, members, list):
        yield from flatten(member, members)


def _read_normalizers(document: Settings, problems: Problems) -> tuple[list[Settings], bytes]:
    steps, normalizers, charsmap = [], [], b""
    with problems.reading("the normalizer"):
        steps = list(flatten(document.get("normalizer"), "normalizers"))
    for step in steps:
        with problems.reading("the normalizer"):
            if step["type"] == "Precompiled":
                if charsmap:
                    raise UnsupportedError("a second Precompiled step")
                charsmap = base64.b64decode(field(step, "precompiled_charsmap", str), validate=True)
                Rules(charsmap)
            normalizers.append({"type": step["type"], **_normalizer_options(step)})
    return normalizers, charsmap


def _normalizer_options(step: Settings) -> Settings:
    match step["type"]:
        case "NFD" | "NFKD" | "StripAccents" | "Lowercase" | "Precompiled":
            return {}
        case "BertNormalizer":
            flags = _flags(step, "clean_text", "handle_chinese_chars", "lowercase")
            return flags | {"strip_accents": field(step, "strip_accents", bool, None, default=None)}
        case "Strip":
            return _flags(step, "strip_left", "strip_right")
        case "Replace":
            pattern = field(step, "pattern", dict)
            if pattern != {"Regex": " {2,}"}:
                if not (literal := field(pattern, "String", str, default="")):
                    raise UnsupportedError(f"Replace with the pattern {json.dumps(pattern)}")
                pattern = {"String": literal}
            _require_text([content := field(step, "content", str)])
            return {"pattern": pattern, "content": content}
    raise UnsupportedError(step["type"])


def _flags(record: Settings, *names: str) -> Settings:
    return {name: field(record, name, bool) for name in names}


def _read_pre_tokenizers(document: Settings) -> list[Settings]:
    steps = list(flatten(document.get("pre_tokenizer"), "pretokenizers"))
    kinds = [step["type"] for step in steps]
    if kinds not in (["BertPreTokenizer"], ["Metaspace"], ["WhitespaceSplit", "Metaspace"]):
        raise UnsupportedError(" then ".join(kinds) or "having none")
    return [
        _read_metaspace(step) if step["type"] == "Metaspace" else {"type": step["type"]}
        for step in steps
    ]


def _read_metaspace(step: Settings) -> Settings:
    old_scheme = "always" if field(step, "add_prefix_space", bool, default=True) else "never"
    scheme = field(step, "prepend_scheme", str, default=old_scheme)
    marker = field(step, "replacement", str)
    if scheme not in ("always", "never"):
        raise UnsupportedError(f"Metaspace with prepend_scheme '{scheme}'")
    if field(step, "split", bool, None, default=True) is False:
        raise UnsupportedError("Metaspace without split")
    if len(marker) != 1 or marker.isspace():
        raise UnsupportedError(f"Metaspace with the replacement {marker!r}")
    return {"type": "Metaspace", "replacement": marker, "prepend_scheme": scheme, "split": True}


def _read_templates(processor: Settings | None) -> tuple[Slots, Slots]:
    if processor is None:
        return [("A", 0)], [("A", 0), ("B", 1)]
    kind = field(processor, "type", str)
    if kind == "BertProcessing":
        cls, sep = (int(field(processor, name, list)[1]) for name in ("cls", "sep"))
        single: Slots = [(cls, 0), ("A", 0), (sep, 0)]
        return single, [*single, ("B", 1), (sep, 1)]
    if kind != "TemplateProcessing":
        raise UnsupportedError(kind)
    return _read_slots(processor, "single", ["A"]), _read_slots(processor, "pair", ["A", "B"])


def _read_slots(processor: Settings, name: str, texts: list[str]) -> Slots:
    slots: Slots = []
    for item in field(processor, name, list):
        if text := field(item, "Sequence", dict, default=None):
            slots.append((field(text, "id", str), _unsigned(text, "type_id")))
        else:
            special = field(item, "SpecialToken", dict)
            ids = field(processor["special_tokens"][special["id"]], "ids", list)
            slots += [(int(token), _unsigned(special, "type_id")) for token in ids]
    if [token for token, _ in slots if isinstance(token, str)] != texts:
        raise UnsupportedError(f"a {name} template that does not hold {' then '.join(texts)}")
    return slots


def _unsigned(record: Settings, name: str) -> int:
    number: int = field(record, name, int)
    if not 0 <= number < 2**32:
        raise ValueError(f"'{name}' is out of range")
    return number


def _read_model(model: Settings) -> tuple[Settings, list[str], list[float]]:
    kind = model_kind(model)
    if kind == "WordPiece":
        return *_read_wordpiece(model), []
    if kind == "Unigram":
        return _read_unigram(model)
    raise UnsupportedError(f"the {kind} model")


def _read_wordpiece(model: Settings) -> tuple[Settings, list[str]]:
    vocabulary = field(model, "vocab", dict)
    unknown = field(model, "unk_token", str)
    if unknown not in vocabulary:
        raise ValueError(f"it lacks the unknown token {unknown!r}")
    by_id = {token_id: token for token, token_id in vocabulary.items()}
    if len(by_id) < len(vocabulary):
        raise ValueError("two tokens share an id")
    if min(by_id) < 0 or max(by_id) > 2 * len(by_id) + 100_000:
        raise ValueError("an id is out of range")
    prefix = field(model, "continuing_subword_prefix", str)
    _require_text([prefix, *vocabulary])
    last = max(by_id)
    settings = {
        "type": "WordPiece",
        "unk_token": unknown,
        "continuing_subword_prefix": prefix,
        "max_input_chars_per_word": _unsigned(model, "max_input_chars_per_word"),
    }
    return settings, [by_id.get(token_id, by_id[last]) for token_id in range(last + 1)]


def _read_unigram(model: Settings) -> tuple[Settings, list[str], list[float]]:
    if model.get("byte_fallback"):
        raise UnsupportedError("byte_fallback")
    vocabulary = field(model, "vocab", list)
    unk_id = field(model, "unk_id", int, None, default=None)
    if unk_id is None:
        raise UnsupportedError("Unigram without an unknown token")
    if not 0 <= unk_id < len(vocabulary):
        raise ValueError("the id of the unknown token is out of range")
    tokens = [token for token, _ in vocabulary]
    _require_text(tokens)
    scores = [float(score) for _, score in vocabulary]
    if not all(math.isfinite(score) and abs(score) < 1e38 for score in scores):
        raise ValueError("a score is out of range")
    return {"type": "Unigram", "unk_id": unk_id}, tokens, scores


def _require_text(tokens: Iterable[str]) -> None:
    """Raises unless all are strings that UTF-8 can store."""
    "".join(tokens).encode()


def _read_added(records: list[Any], tokens: list[str], next_id: int) -> list[AddedToken]:
    """As in the reference, ids follow from the order of the list, whatever ids it states."""
    ids = {token: token_id for token_id, token in enumerate(tokens)}
    added: dict[str, AddedToken] = {}
    for record in records:
        if content := field(record, "content", str):
            _require_text([content])
            if content not in ids:
                ids[content], next_id = next_id, next_id + 1
            flags = _flags(record, "single_word", "lstrip", "rstrip", "normalized", "special")
            added[content] = AddedToken(ids[content], content, **flags)
    return sorted(added.values())
