"""Text to token ids in pure Python, with the same answers as the `tokenizers` library."""

from .files import TOKENIZER_FILES
from .pipeline import Encoding, Pieces, Tokenizer

__all__ = ["TOKENIZER_FILES", "Encoding", "Pieces", "Tokenizer"]
