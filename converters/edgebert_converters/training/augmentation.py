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
_LETTERS = re.compile(r"\b[^\W\d_]{3,20}\b")
_CHANGED_WORDS = 0.15
_NEW_CAPITALISED_WORDS, _NEW_PLAIN_WORDS, _COINED_WORDS = 0.4, 0.12, 0.6
_STYLES = (str.capitalize, str.capitalize, str.upper, str.lower)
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

    `words` are the whole words of a tagger's vocabulary, from which new names are made.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        entities: Sequence[Sequence[Entity]],
        mask: str,
        seed: int,
        words: Sequence[str] = (),
    ) -> None:
        names, plain = [x for x in words if x[0].isupper()], [x for x in words if x.islower()]
        self._words = [pool for pool in (names, plain) if pool]
        self._examples, self._entities, self._mask = examples, entities, mask
        self._random = random.Random(seed)
        self._names = defaultdict(list)
        for entity in (entity for found in entities for entity in found):
            self._names[entity.label].append(entity.text)

    def variants(self, rounds: int) -> Iterator[Example]:
        """Up to `rounds` new texts for each example. They have no labels: theirs may not hold."""
        seen = {(example.text, example.pair) for example in self._examples}
        queue = list(zip(self._examples, self._entities, strict=True))
        if self._words:  # time may run out, and prose teaches more than tables and headings
            queue.sort(key=lambda both: not _is_prose(both[0].text))
        for _ in range(rounds):
            for example, entities in queue:
                text, pair = variant = self._variant(example, entities)
                if text.strip() and variant not in seen:
                    seen.add(variant)
                    yield Example(text, pair)

    def _variant(self, example: Example, entities: Sequence[Entity]) -> tuple[str, str | None]:
        text, pair = example.text, example.pair
        if self._words and text.lower() != text.upper() and self._random.random() < 0.8:
            return _LETTERS.sub(self._new_word, self._restyled(text)), None
        lot = self._random.random()
        if entities and lot < 0.7:
            return self._swap_entities(text, entities), None
        change = self._random.choice([self._span, self._masked, self._mixed])
        if pair is None or lot < 0.4:
            return change(text), pair
        return text, (change(pair) if lot < 0.8 else self._any().pair)

    def _swap_entities(self, text: str, entities: Sequence[Entity]) -> str:
        for entity in reversed(entities):
            name = self._random.choice(self._names[entity.label])
            text = text[: entity.start] + name + text[entity.end :]
        return text

    def _restyled(self, text: str) -> str:
        """Often a fragment, with capitals where they do not belong and none where they do.

        Recased copies teach a student that case means little. These show how much it still means.
        """
        chance, words = self._random, text.split(" ")
        if len(words) > 8 and chance.random() < 0.7:
            count = chance.randint(3, min(len(words), 16))
            words = words[chance.randint(0, len(words) - count) :][:count]
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(words))
            run = slice(start, start + chance.choice([1, 1, 2, 3]))
            words[run] = map(chance.choice(_STYLES), words[run])
        return " ".join(words)

    def _new_word(self, found: re.Match[str]) -> str:
        """At times another in the same case. Plain words change too, or rare ones become names."""
        chance, old = self._random, found[0]
        if chance.random() > (_NEW_CAPITALISED_WORDS if old[0].isupper() else _NEW_PLAIN_WORDS):
            return old
        new, other = (chance.choice(chance.choice(self._words)) for _ in range(2))
        if chance.random() < _COINED_WORDS:
            new = new[: chance.randint(2, 6)] + other[-chance.randint(2, 5) :]
        return (
            new.upper() if old.isupper() else new.capitalize() if old[0].isupper() else new.lower()
        )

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
