"""Tokens as transformers spells them."""

from edgebert_runtime.tokenizer import Tokenizer

_BYTE_LEVEL_SPACE = "\u0120"


def piece_of(tokenizer: Tokenizer, token: int) -> str:
    """As the vocabulary writes it: "##ing", "▁Paris" or "ĠParis"."""
    definition = tokenizer.definition
    added = (one.content for one in definition.added if one.id == token)
    return next(added, None) or definition.tokens[token]


def decoded(tokenizer: Tokenizer, token: int) -> str:
    """As one token is decoded: "##ing", "Paris" or " Paris"."""
    piece = piece_of(tokenizer, token)
    if _continuation_mark(tokenizer):
        return piece
    is_spaced = tokenizer.definition.model["type"] == "BPE" and piece[0] == _BYTE_LEVEL_SPACE
    return " " * is_spaced + tokenizer.token_text(token)


def continues_word(tokenizer: Tokenizer, token: int) -> bool:
    """Whether it is written with no space before it."""
    piece = piece_of(tokenizer, token)
    if mark := _continuation_mark(tokenizer):
        return piece.startswith(mark)
    return not piece.startswith(("\u2581", _BYTE_LEVEL_SPACE))


def _continuation_mark(tokenizer: Tokenizer) -> str:
    return tokenizer.definition.model.get("continuing_subword_prefix") or ""
