"""Decide what to hide in a text: a tagger's entities, their repeats, and identifiers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.tagging.entities import Entity
from edgebert_runtime.tasks.tagging.names import SURE, Names, kind_of, person_type
from edgebert_runtime.tasks.tagging.repeats import KnownNames
from edgebert_runtime.text import identifiers
from edgebert_runtime.text.addresses import Kind, addresses
from edgebert_runtime.text.identifier_patterns import MAILBOX, NO_NAME
from edgebert_runtime.text.layers import Marked, merged, stacked, uncovered
from edgebert_runtime.text.scanning import Scan, scans
from edgebert_runtime.text.tags import split_tags
from edgebert_runtime.text.utf16 import Utf16Counter

_NO_NAME, _MAILBOX = "no name", "mailbox"  # the labels of marks that are not hidden themselves
_SURER_THAN_A_LIST = 0.99
_LINE_END = re.compile(r"[\r\n]|\\[rn]")


class Findings:
    """All that one text hides by itself. Other texts may add names that it repeats."""

    def __init__(self, text: str, names: Names, types: set[str], threshold: float) -> None:
        self._text, self._hints, self._threshold = text, names.hints, threshold
        by_type: dict[str, list[Marked]] = defaultdict(list)
        for scan in scans(text):
            for mark in scan.placed(self._by_form(scan, types)):
                by_type[mark.label].append(mark)
        self._no_names = merged(by_type[_NO_NAME])
        self._identifiers = stacked(text, (merged(by_type[t]) for t in identifiers.TYPES))
        self._entities, self._mailboxes = names.entities, by_type[_MAILBOX]
        self._person = person_type(types)
        # A key or an address's "example" says nothing of the words elsewhere.
        cover = merged([*self._no_names, *(m for m in self._identifiers if m.label != "ADDRESS")])
        self._sure_words = list(uncovered(text, merged(names.sure_words), cover))

    def teach(self, known: KnownNames) -> None:
        for start, end, label, score in self._sure_words:
            known.add_name(self._text[start:end], label, score)
        for start, end, _, _ in self._mailboxes:
            if self._person:
                known.add_mailbox(self._text[start:end], self._person)
        for start, end, label, _ in self._identifiers:
            if label == "SECRET":
                known.add_secret(self._text[start:end])

    def hidden(self, known: KnownNames) -> list[Marked]:
        text = self._text
        found = (scan.placed(known.repeats(scan, self._hints)) for scan in scans(text))
        repeats = merged(mark for marks in found for mark in marks)
        names = _with_repeats(text, merged(self._entities), repeats)
        return stacked(text, [self._identifiers, list(uncovered(text, names, self._no_names))])

    def _by_form(self, scan: Scan, types: set[str]) -> Iterator[Marked]:
        def kind_at(start: int, least: float = self._threshold) -> Kind | None:
            hint = self._hints.get(scan.position(start))
            return kind_of(hint.label) if hint and hint.probability >= least else None

        for found in NO_NAME.finditer(scan.shape):
            # The model is this sure of the "Tel" in "Tel Aviv".
            is_name = kind_at(found.start(), _SURER_THAN_A_LIST) in ("person", "place")
            if not (is_name and found[0].istitle()):
                yield Marked(*found.span(), _NO_NAME)
        yield from (Marked(*found.span(), _MAILBOX) for found in MAILBOX.finditer(scan.shape))
        if not types.isdisjoint(identifiers.TYPES):
            yield from identifiers.identifiers(scan.text, scan.shape, types)
        if "ADDRESS" in types:
            yield from addresses(scan.shape, kind_at)


def _with_repeats(text: str, entities: list[Marked], repeats: list[Marked]) -> list[Marked]:
    """A repeat joins a neighbour of its own type, as the two words of "tom okafor" do."""
    people = {mark[:2]: mark for mark in repeats if kind_of(mark.label) == "person"}
    # Where the model is unsure what a known person's name is, it is that person.
    entities = [people.get(one[:2], one) if one.score < SURE else one for one in entities]
    added = set(uncovered(text, repeats, entities))
    layer: list[Marked] = []
    joins = False
    for mark in sorted([*entities, *added]):
        last = layer[-1] if layer else mark
        beside = text[last.end : mark.start] in (" ", "-") and last.label == mark.label
        if beside and (joins or mark in added):
            layer[-1] = last._replace(end=mark.end, score=max(last.score, mark.score))
        else:
            layer.append(mark)
        joins = mark in added
    return layer


def as_entities(text: str, marks: Iterable[Marked]) -> list[Entity]:
    utf16 = Utf16Counter(text)
    return [
        Entity(text[start:end], label, start, end, score, utf16(start), utf16(end))
        for start, end, label, score in marks
    ]


def redacted(text: str, hidden: Iterable[Entity | Marked]) -> str:
    """Each stretch becomes "[TYPE]". One that is wrapped across lines leaves its line ends."""
    parts: list[str] = []
    done = 0
    for one in hidden:
        line_ends = _LINE_END.findall(text, one.start, one.end)
        parts += text[done : one.start], f"[{one.label}]", *line_ends
        done = one.end
    return "".join(parts) + text[done:]


def entity_types(asked: Iterable[str] | None, labels: Sequence[str]) -> set[str]:
    """The asked types, or else all. A misspelt one would leave its entities in plain sight."""
    own = sorted({kind for prefix, kind in split_tags(labels) if prefix != "O"})
    known = {*own, *identifiers.TYPES}
    if asked is None:
        return known
    names = list(asked) if isinstance(asked, Iterable) and not isinstance(asked, str) else []
    if not names or not all(isinstance(name, str) and name in known for name in names):
        raise InputError(
            f"Give a list of this model's entity types. It has {', '.join(own)}. "
            f"Any model also finds {', '.join(sorted(identifiers.TYPES))}."
        )
    return set(names)
