"""A tokenizer as bytes. Model files hold this form, so every version must stay readable.

Version 1, little-endian: the magic, a uint32 version, then one zlib stream. That holds four
uint32 sizes and the four sections: settings as JSON, the tokens in UTF-8 with a separator
between them, their scores, and SentencePiece's normalization rules.
"""

import itertools
import json
import struct
import sys
import zlib
from array import array

from ..errors import ModelFileError
from .definition import AddedToken, Definition

MAGIC = b"EBTK"
VERSION = 1
_HEADER = struct.Struct("<4sI")
_SIZES = struct.Struct("<4I")


def pack(definition: Definition) -> bytes:
    used = set("".join(definition.tokens))
    separator = next(char for char in map(chr, itertools.count(10)) if char not in used)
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
        "separator": separator,
        "score_type": score_type,
    }
    sections = [
        json.dumps(settings, sort_keys=True, separators=(",", ":")).encode(),
        separator.join(definition.tokens).encode(),
        struct.pack(f"<{len(definition.scores)}{score_type}", *definition.scores),
        definition.charsmap,
    ]
    body = _SIZES.pack(*map(len, sections)) + b"".join(sections)
    return _HEADER.pack(MAGIC, VERSION) + zlib.compress(body, 9)


def unpack(data: bytes | memoryview) -> Definition:
    """Raises ValueError, or another built-in error, if the data is damaged."""
    if len(data) < _HEADER.size or data[: len(MAGIC)] != MAGIC:
        raise ValueError("it does not start as a tokenizer does")
    _, version = _HEADER.unpack_from(data)
    if version != VERSION:
        raise ModelFileError(
            f"The tokenizer is stored in format {version}, and this edgebert reads format "
            f"{VERSION}. Upgrade edgebert, or convert the model again."
        )
    try:
        body = zlib.decompress(data[_HEADER.size :])
        bounds = itertools.accumulate(_SIZES.unpack_from(body), initial=_SIZES.size)
    except (zlib.error, struct.error) as error:
        raise ValueError("it is cut short or altered") from error
    header, tokens, packed_scores, charsmap = (body[a:b] for a, b in itertools.pairwise(bounds))
    settings = json.loads(header)
    scores: array[float] = array(settings["score_type"], packed_scores)
    if sys.byteorder == "big":
        scores.byteswap()
    return Definition(
        normalizers=settings["normalizers"],
        pre_tokenizers=settings["pre_tokenizers"],
        model=settings["model"],
        added=[AddedToken(**token) for token in settings["added"]],
        single=[(token, type_id) for token, type_id in settings["single"]],
        pair=[(token, type_id) for token, type_id in settings["pair"]],
        pad_id=settings["pad_id"],
        tokens=tokens.decode().split(settings["separator"]),
        scores=scores,
        charsmap=charsmap,
        splittable=settings.get("splittable"),
    )
