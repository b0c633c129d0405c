"""Change a tokenizer's pieces and the embedding table together. The tokenizer stays standard."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from edgebert_converters.quantize import WORD_TABLE
from edgebert_runtime.errors import InputError
from edgebert_runtime.spec import Network
from edgebert_runtime.tokenizer import Tokenizer

_PLACEHOLDER = re.compile(r"\[unused\d+\]")


class Vocabulary:
    """The tokenizer.json of a WordPiece or Unigram tokenizer, open for editing."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.document: dict[str, Any] = json.loads(tokenizer.to_json())
        model = self.document["model"]
        self._is_unigram = model["type"] == "Unigram"
        if self._is_unigram:
            self.ids = {piece: at for at, (piece, _) in enumerate(model["vocab"])}
            splitter = self.document["pre_tokenizer"]
            self.starts = splitter.get("pretokenizers", [splitter])[-1]["replacement"]
            self.continues = ""
        else:
            self.ids = dict(sorted(model["vocab"].items(), key=lambda item: item[1]))
            self.starts, self.continues = "", model["continuing_subword_prefix"]
        self._added = {token["content"]: token["id"] for token in self.document["added_tokens"]}
        framing = self.document["post_processor"]["special_tokens"].values()
        special = {tokenizer.unk_id, tokenizer.pad_id, *(token["ids"][0] for token in framing)}
        special.update(self._added.values())
        self.special = {piece: at for piece, at in self.ids.items() if at in special}
        self.ordinary = {
            piece: at
            for piece, at in self.ids.items()
            if at not in special and not _PLACEHOLDER.fullmatch(piece)
        }

    def parts(self, piece: str) -> tuple[str, str]:
        """A piece's marker and its letters: "##ing" -> ("##", "ing"), "the" -> ("", "the")."""
        marker = self.starts or self.continues
        return (marker, piece[len(marker) :]) if piece.startswith(marker) else ("", piece)

    def alphabet(self) -> dict[str, int]:
        """The one-character pieces that spell every other piece, each with an id to start from."""
        alphabet: dict[str, int] = {}
        for piece, at in self.ordinary.items():
            for character in self._spelled(piece):
                alphabet.setdefault(character, self.ids.get(character, at))
        return alphabet

    def rebuilt(self, network: Network, pieces: Mapping[str, int]) -> tuple[Network, Tokenizer]:
        """The special tokens and then `pieces`, each with the row of the old id that it names."""
        document, model = dict(self.document), dict(self.document["model"])
        inside = {**self.special, **{p: at for p, at in pieces.items() if p not in self._added}}
        rows = inside | self._added
        ids = {piece: at for at, piece in enumerate(rows)}
        if self._is_unigram:
            model["unk_id"] = ids[model["vocab"][model["unk_id"]][0]]
            model["vocab"] = [[piece, model["vocab"][at][1]] for piece, at in inside.items()]
        else:
            model["vocab"] = {piece: ids[piece] for piece in inside}
        document["model"] = model
        document["added_tokens"] = [
            {**token, "id": ids[token["content"]]} for token in document["added_tokens"]
        ]
        framing = document["post_processor"]
        specials = {n: {**t, "ids": [ids[n]]} for n, t in framing["special_tokens"].items()}
        document["post_processor"] = {**framing, "special_tokens": specials}
        if padding := document["padding"]:
            document["padding"] = {**padding, "pad_id": ids[padding["pad_token"]]}

        name = f"{WORD_TABLE}.weight"
        weights = {**network.weights, name: network.weights[name][list(rows.values())]}
        return replace(network, weights=weights), Tokenizer.from_json(json.dumps(document))

    @property
    def special_count(self) -> int:
        return len(self.special | self._added)

    def _spelled(self, piece: str) -> Iterator[str]:
        if self._is_unigram:
            yield from piece
            return
        marker, letters = self.parts(piece)
        for at, letter in enumerate(letters):
            yield (self.continues if at else marker) + letter


def trim_vocabulary(
    network: Network, tokenizer: Tokenizer, size: int, texts: Iterable[str]
) -> tuple[Network, Tokenizer]:
    """Keep the pieces that `texts` use most, and the alphabet, which spells out what is gone."""
    if size >= tokenizer.vocab_size:
        return network, tokenizer
    vocabulary = Vocabulary(tokenizer)
    alphabet = vocabulary.alphabet()
    least = vocabulary.special_count + len(alphabet)
    if size < least:
        raise InputError(
            f"--vocab-size must be at least {least} for this model, whose special tokens and "
            "single characters take that many."
        )
    uses = Counter(token for text in texts for token in tokenizer.ids(text))

    def rank(piece: str) -> tuple[int, int]:
        # One use earns no place, so that training meets spelled-out words as new text will.
        at = vocabulary.ids[piece]
        return -max(uses[at] - 1, 0), at

    longer = sorted(vocabulary.ordinary.keys() - alphabet.keys(), key=rank)[: size - least]
    return vocabulary.rebuilt(
        network, alphabet | {piece: vocabulary.ids[piece] for piece in longer}
    )
