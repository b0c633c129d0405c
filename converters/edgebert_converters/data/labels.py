"""From a file's labels to a model's."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.read_options import note
from edgebert_runtime.text.label_cells import flagged, parse_number, split_labels
from edgebert_runtime.text.tags import spans, split_tag, split_tags

from .columns import listed, normalize
from .example import Example
from .problems import labels_of

_GENERIC_NAME = re.compile(r"label_(\d{1,9})")
# The usual spellings of an entity type, with the nearest to the first one first.
_TYPE_SPELLINGS = (
    ("per", "person", "pers", "people"),
    ("loc", "location", "place", "gpe"),
    ("org", "organization", "organisation", "corporation", "company"),
    ("misc", "miscellaneous"),
    ("workofart", "creativework"),
)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class LabelMatcher:
    """Matches labels to a model's names: exactly, then ignoring letter case, then as ids."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = list(names)
        self._exact = set(names)
        self._folded = _by_folded_name(names)
        self._types = _by_folded_name(list({split_tag(name)[1] for name in names}))
        # With names such as 1 to 5, a 0 is a mistake and not the id of "1".
        numeric = {number: name for name in names if (number := parse_number(name)) is not None}
        self._numbered = numeric or {float(index): name for index, name in enumerate(names)}
        self._ids_are_plain = bool(numeric) or all(_GENERIC_NAME.match(_fold(n)) for n in names)
        self._has_noted_ids = False
        self._entities = self._implausible = 0
        self._found_types: set[str] = set()
        self._model_types = sorted({kind for _, kind in split_tags(names)} - {""})
        self._spellings = _by_spelling(self._model_types)

    def one(self, example: Example) -> str:
        labels = labels_of(example)
        if len(labels) != 1:
            raise InputError(
                f"Line {example.line} has {len(labels)} labels, but the model gives each text "
                f"one. Correct the row, or check {option('label_column')}."
            )
        return self._require(labels[0], example)

    def several(self, example: Example) -> frozenset[str]:
        """The labels of a JSON list or of a cell such as `a, b`; none for an empty cell."""
        labels = example.label or ()
        if isinstance(labels, str):
            if (whole := self._match(labels)) is not None:
                return frozenset([whole])
            labels = split_labels(labels, self._match)
        are_names = len(self._names) == 2 and set(labels) == self._exact  # such as 0 and 1
        if not are_names and (names := _flagged(labels, self._names, example.line)) is not None:
            self._note_ids()
            return frozenset(names)
        return frozenset(self._require(label, example) for label in labels)

    def tags(self, example: Example) -> list[str]:
        """A tag per word. An entity type that the model lacks is kept, and so counts as missed."""
        if example.tags is None:
            raise InputError(
                f"Line {example.line} has no tag for each word. Use a CoNLL file, or JSON Lines "
                "with 'tokens' and 'tags' lists."
            )
        tags = [self._match(tag) or self._other_tag(tag, example) for tag in example.tags]
        if not self._ids_are_plain and all(parse_number(tag) is not None for tag in example.tags):
            self._check_plausible(tags, example.line)
        self._found_types.update(split_tag(tag)[1] for tag in tags)
        return tags

    def check_entity_types(self) -> None:
        """After `tags`: names the types that the model lacks; one must be shared."""
        found = self._found_types - {""}
        lacking, known = sorted(found.difference(self._model_types)), listed(self._model_types)
        if lacking and len(lacking) == len(found):
            raise InputError(
                f"The data's entity types are {listed(lacking)}, and the model's are {known}. "
                "Rename the data's to match, or choose another model."
            )
        if lacking:
            note(f"The model lacks the types {listed(lacking)}, so they count as missed.")

    def _check_plausible(self, tags: Sequence[str], line: int) -> None:
        """Ids in another order make entities that start on I-, or runs of B- where O should be."""
        previous = None
        for kind, start, end in spans(tags):
            starts_inside = split_tag(tags[start])[0] in "IE" and f"B-{kind}" in self._exact
            self._implausible += 2 if starts_inside else previous == (kind, start)
            self._entities, previous = self._entities + 1, (kind, end)
        if self._implausible > max(1, self._entities / 2):
            raise InputError(
                f"Line {line} has tag ids that make no sense in the model's order: entities would "
                "start on I-, or follow each other word by word. Give the names of the file's "
                f"ids in order with {option('label_names')}, such as O,B-PER,I-PER."
            )

    def _note_ids(self) -> None:
        if not (self._ids_are_plain or self._has_noted_ids):
            self._has_noted_ids = True
            ids = ", ".join(f"{index}={name}" for index, name in enumerate(self._names[:20]))
            more = " and so on" if len(self._names) > 20 else ""
            note(f"Ids count in the model's order: {ids}{more}.", option("label_names"))

    def _match(self, label: str) -> str | None:
        if label in self._exact:
            return label
        folded = _fold(label)
        if folded in self._folded:
            return self._folded[folded]
        if generic := _GENERIC_NAME.fullmatch(folded):
            index = int(generic[1])
            return self._names[index] if index < len(self._names) else None
        number = parse_number(folded)
        if number is None:
            return None
        self._note_ids()
        return self._numbered.get(number)

    def _require(self, label: str, example: Example) -> str:
        name = self._match(label)
        if name is None:
            # A long cell is more likely the text, in the wrong column, than a label.
            shown = f"the label {label!r}" if len(label) <= 40 else "a long label"
            raise InputError(
                f"Line {example.line} has {shown}, which the model lacks. Use its labels "
                f"({listed(self._names, 100)}), or check {option('label_column')}."
            )
        return name

    def _other_tag(self, tag: str, example: Example) -> str:
        if parse_number(tag) is not None or _GENERIC_NAME.fullmatch(_fold(tag)):
            return self._require(tag, example)
        prefix, entity_type = split_tag(tag)
        known = self._types.get(_fold(entity_type)) or self._spellings.get(normalize(entity_type))
        return tag if known in (None, entity_type) else f"{prefix}-{known}"


def with_label_names(example: Example, names: Sequence[str] | None) -> Example:
    """Puts the names that the user gave in the place of ids."""
    if not names:
        return example

    def name(label: str) -> str:
        number = parse_number(label.casefold().removeprefix("label_"))
        if number is not None and not (number.is_integer() and 0 <= number < len(names)):
            raise InputError(
                f"Line {example.line} has the id {label}, but {option('label_names')} names 0 to "
                f"{len(names) - 1}. Give a name for each id, in order."
            )
        return label if number is None else names[int(number)]

    label = example.label
    if isinstance(label, str) and re.fullmatch(r"\d+(?: *[,;|] *\d+)+", label):
        label = split_labels(label)
    if isinstance(label, tuple) and (chosen := _flagged(label, names, example.line)) is not None:
        return replace(example, label=chosen)
    label = name(label) if isinstance(label, str) else label and tuple(map(name, label))
    return replace(example, label=label, tags=example.tags and tuple(map(name, example.tags)))


def _flagged(labels: Sequence[str], names: Sequence[str], line: int) -> tuple[str, ...] | None:
    chosen = flagged(labels, names) if len(names) > 1 else None
    if chosen and len(chosen) == 1 and len(names) == 2:
        raise InputError(
            f"Line {line} could list two ids, or a 0 or 1 for each label. "
            f"Write the labels' names in the file: {listed(names)}."
        )
    return chosen


def label_number(example: Example) -> float:
    """The label as a finite number, for regression."""
    label = example.label if isinstance(example.label, str) else ""
    label = label.replace("\N{MINUS SIGN}", "-")
    if _THOUSANDS.fullmatch(label):
        raise InputError(
            f"Line {example.line} has the label {label!r}, whose comma may mark decimals or "
            "thousands. Write it with a decimal point, or without the comma."
        )
    number = parse_number(label.replace(",", "."))
    if number is None:
        raise InputError(
            f"Line {example.line} has a label that is not a finite number. "
            f"Correct it, or check {option('label_column')}."
        )
    return number


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def _by_spelling(types: Sequence[str]) -> dict[str, str]:
    """The model's type for each usual spelling, such as PER for "person"."""
    own = {normalize(name): name for name in types}
    found: dict[str, str] = {}
    for spellings in _TYPE_SPELLINGS:
        if known := next((own[name] for name in spellings if name in own), None):
            found |= dict.fromkeys(spellings, known)
    return found | own


def _by_folded_name(names: Sequence[str]) -> dict[str, str]:
    """Leaves out names that differ only in letter case, as they need an exact match."""
    counts = Counter(map(_fold, names))
    return {_fold(name): name for name in names if counts[_fold(name)] == 1}
