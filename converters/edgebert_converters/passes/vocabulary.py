"""Change a tokenizer's pieces and the network's rows together. The tokenizer stays standard."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import replace

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.format.spec import Network
from edgebert_runtime.tokenizer import Tokenizer, byte_level
from edgebert_runtime.tokenizer.definition import Definition

_PLACEHOLDER = re.compile(r"\[unused\d+\]")


class Vocabulary:
    """The pieces of a WordPiece, Unigram or byte-level BPE tokenizer."""

    def __init__(self, tokenizer: Tokenizer, reserved: int | None = None) -> None:
        """`reserved` is an id that the network treats specially, whatever the tokenizer says."""
        self.definition = definition = tokenizer.definition
        self.ids = dict(sorted(definition.token_ids().items(), key=lambda item: item[1]))
        splitter = definition.pre_tokenizers[-1]
        self._in_bytes = splitter["type"] == "ByteLevel"
        # The markers of a piece that starts a word, and of one that continues it.
        self.starts: str = byte_level.SPACE if self._in_bytes else splitter.get("replacement", "")
        self.continues: str = definition.model.get("continuing_subword_prefix", "")
        self._added = {token.content: token.id for token in definition.added}
        framing = (token for token, _ in [*definition.single, *definition.pair])
        special = {tokenizer.unk_id, tokenizer.pad_id, reserved, *framing, *self._added.values()}
        self.special = {piece: at for piece, at in self.ids.items() if at in special}
        self.ordinary = {
            piece: at
            for piece, at in self.ids.items()
            if at not in special and not _PLACEHOLDER.fullmatch(piece)
        }
        halves = [definition.tokens[token] for token in definition.merges]
        self._merges = list(zip(halves[::2], halves[1::2], strict=True))
        self._halves: dict[str, list[str]] = defaultdict(list)
        for left, right in self._merges:
            self._halves[left + right] += left, right

    @property
    def special_pieces(self) -> set[str]:
        return {*self.special, *self._added}

    def parts(self, piece: str) -> tuple[str, str]:
        """A piece's marker and its text: "##ing" -> ("##", "ing"), "the" -> ("", "the")."""
        marker = self.starts or self.continues
        letters = piece.removeprefix(marker)
        text = byte_level.read(letters) if self._in_bytes else letters
        return piece[: len(piece) - len(letters)], text

    def whole_words(self) -> list[str]:
        """The pieces that start a word, and have three letters or more."""
        parts = map(self.parts, self.ordinary)
        return [
            text for start, text in parts if start == self.starts and text.isalpha() and text[2:]
        ]

    def respelled(self, piece: str, change: Callable[[str], str]) -> str:
        """The piece with its text changed, unless that alters its length, as "ß" to "SS" does."""
        marker, text = self.parts(piece)
        spell = byte_level.spell if self._in_bytes else str
        is_whole_characters = marker + spell(text) == piece
        changed = marker + spell(change(text))
        return changed if is_whole_characters and len(changed) == len(piece) else piece

    def alphabet(self) -> dict[str, int]:
        """The one-letter pieces that spell every other piece, each with an id to start from."""
        alphabet: dict[str, int] = {}
        for piece, at in self.ordinary.items():
            for letter in self._spelled(piece):
                if letter not in alphabet and letter not in self.special:
                    alphabet[letter] = self.ids.get(letter, at)
        return alphabet

    def needs(self, piece: str, kept: Container[str]) -> list[str]:
        """What must be added to `kept` to reach a piece: itself, and what BPE merges it from."""
        needed, waiting = [], [piece]
        while waiting:
            if (piece := waiting.pop()) not in kept and piece not in needed:
                needed.append(piece)
                waiting += self._halves.get(piece, ())
        return needed[::-1]

    def rebuilt(self, network: Network, pieces: Mapping[str, int]) -> tuple[Network, Tokenizer]:
        """The special tokens and then `pieces`, each with the row of the old id that it names."""
        inside = self.special | {p: at for p, at in pieces.items() if p not in self._added}
        rows = inside | self._added
        ids = {piece: at for at, piece in enumerate(rows)}
        moved = {at: ids[piece] for piece, at in (self.special | self._added).items()}
        definition = _with_special_ids_moved(self.definition, moved)
        scores = definition.scores
        definition = definition._replace(
            tokens=list(inside),
            scores=[scores[at] for at in inside.values()] if scores else (),
            merges=[ids[half] for merge in self._merges_among(inside) for half in merge],
            splittable=None,
        )
        return _with_rows(network, list(rows.values()), moved), Tokenizer(definition)

    def _spelled(self, piece: str) -> Iterable[str]:
        if not self.continues:
            return piece
        marker, letters = self.parts(piece)
        return [(self.continues if at else marker) + letter for at, letter in enumerate(letters)]

    def _merges_among(self, pieces: Mapping[str, int]) -> Iterator[tuple[str, str]]:
        """A piece is merged when and where the old piece that it names was."""
        heirs = defaultdict(list)
        for piece, at in pieces.items():
            heirs[at].append(piece)
        for old_left, old_right in self._merges:
            for piece in heirs[self.ids[old_left + old_right]]:
                left, right = piece[: len(old_left)], piece[len(old_left) :]
                if left in pieces and right in pieces:
                    yield left, right


def _with_special_ids_moved(definition: Definition, moved: Mapping[int, int]) -> Definition:
    def slots(old: list[tuple[int | str, int]]) -> list[tuple[int | str, int]]:
        return [(moved[at] if isinstance(at, int) else at, type_id) for at, type_id in old]

    model = dict(definition.model)
    if "unk_id" in model:
        model["unk_id"] = moved[model["unk_id"]]
    return definition._replace(
        model=model,
        added=sorted(token._replace(id=moved[token.id]) for token in definition.added),
        single=slots(definition.single),
        pair=slots(definition.pair),
        pad_id=moved[definition.pad_id],
        mask_id=None if definition.mask_id is None else moved[definition.mask_id],
    )


def _with_rows(network: Network, rows: list[int], moved: Mapping[int, int]) -> Network:
    weights, spec = network.weights, network.spec
    if spec.unplaced_token is not None:
        spec = replace(spec, unplaced_token=moved[spec.unplaced_token])
    tables = ("embeddings.words.", "head.decoder.")
    taken = {name: tensor[rows] for name, tensor in weights.items() if name.startswith(tables)}
    return Network(spec, {**weights, **taken})


def trim_vocabulary(
    network: Network, tokenizer: Tokenizer, size: int, texts: Iterable[str], *, least_uses: int = 1
) -> tuple[Network, Tokenizer]:
    """Keep the pieces that `texts` use most, and the alphabet, which spells out what is gone.

    A piece used less than `least_uses` times counts as unused. At 2, training meets spelled-out
    words as often as new text will. Spare room goes first to pieces in the letters of `texts`.
    """
    if size >= tokenizer.vocab_size:
        return network, tokenizer
    vocabulary = Vocabulary(tokenizer, network.spec.unplaced_token)
    pieces = vocabulary.alphabet()
    kept = vocabulary.special_pieces | pieces.keys()
    if size < len(kept):
        raise InputError(
            f"{option('vocab_size')} must be at least {len(kept)} for this model, whose special "
            "tokens and single characters take that many."
        )
    uses = Counter(token for text in texts for token in tokenizer.ids(text))
    used_letters = {c for piece, at in vocabulary.ids.items() if at in uses for c in piece}
    used_letters.update(vocabulary.starts, vocabulary.continues)

    def rank(piece: str) -> tuple[int, bool]:
        count = uses[vocabulary.ids[piece]]
        is_foreign = bool(uses) and not used_letters.issuperset(piece)
        return -count if count >= least_uses else 0, is_foreign

    for piece in sorted(vocabulary.ordinary, key=rank):
        if len(kept) + len(needed := vocabulary.needs(piece, kept)) <= size:
            kept.update(needed)
            pieces |= {new: vocabulary.ids[new] for new in needed}
        if len(kept) == size:
            break
    return vocabulary.rebuilt(network, pieces)
