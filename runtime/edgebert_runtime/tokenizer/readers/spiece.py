"""Reading SentencePiece's model file, which is a protocol buffer."""

import struct
from typing import NamedTuple

from edgebert_runtime.protobuf import fields

from .problems import UnsupportedError

# Field numbers in sentencepiece_model.proto.
_PIECE, _TRAINER, _NORMALIZER = 1, 2, 3
_PIECE_TEXT, _PIECE_SCORE, _PIECE_TYPE = 1, 2, 3
_MODEL_TYPE, _CHARSMAP = 3, 2
_UNIGRAM = b"\1"
_UNKNOWN_PIECE, _CONTROL_PIECE = b"\2", b"\3"


class SentencePieceModel(NamedTuple):
    vocabulary: list[tuple[str, float]]
    unk_id: int
    control_tokens: list[str]
    charsmap: bytes


def read_spiece(data: bytes) -> SentencePieceModel:
    parts = list(fields(data))
    trainer, normalizer = (
        _by_number(b"".join(part.value for part in parts if part.number == wanted))
        for wanted in (_TRAINER, _NORMALIZER)
    )
    if trainer.get(_MODEL_TYPE, _UNIGRAM) != _UNIGRAM:
        raise UnsupportedError("a SentencePiece model other than Unigram")
    pieces = [_by_number(part.value) for part in parts if part.number == _PIECE]
    types = [piece.get(_PIECE_TYPE) for piece in pieces]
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


def _by_number(message: bytes) -> dict[int, bytes]:
    return dict(fields(message))


def _float(value: bytes) -> float:
    if len(value) != 4:
        raise ValueError("a score is not a float")
    return float(struct.unpack("<f", value)[0])
