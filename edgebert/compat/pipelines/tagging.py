"""Tags for tokens, and transformers' ways to group them into entities."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

from edgebert.compat.pipelines.base import Pipeline
from edgebert.compat.pipelines.pieces import piece_of
from edgebert_runtime.encoder.numpy_ops import softmax
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.model import as_batch
from edgebert_runtime.tasks.tagging.tagger import Tagger
from edgebert_runtime.tasks.tokens import Token
from edgebert_runtime.text.tags import spans

# From the probabilities of a word's tokens to the word's own.
_WORD_SCORES = {
    "first": lambda scores: scores[0],
    "average": lambda scores: scores.mean(axis=0),
    "max": lambda scores: scores[scores.max(axis=1).argmax()],
}
_STRATEGIES = ("none", "simple", *_WORD_SCORES)


class _Tagged(NamedTuple):
    label: str
    score: float
    start: int
    end: int


class TokenClassification(Pipeline[Tagger]):
    runs = Tagger
    converted_for = "tagging"

    def __call__(self, inputs: Any, **arguments: Any) -> Any:
        return self._results(inputs, arguments)

    def _run(
        self,
        texts: list[str],
        *,
        aggregation_strategy: str | None = None,
        ignore_labels: Collection[str] | None = None,
        stride: int | None = None,
    ) -> list[Any]:
        strategy = str(getattr(aggregation_strategy, "value", aggregation_strategy)).lower()
        if strategy not in _STRATEGIES:
            raise InputError(f"aggregation_strategy must be one of {', '.join(_STRATEGIES)}.")
        ignored = ["O"] if ignore_labels is None else as_batch(ignore_labels, "ignore_labels")
        outputs, found = self.model.token_logits(texts, stride=stride), []
        for text, (tokens, logits) in zip(texts, outputs, strict=True):
            tagged = list(self._tagged(tokens, softmax(logits), strategy))
            if strategy == "none":
                key, entries = "entity", self._each_token(text, tokens, tagged)
            else:
                key, entries = "entity_group", _groups(text, tagged)
            found.append([entry for entry in entries if entry[key] not in ignored])
        return found

    def _tagged(self, tokens: list[Token], scores: Array, strategy: str) -> Iterator[_Tagged]:
        """Each word, or each token if the strategy knows no words."""
        by_words = strategy in _WORD_SCORES
        firsts = [at for at, token in enumerate(tokens) if token.starts_word or not by_words]
        for first, past in pairwise([*firsts, len(tokens)]):
            own = _WORD_SCORES[strategy](scores[first:past]) if by_words else scores[first]
            place = tokens[first].start, tokens[past - 1].end
            yield _Tagged(self.model.labels[own.argmax()], own.max().item(), *place)

    def _each_token(
        self, text: str, tokens: list[Token], tagged: list[_Tagged]
    ) -> Iterator[dict[str, Any]]:
        tokenizer = self.tokenizer
        for index, (token, tag) in enumerate(
            zip(tokens, tagged, strict=True), tokenizer.prefix_length
        ):
            unknown = token.id == tokenizer.unk_id
            word = text[tag.start : tag.end] if unknown else piece_of(tokenizer, token.id)
            place = {"start": tag.start, "end": tag.end}
            yield {"entity": tag.label, "score": tag.score, "index": index, "word": word, **place}


def _groups(text: str, tagged: list[_Tagged]) -> Iterator[dict[str, Any]]:
    # O is made a type like any other, since ignore_labels=[] asks for its stretches too.
    for label, first, past in spans(["I-O" if one.label == "O" else one.label for one in tagged]):
        start, end = tagged[first].start, tagged[past - 1].end
        score = fmean(one.score for one in tagged[first:past])
        word = text[start:end].strip()  # a SentencePiece token's offsets take in the space
        yield {"entity_group": label, "score": score, "word": word, "start": start, "end": end}
