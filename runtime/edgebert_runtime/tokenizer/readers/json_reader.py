"""From a tokenizer.json to a checked definition. What is not understood is refused by name."""

import base64
import json
from collections.abc import Iterator
from typing import Any

from ..charsmap import Rules
from ..definition import AddedToken, Definition, usual_pad_id
from ..json_numbers import parse_fraction
from ..normalizers import REPLACE_PATTERNS
from .json_model import ModelParts, read_model
from .problems import Problems, UnsupportedError, field, require_text, unsigned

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
        processor = field(document, "post_processor", dict, None, default=None)
        (single, pair), trimming = _read_templates(processor), _read_trimming(processor)
    model, tokens, scores, merges = ModelParts({}, [])
    with problems.reading("the vocabulary"):
        model, tokens, scores, merges = read_model(field(document, "model", dict))
    with problems.reading("the list of added tokens"):
        # The reference counts a repeated token twice in Unigram, and once in the others.
        next_id = len(scores) or len(set(tokens))
        added = _read_added(field(document, "added_tokens", list, default=[]), tokens, next_id)
    with problems.reading("the padding"):
        padding = field(document, "padding", dict, None, default=None) or {}
        pad_id = field(padding, "pad_id", int, default=None)
    problems.raise_any()

    if pad_id is None:
        pad_id = usual_pad_id(tokens, added)
    if model["type"] == "BPE" and pre_tokenizers[0]["type"] != "ByteLevel":
        problems.add("BPE without the ByteLevel pre-tokenizer is not supported")
    size = max([len(tokens), *(token.id + 1 for token in added)])
    if not all(isinstance(id_, str) or 0 <= id_ < size for id_, _ in [*single, *pair, (pad_id, 0)]):
        problems.add("a special token has an id outside the vocabulary")
    problems.raise_any()
    definition = Definition(
        normalizers, pre_tokenizers, model, added, single, pair, pad_id, tokens, scores, charsmap
    )
    return definition._replace(merges=merges, trimming=trimming)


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
        case "NFC" | "NFKC" | "NFD" | "NFKD" | "StripAccents" | "Lowercase" | "Precompiled":
            return {}
        case "BertNormalizer":
            flags = _flags(step, "clean_text", "handle_chinese_chars", "lowercase")
            return flags | {"strip_accents": field(step, "strip_accents", bool, None, default=None)}
        case "Strip":
            return _flags(step, "strip_left", "strip_right")
        case "Replace":
            pattern = field(step, "pattern", dict)
            if pattern not in [{"Regex": known} for known in REPLACE_PATTERNS]:
                if not (literal := field(pattern, "String", str, default="")):
                    raise UnsupportedError(f"Replace with the pattern {json.dumps(pattern)}")
                pattern = {"String": literal}
            require_text([content := field(step, "content", str)])
            return {"pattern": pattern, "content": content}
    raise UnsupportedError(step["type"])


def _flags(record: Settings, *names: str) -> Settings:
    return {name: field(record, name, bool) for name in names}


def _read_pre_tokenizers(document: Settings) -> list[Settings]:
    steps = list(flatten(document.get("pre_tokenizer"), "pretokenizers"))
    kinds = [step["type"] for step in steps]
    if kinds == ["ByteLevel"]:
        if not field(steps[0], "use_regex", bool, default=True):
            raise UnsupportedError("ByteLevel without use_regex")
        # A pre-tokenizer's trim_offsets has no effect, but the format requires it.
        return [{"type": "ByteLevel", "trim_offsets": True, **_flags(steps[0], "add_prefix_space")}]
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
    if kind in ("BertProcessing", "RobertaProcessing"):
        cls, sep = (int(field(processor, name, list)[1]) for name in ("cls", "sep"))
        single: Slots = [(cls, 0), ("A", 0), (sep, 0)]
        if kind == "RobertaProcessing":
            return single, [*single, (sep, 0), ("B", 0), (sep, 0)]
        return single, [*single, ("B", 1), (sep, 1)]
    if kind != "TemplateProcessing":
        raise UnsupportedError(kind)
    return _read_slots(processor, "single", ["A"]), _read_slots(processor, "pair", ["A", "B"])


def _read_trimming(processor: Settings | None) -> dict[str, bool] | None:
    if not processor or processor["type"] != "RobertaProcessing":
        return None
    flags = _flags(processor, "trim_offsets", "add_prefix_space")
    return flags if flags["trim_offsets"] else None


def _read_slots(processor: Settings, name: str, texts: list[str]) -> Slots:
    slots: Slots = []
    for item in field(processor, name, list):
        if text := field(item, "Sequence", dict, default=None):
            slots.append((field(text, "id", str), unsigned(text, "type_id")))
        else:
            special = field(item, "SpecialToken", dict)
            ids = field(processor["special_tokens"][special["id"]], "ids", list)
            slots += [(int(token), unsigned(special, "type_id")) for token in ids]
    if [token for token, _ in slots if isinstance(token, str)] != texts:
        raise UnsupportedError(f"a {name} template that does not hold {' then '.join(texts)}")
    return slots


def _read_added(records: list[Any], tokens: list[str], next_id: int) -> list[AddedToken]:
    """As in the reference, ids follow from the order of the list, whatever ids it states."""
    ids = {token: token_id for token_id, token in enumerate(tokens)}
    added: dict[str, AddedToken] = {}
    for record in records:
        if content := field(record, "content", str):
            require_text([content])
            if content not in ids:
                ids[content], next_id = next_id, next_id + 1
            flags = _flags(record, "single_word", "lstrip", "rstrip", "normalized", "special")
            added[content] = AddedToken(ids[content], content, **flags)
    return sorted(added.values())
