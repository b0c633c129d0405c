"""A tokenizer as bytes. Model files hold this form, so every version must stay readable.

Little-endian: the magic, a uint32 version, then one zlib stream. That holds the uint32 size of
each section, then the sections: settings as JSON, the tokens in UTF-8 with a separator between
them, their scores, SentencePiece's normalization rules and, from version 2, the merges.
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

MAGIC = b"EBTK"
VERSION = 2
_HEADER = struct.Struct("<4sI")
_SIZES = {1: struct.Struct("<4I"), 2: struct.Struct("<5I")}


def pack(definition: Definition) -> bytes:
    used = set("".join(definition.tokens))
    separator = next(char for char in map(chr, itertools.count(10)) if char not in used)
    score_type = "f" if list(array("f", definition.scores)) == list(definition.scores) else "d"
    id_type = "H" if len(definition.tokens) <= 2**16 else "I"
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
        "separator": separator,
        "id_type": id_type,
        "score_type": score_type,
    }
    sections = [
        json.dumps(settings, sort_keys=True, separators=(",", ":")).encode(),
        separator.join(definition.tokens).encode(),
        struct.pack(f"<{len(definition.scores)}{score_type}", *definition.scores),
        definition.charsmap,
        struct.pack(f"<{len(definition.merges)}{id_type}", *definition.merges),
    ]
    body = _SIZES[VERSION].pack(*map(len, sections)) + b"".join(sections)
    return _HEADER.pack(MAGIC, VERSION) + zlib.compress(body, 9)


def unpack(data: bytes | memoryview) -> Definition:
    """Raises ValueError, or another built-in error, if the data is damaged."""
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
    header, tokens, scores, charsmap, *merges = (body[a:b] for a, b in itertools.pairwise(bounds))
    settings = json.loads(header)
    return Definition(
        normalizers=settings["normalizers"],
        pre_tokenizers=settings["pre_tokenizers"],
        model=settings["model"],
        added=[AddedToken(**token) for token in settings["added"]],
        single=[(token, type_id) for token, type_id in settings["single"]],
        pair=[(token, type_id) for token, type_id in settings["pair"]],
        pad_id=settings["pad_id"],
        tokens=tokens.decode().split(settings["separator"]),
        scores=_numbers(settings["score_type"], scores),
        charsmap=charsmap,
        splittable=settings.get("splittable"),
        merges=_numbers(settings["id_type"], merges[0]) if merges else (),
        trimming=settings.get("trimming"),
        mask_id=settings.get("mask_id"),
    )


def _numbers(type_code: str, data: bytes) -> Sequence[Any]:
    numbers = array(type_code, data)
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers
