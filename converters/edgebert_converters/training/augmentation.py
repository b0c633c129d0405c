"""Make more text from little: variants for the teacher to label, and copies in other cases."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from edgebert_converters.data import Example
from edgebert_converters.scoring.plain_text import word_places
from edgebert_runtime.tasks.tagging.entities import Entity
from edgebert_runtime.text.recasing import in_lower_case, in_upper_case

_WORD = re.compile(r"\S+\s*")
_PLAIN_WORD = re.compile(r"\b[^\W\d_]{5,}\b")
_CHANGED_WORDS = 0.15
_CHANGED_NAME_WORDS, _LONGER_NAMES = 0.75, 0.25
_LONGEST_WORD = 20  # a longer run of non-ASCII letters is a clause in a script without spaces

# Lower case, upper case, and a capital only at the start, as a phone's keyboard types.
_CASE_WEIGHTS = {"lower": 0.4, "upper": 0.45, "sentence": 0.15}

Output = TypeVar("Output")


def recased_copies(
    labelled: Iterable[tuple[Example, Output]], seed: int
) -> Iterator[tuple[Example, Output]]:
    """A copy of each text in another case, for a cased tagger to learn from.

    It keeps the original's labels and the teacher's output for the original. No offset moves.
    """
    chance = random.Random(seed)
    for example, output in labelled:
        (case,) = chance.choices(list(_CASE_WEIGHTS), list(_CASE_WEIGHTS.values()))
        text = (in_upper_case if case == "upper" else in_lower_case)(example.text)
        if case == "sentence":
            text = example.text[:1] + text[1:]
        if text != example.text:
            places = word_places(example.text, example.words or ())
            words = example.words and tuple(text[start:end] for start, end in places)
            yield replace(example, text=text, words=words), output


class Augmenter:
    """`entities` has those of each example, if any. `mask` is a token, or "" to drop words.

    `words` are the teacher's whole words. Its capitalised ones are mostly names, and it knows them.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        entities: Sequence[Sequence[Entity]],
        mask: str,
        seed: int,
        words: Sequence[str] = (),
    ) -> None:
        self._capitalised = [word for word in words if word[0].isupper()]
        self._plain = [word for word in words if word.islower()]
        self._examples, self._entities, self._mask = examples, entities, mask
        self._random = random.Random(seed)
        self._names = defaultdict(list)
        for entity in (entity for found in entities for entity in found):
            self._names[entity.label].append(entity.text)

    def variants(self, rounds: int) -> Iterator[Example]:
        """Up to `rounds` new texts for each example. They have no labels: theirs may not hold."""
        seen = {(example.text, example.pair) for example in self._examples}
        # Time may run out, and entities in prose teach more than those in tables and headings.
        queue = sorted(
            zip(self._examples, self._entities, strict=True),
            key=lambda both: not (both[1] and _is_prose(both[0].text)),
        )
        for _ in range(rounds):
            for example, entities in queue:
                text, pair = variant = self._variant(example, entities)
                if text.strip() and variant not in seen:
                    seen.add(variant)
                    yield Example(text, pair)

    def _variant(self, example: Example, entities: Sequence[Entity]) -> tuple[str, str | None]:
        text, pair, lot = example.text, example.pair, self._random.random()
        if entities and lot < 0.7:
            return self._swap_entities(text, entities), None
        change = self._random.choice([self._span, self._masked, self._mixed])
        if pair is None or lot < 0.4:
            return change(text), pair
        return text, (change(pair) if lot < 0.8 else self._any().pair)

    def _swap_entities(self, text: str, entities: Sequence[Entity]) -> str:
        """Some other words change too, or the student would take any rare word for a name."""
        parts: list[str] = []
        done = 0
        for entity in entities:
            parts += (
                _PLAIN_WORD.sub(self._plain_word, text[done : entity.start]),
                self._name(entity),
            )
            done = entity.end
        return "".join(parts) + _PLAIN_WORD.sub(self._plain_word, text[done:])

    def _name(self, entity: Entity) -> str:
        """One that the data lacks, in the same shape, or failing that another of its own."""
        chance = self._random
        if not (self._capitalised and entity.text[:1].isupper()):
            return chance.choice(self._names[entity.label])
        words = entity.text.split(" ")
        for at, word in enumerate(words):
            if word[:1].isupper() and chance.random() < _CHANGED_NAME_WORDS:
                words[at] = chance.choice(self._capitalised)
        if chance.random() < _LONGER_NAMES:
            words.insert(chance.randint(0, len(words)), chance.choice(self._capitalised))
        return " ".join(words)

    def _plain_word(self, found: re.Match[str]) -> str:
        changes = self._plain and found[0].islower() and self._random.random() < _CHANGED_WORDS
        return self._random.choice(self._plain) if changes else found[0]

    def _span(self, text: str) -> str:
        words = _words(text)
        count = self._random.randint(1, max(len(words) - 1, 1))
        start = self._random.randint(0, max(len(words) - count, 0))
        return "".join(words[start : start + count]).rstrip()

    def _masked(self, text: str) -> str:
        words = _words(text)
        for at in self._some(words):
            words[at] = self._mask and f"{self._mask} "
        return "".join(words).rstrip()

    def _mixed(self, text: str) -> str:
        """Puts in words from other texts."""
        words = _words(text)
        for at in self._some(words):
            spacing = words[at][len(words[at].rstrip()) :]
            words[at] = self._random.choice(_words(self._any().text)).rstrip() + spacing
        return "".join(words)

    def _some(self, words: Sequence[str]) -> list[int]:
        count = min(len(words), max(1, round(_CHANGED_WORDS * len(words))))
        return self._random.sample(range(len(words)), count)

    def _any(self) -> Example:
        return self._random.choice(self._examples)


def _is_prose(text: str) -> bool:
    return 2 * sum(map(str.islower, text)) > len(text)


def _words(text: str) -> list[str]:
    words: list[str] = _WORD.findall(text)
    unspaced = len(words) == 1 or any(len(word) > _LONGEST_WORD for word in words)
    return re.findall(r"[!-~]+\s*|\S\s*", text) if unspaced else words
