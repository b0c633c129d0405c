"""A tokenizer as bytes. Model files hold this form, so every version must stay readable.

Little-endian: the magic, a uint32 version, then one zlib stream. That holds the uint32 size of
each section, then the sections: settings as JSON, the tokens in UTF-8 with a separator between
them, their scores, SentencePiece's normalization rules and, from version 2, a table of numbers.

For BPE the table holds the merges. For a trie it holds each node's count of children and then
each node's id, and the nodes' labels take the place of the tokens.

Version 3 is laid out as version 2. It marks left truncation, which older readers would pass over.
"""

import itertools
import json
import struct
import sys
import zlib
from array import array
from collections.abc import Sequence
from typing import Any

from ..errors import ModelFileError
from .definition import AddedToken, Definition
from .trie import Trie

MAGIC = b"EBTK"
VERSION = 3
_HEADER = struct.Struct("<4sI")
_SIZES = {1: struct.Struct("<4I"), 2: struct.Struct("<5I"), 3: struct.Struct("<5I")}


def pack(definition: Definition) -> bytes:
    text, table, layout = _packed_vocabulary(definition)
    score_type = "f" if list(array("f", definition.scores)) == list(definition.scores) else "d"
    settings = {
        "normalizers": definition.normalizers,
        "pre_tokenizers": definition.pre_tokenizers,
        "model": definition.model,
        "added": [token._asdict() for token in definition.added],
        "single": definition.single,
        "pair": definition.pair,
        "pad_id": definition.pad_id,
        "splittable": definition.splittable,
        "trimming": definition.trimming,
        "mask_id": definition.mask_id,
        "score_type": score_type,
        **layout,
        **({"truncates_left": True} if definition.truncates_left else {}),
    }
    sections = [
        json.dumps(settings, sort_keys=True, separators=(",", ":")).encode(),
        text.encode(),
        struct.pack(f"<{len(definition.scores)}{score_type}", *definition.scores),
        definition.charsmap,
    ]
    version = 3 if definition.truncates_left else 1 if _is_plain_wordpiece(definition) else 2
    if version > 1:
        sections.append(struct.pack(f"<{len(table)}{layout['id_type']}", *table))
    body = _SIZES[version].pack(*map(len, sections)) + b"".join(sections)
    return _HEADER.pack(MAGIC, version) + zlib.compress(body, 9)


def packed_version(data: bytes) -> int:
    return int(_HEADER.unpack_from(data)[1])


def _is_plain_wordpiece(definition: Definition) -> bool:
    """BERT's kind, which is stored as version 1 so that the oldest readers open it."""
    steps = {step["type"] for step in (*definition.normalizers, *definition.pre_tokenizers)}
    return (
        definition.model["type"] == "WordPiece"
        and definition.trimming is None
        and steps <= {"BertNormalizer", "Lowercase", "NFD", "StripAccents", "BertPreTokenizer"}
    )


def sections(data: bytes | memoryview) -> tuple[bytes, list[tuple[int, int]]]:
    """The inflated stream, and where each section starts and ends in it."""
    if len(data) < _HEADER.size or data[: len(MAGIC)] != MAGIC:
        raise ValueError("it does not start as a tokenizer does")
    _, version = _HEADER.unpack_from(data)
    if version not in _SIZES:
        raise ModelFileError(
            f"The tokenizer is stored in format {version}, and this edgebert reads formats "
            f"up to {VERSION}. Upgrade edgebert, or convert the model again."
        )
    try:
        body = zlib.decompress(data[_HEADER.size :])
        sizes = _SIZES[version]
        bounds = itertools.accumulate(sizes.unpack_from(body), initial=sizes.size)
    except (zlib.error, struct.error) as error:
        raise ValueError("it is cut short or altered") from error
    return body, list(itertools.pairwise(bounds))


def unpack(data: bytes | memoryview) -> Definition:
    """Raises ValueError, or another built-in error, if the data is damaged."""
    body, places = sections(data)
    header, text, scores, charsmap, *table = (body[start:end] for start, end in places)
    settings = json.loads(header)
    tokens, merges = _unpacked_vocabulary(text.decode(), b"".join(table), settings)
    return Definition(
        normalizers=settings["normalizers"],
        pre_tokenizers=settings["pre_tokenizers"],
        model=settings["model"],
        added=[AddedToken(**token) for token in settings["added"]],
        single=[(token, type_id) for token, type_id in settings["single"]],
        pair=[(token, type_id) for token, type_id in settings["pair"]],
        pad_id=settings["pad_id"],
        tokens=tokens,
        scores=_numbers(settings["score_type"], scores),
        charsmap=charsmap,
        splittable=settings.get("splittable"),
        merges=merges,
        trimming=settings.get("trimming"),
        mask_id=settings.get("mask_id"),
        truncates_left=settings.get("truncates_left", False),
    )


def _packed_vocabulary(definition: Definition) -> tuple[str, Sequence[int], dict[str, Any]]:
    tokens = definition.tokens
    if isinstance(tokens, Trie):
        table = [*tokens.child_counts(), *tokens.ids]
        id_type = "h" if max(table) < 2**15 else "i"
        return tokens.labels, table, {"repeats": tokens.repeats, "id_type": id_type}
    used = set("".join(tokens))
    separator = next(char for char in map(chr, itertools.count(10)) if char not in used)
    id_type = "H" if len(tokens) <= 2**16 else "I"
    return separator.join(tokens), definition.merges, {"separator": separator, "id_type": id_type}


def _unpacked_vocabulary(
    text: str, table: bytes, settings: dict[str, Any]
) -> tuple[Sequence[str], Sequence[int]]:
    """The tokens and the merges."""
    numbers = _numbers(settings["id_type"], table) if table else ()
    if "separator" in settings:
        return text.split(settings["separator"]), numbers
    return Trie(text, numbers[: len(text)], numbers[len(text) :], settings["repeats"]), ()


def _numbers(type_code: str, data: bytes) -> Sequence[Any]:
    numbers = array(type_code, data)
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers
