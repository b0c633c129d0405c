"""The tokenizer: added tokens, normalizers, words, pieces, then the special tokens."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from ..errors import InputError, ModelFileError
from . import packing
from .added import AddedTokenFinder
from .alignment import Origins
from .definition import AddedToken, Definition
from .normalizers import build_normalizers
from .splitters import build_splitter
from .template import Template
from .trie import Trie
from .trimming import OffsetTrimmer
from .word_cuts import WordCutter


@dataclass(frozen=True)
class Encoding:
    """A model's input. Offsets count Python characters, and are (0, 0) for added specials."""

    ids: list[int]
    type_ids: list[int]
    offsets: list[tuple[int, int]]
    truncated: bool


class Pieces(NamedTuple):
    """The tokens of one text, without special tokens. `words` numbers the word each is from."""

    ids: list[int]
    offsets: list[tuple[int, int]]
    words: list[int]


Item = TypeVar("Item")

_USUAL_MASKS = ("[MASK]", "<mask>")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Tokenizer:
    """Turns text into token ids. One instance can serve many threads.

    Make one with `from_pretrained`, `from_json` or `from_bytes`.
    """

    def __init__(self, definition: Definition) -> None:
        if definition.model["type"] == "Unigram":
            definition = definition._replace(tokens=Trie.of(definition.tokens))
        self._definition = definition
        self._normalizers = build_normalizers(definition.normalizers, definition.charsmap)
        self._splitter = build_splitter(definition.pre_tokenizers)
        self._cutter = WordCutter(definition, self._splitter)
        self._cuts = self._cutter.new_cache()
        self._added_as_typed, self._added_normalized = map(AddedTokenFinder, self.added_spellings())
        self._trimmer = None
        if trimming := definition.trimming:
            adds_space = trimming["add_prefix_space"]
            self._trimmer = OffsetTrimmer(definition.tokens, add_prefix_space=adds_space)
        self._added_texts = {token.id: token.content for token in definition.added}
        self._single = Template(definition.single)
        self._pair = Template(definition.pair)

    @classmethod
    def from_pretrained(cls, folder: str | os.PathLike[str]) -> "Tokenizer":
        """Read the tokenizer of a checkpoint folder, as transformers' AutoTokenizer would."""
        from .readers.checkpoint import read_folder

        return cls(read_folder(folder))

    @classmethod
    def from_json(cls, text: str) -> "Tokenizer":
        """Read the text of a tokenizer.json, exactly as it stands."""
        from .readers.json_reader import read_json

        return cls(read_json(text))

    @classmethod
    def from_bytes(cls, data: bytes | memoryview) -> "Tokenizer":
        """Read what `to_bytes` wrote."""
        try:
            return cls(packing.unpack(data))
        except (ValueError, LookupError, TypeError) as error:
            raise ModelFileError(
                f"The stored tokenizer is damaged: {error}. Copy or convert the model again."
            ) from error

    def to_bytes(self) -> bytes:
        """The compact form that model files hold."""
        return packing.pack(self._definition._replace(splittable=self.splittable()))

    def splittable(self) -> list[int]:
        """The few pieces that, met as a word, are cut finer."""
        return self._cutter.splittable()

    def to_json(self) -> str:
        """The text of an equivalent tokenizer.json."""
        from .json_writer import write_json

        return write_json(self._definition)

    def __reduce__(self) -> tuple[Callable[[bytes], "Tokenizer"], tuple[bytes]]:
        # Lets copy and multiprocessing move a tokenizer without its caches.
        return self.from_bytes, (self.to_bytes(),)

    @property
    def definition(self) -> Definition:
        """The plain data behind it, for the converters. Its fields are not public."""
        return self._definition

    def added_spellings(self) -> tuple[dict[str, AddedToken], dict[str, AddedToken]]:
        """The added tokens to look for in a text as it is typed, and once it is normalized."""
        added = self._definition.added
        # Of tokens that normalize alike, the first wins, and special ones come first.
        by_priority = sorted(added, key=lambda token: not token.special)
        return (
            {token.content: token for token in added if not token.normalized},
            {self._normalize(t.content): t for t in reversed(by_priority) if t.normalized},
        )

    @property
    def prefix_length(self) -> int:
        """How many special tokens come before the first text."""
        return len(self._single.ids[0])

    @property
    def truncates_left(self) -> bool:
        """Whether a text that is too long loses its start, and not its end."""
        return self._definition.truncates_left

    def truncating(self, *, left: bool) -> "Tokenizer":
        """The same tokenizer, but for the side on which it truncates."""
        if left == self.truncates_left:
            return self
        return Tokenizer(self._definition._replace(truncates_left=left))

    def special_count(self, pair: bool) -> int:
        """How many special tokens are added to one text, or to a pair."""
        return (self._pair if pair else self._single).special_count

    @property
    def vocab_size(self) -> int:
        """The largest id plus one."""
        return max(len(self._definition.tokens), max(self._added_texts, default=0) + 1)

    @property
    def pad_id(self) -> int:
        return self._definition.pad_id

    @property
    def unk_id(self) -> int:
        """The id of the unknown token. Byte-level BPE needs none, and gives -1 without one."""
        return self._cutter.unk_id

    @property
    def mask_id(self) -> int | None:
        """The id of the token that marks a blank to fill, if there is one."""
        if self._definition.mask_id is not None:
            return self._definition.mask_id
        return next((at for at, text in self._added_texts.items() if text in _USUAL_MASKS), None)

    @property
    def mask_token(self) -> str | None:
        """What to type for that token, such as "[MASK]"."""
        return None if self.mask_id is None else self._added_texts[self.mask_id]

    def token_text(self, token_id: int) -> str:
        """A piece as readable text: "##ing", "▁ing" and "Ġing" all give "ing"."""
        if token_id in self._added_texts:
            return self._added_texts[token_id]
        tokens, model = self._definition.tokens, self._definition.model
        if not hasattr(token_id, "__index__") or not 0 <= token_id < len(tokens):
            raise InputError(f"A token id must be a whole number below {self.vocab_size}.")
        piece = tokens[token_id]
        piece = piece.removeprefix(model.get("continuing_subword_prefix", "")) or piece
        return self._splitter.read(piece).removeprefix(" ")

    @property
    def description(self) -> dict[str, Any]:
        """The main settings, ready for JSON."""
        return {
            "kind": self._definition.model["type"].lower(),
            "lowercase": self._normalize("A") == "a",
            "strip_accents": self._normalize("é") == "e",
            "vocab_size": self.vocab_size,
            "added_tokens": len(self._definition.added),
            **({"truncation_side": "left"} if self.truncates_left else {}),
        }

    def encode(
        self, text: str, pair: str | None = None, *, max_length: int | None = None
    ) -> Encoding:
        """Tokenize a text or a pair, cut it to `max_length`, and add the special tokens."""
        template = self._single if pair is None else self._pair
        first = self.pieces(text)
        second = None if pair is None else self.pieces(pair)
        second_ids = None if second is None else second.ids
        ids, type_ids, truncated = self.frame(first.ids, second_ids, max_length=max_length)
        kept, pair_kept = template.fit(len(first.ids), len(second_ids or ()), max_length)
        offsets = [(0, 0)] * len(template.ids[0]) + [*self._cut(first.offsets, kept)]
        if second is not None:
            offsets += [(0, 0)] * len(template.ids[1]) + [*self._cut(second.offsets, pair_kept)]
        offsets += [(0, 0)] * len(template.ids[-1])
        return Encoding(ids, type_ids, offsets, truncated)

    def frame(
        self,
        ids: Sequence[int],
        pair_ids: Sequence[int] | None = None,
        *,
        max_length: int | None = None,
    ) -> tuple[list[int], list[int], bool]:
        """Cut to `max_length` and add the special tokens: ids, type ids, and whether it cut."""
        if pair_ids is None:
            kept, _ = self._single.fit(len(ids), 0, max_length)
            return *self._single.fill(self._cut(ids, kept)), kept < len(ids)
        kept, pair_kept = self._pair.fit(len(ids), len(pair_ids), max_length)
        truncated = kept + pair_kept < len(ids) + len(pair_ids)
        return *self._pair.fill(self._cut(ids, kept), self._cut(pair_ids, pair_kept)), truncated

    def _cut(self, items: Sequence[Item], kept: int) -> Sequence[Item]:
        return items[len(items) - kept :] if self._definition.truncates_left else items[:kept]

    def ids(self, text: str) -> list[int]:
        """The ids of a text, without special tokens. The fastest way through."""
        text = _checked(text)
        if self._added_as_typed.search(text):
            return self.pieces(text).ids
        normalized = self._normalize(text)
        if self._added_normalized.search(normalized):
            return self.pieces(text).ids
        if self._splitter.adds_space and normalized[:1] not in " ":
            normalized = " " + normalized
        cuts = self._cuts
        ids: list[int] = []
        for word in self._splitter.words(normalized):
            ids += cuts[word][0]
        return ids

    def pieces(self, text: str) -> Pieces:
        """The ids, offsets and word numbers of a text, without special tokens."""
        text = _checked(text)
        pieces = Pieces([], [], [])
        added: dict[int, str] = {}  # the text that each added token took, by its place
        for start, end, token in self._added_as_typed.split(text):
            if token is not None:
                added[len(pieces.ids)] = text[start:end]
                _append_added(pieces, token, start, end)
                continue
            stretch = text[start:end]
            origins: Origins = range(start, end)
            for step in self._normalizers:
                stretch, origins = step.track(stretch, origins)
            for left, right, token in self._added_normalized.split(stretch):
                if token is None:
                    self._append_words(pieces, stretch[left:right], origins[left:right])
                else:
                    added[len(pieces.ids)] = stretch[left:right]
                    _append_added(pieces, token, origins[left], origins[right - 1] + 1)
        if self._trimmer:
            self._trimmer.trim(pieces.ids, pieces.offsets, added)
        return pieces

    def _normalize(self, text: str) -> str:
        for step in self._normalizers:
            text = step.apply(text)
        return text

    def _append_words(self, pieces: Pieces, text: str, origins: Origins) -> None:
        if self._splitter.adds_space and text[:1] not in " ":
            text, origins = " " + text, [origins[0], *origins]
        ids, offsets, words = pieces
        cuts, find = self._cuts, text.find
        before, end = len(ids), 0
        for number, word in enumerate(self._splitter.words(text), words[-1] + 1 if words else 0):
            start = find(word, end)
            end = start + len(word)
            word_ids, spans = cuts[word]
            ids += word_ids
            if spans:
                for left, right in spans:
                    offsets.append((start + left, start + right))
                    words.append(number)
            else:
                offsets.append((start, end))
                words.append(number)
        if origins != range(len(text)):
            offsets[before:] = [(origins[a], origins[b - 1] + 1) for a, b in offsets[before:]]


def _checked(text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"Text must be a str, not {type(text).__name__}. Convert it first.")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _append_added(pieces: Pieces, token: int, start: int, end: int) -> None:
    pieces.ids.append(token)
    pieces.offsets.append((start, end))
    pieces.words.append(pieces.words[-1] + 1 if pieces.words else 0)
