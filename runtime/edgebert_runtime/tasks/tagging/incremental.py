"""Tag a text again after each edit, running only the sentences that changed."""

from collections.abc import Callable, Sequence

from edgebert_runtime.tasks.tagging.entities import Entity
from edgebert_runtime.tasks.tagging.windows import units
from edgebert_runtime.text.sentences import Place
from edgebert_runtime.text.utf16 import Utf16Counter

# A unit with the character before it, which decides how an entity at its start is read, and the
# unit's place in that.
Excerpt = tuple[str, Place]


class IncrementalTagger:
    """Call it with the whole text each time. It remembers only the last text's units."""

    def __init__(self, tag: Callable[[Sequence[Excerpt]], list[list[Entity]]], unit: str) -> None:
        self._tag, self._unit = tag, unit
        self._known: dict[Excerpt, list[Entity]] = {}

    def __call__(self, text: str) -> list[Entity]:
        placed: list[tuple[int, Excerpt]] = []
        for start, end in units(text, self._unit):
            left = start - len(text[max(start - 1, 0) : start].strip())
            placed.append((left, (text[left:end], (start - left, end - left))))
        earlier = self._known
        known = {excerpt: earlier[excerpt] for _, excerpt in placed if excerpt in earlier}
        changed = list(dict.fromkeys(excerpt for _, excerpt in placed if excerpt not in known))
        known.update(zip(changed, self._tag(changed), strict=True))
        self._known = known

        utf16, entities = Utf16Counter(text), []
        for left, excerpt in placed:
            for found in known[excerpt]:
                start, end = left + found.start, left + found.end
                place = utf16(start), utf16(end)
                entities.append(Entity(found.text, found.label, start, end, found.score, *place))
        return entities
