"""Reading SentencePiece's model file, which is a protocol buffer."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from .problems import UnsupportedError

_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5
# Field numbers in sentencepiece_model.proto.
_PIECE, _TRAINER, _NORMALIZER = 1, 2, 3
_PIECE_TEXT, _PIECE_SCORE, _PIECE_TYPE = 1, 2, 3
_MODEL_TYPE, _CHARSMAP = 3, 2
_UNIGRAM = b"\1"
_UNKNOWN_PIECE, _CONTROL_PIECE, _BYTE_PIECE = b"\2", b"\3", b"\6"


class SentencePieceModel(NamedTuple):
    vocabulary: list[tuple[str, float]]
    unk_id: int
    control_tokens: list[str]
    charsmap: bytes


def read_spiece(data: bytes) -> SentencePieceModel:
    fields = list(_fields(data))
    trainer, normalizer = (
        dict(_fields(b"".join(value for number, value in fields if number == wanted)))
        for wanted in (_TRAINER, _NORMALIZER)
    )
    if trainer.get(_MODEL_TYPE, _UNIGRAM) != _UNIGRAM:
        raise UnsupportedError("a SentencePiece model other than Unigram")
    pieces = [dict(_fields(value)) for number, value in fields if number == _PIECE]
    types = [piece.get(_PIECE_TYPE) for piece in pieces]
    if _BYTE_PIECE in types:
        raise UnsupportedError("byte_fallback")
    # The normalizer is written last, so its absence shows a file that ends between two fields.
    if _UNKNOWN_PIECE not in types or not normalizer:
        raise ValueError("it is not a whole SentencePiece model")
    texts = [piece.get(_PIECE_TEXT, b"").decode() for piece in pieces]
    scores = [_float(piece.get(_PIECE_SCORE, bytes(4))) for piece in pieces]
    return SentencePieceModel(
        vocabulary=list(zip(texts, scores, strict=True)),
        unk_id=types.index(_UNKNOWN_PIECE),
        control_tokens=[text for text, t in zip(texts, types, strict=True) if t == _CONTROL_PIECE],
        charsmap=normalizer.get(_CHARSMAP, b""),
    )


def _float(value: bytes) -> float:
    if len(value) != 4:
        raise ValueError("a score is not a float")
    return float(struct.unpack("<f", value)[0])


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """The number and the undecoded value of each field."""
    end = 0
    while end < len(message):
        key, start = _varint(message, end)
        wire_type = key & 7
        if wire_type == _VARINT:
            _, end = _varint(message, start)
        elif wire_type == _SIZED:
            size, start = _varint(message, start)
            end = start + size
        elif wire_type in (_FIXED32, _FIXED64):
            end = start + (4 if wire_type == _FIXED32 else 8)
        else:
            raise ValueError("it is not a SentencePiece model")
        if end > len(message):
            raise ValueError("it is cut short")
        yield key >> 3, message[start:end]


def _varint(message: bytes, start: int) -> tuple[int, int]:
    """A number stored seven bits to the byte, and where it ends."""
    value = 0
    for index, byte in enumerate(message[start : start + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    raise ValueError("it is cut short")
