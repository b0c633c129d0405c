"""Hide names behind numbered placeholders, and put them back in a reply."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.tasks.tagging.entities import REDACTION_THRESHOLD
from edgebert_runtime.tasks.tagging.names import kind_of
from edgebert_runtime.tasks.tagging.redaction import entity_types
from edgebert_runtime.tasks.tagging.repeats import KnownNames
from edgebert_runtime.tasks.tagging.tagger import Tagger
from edgebert_runtime.text import identifiers
from edgebert_runtime.text.cleaning import cleaned
from edgebert_runtime.text.layers import Marked, stacked
from edgebert_runtime.text.recasing import is_caseless
from edgebert_runtime.text.windows import check_text

# The type of text that looked like a placeholder already, and so must not be restored as one.
_LITERAL = "TEXT"
_PLACEHOLDER = re.compile(r"\[(\S.*)_([1-9][0-9]{0,8})\]")
# What stands before and after a placeholder's label: with brackets, and without.
_AROUND_A_LABEL = [
    (r"\\?\[ ?", r"(?:\\?_|[ -])?\d{1,9} ?\\?\]"),
    (r"(?<![^\W_])", r"\\?_\d{1,9}(?!\d)"),
]
_IN_A_COMPOUND = re.compile(r"[\w@/\\]|\.\w")
# A longer "name" is a list, and restoring each of its words to all of it would not be linear.
_LONGEST_FULL_NAME = 100

# A person's name, word by word.
_Words = tuple[str, ...]


class Redactor:
    """One conversation's placeholders, such as "[PER_1]". Use it from one thread at a time.

    `mapping` is that of an earlier Redactor. The other keywords are those of `Tagger.redact`.
    """

    def __init__(
        self,
        tag: Tagger,
        mapping: Mapping[str, str] | None = None,
        *,
        labels: Iterable[str] | None = None,
        threshold: float = REDACTION_THRESHOLD,
        unit: str | None = None,
        recase: bool | None = None,
    ) -> None:
        if not isinstance(tag, Tagger):
            raise InputError(f"A Redactor needs a Tagger, not {type(tag).__name__}.")
        self._tag, self._types = tag, entity_types(labels, tag.labels)
        self._options: dict[str, Any] = {"threshold": threshold, "unit": unit, "recase": recase}
        tag.findings([], **self._options)  # which checks them
        self._values: dict[str, str] = {}  # by placeholder
        self._placeholders: dict[str, str] = {}  # by each value's key
        self._full_names: dict[str, set[_Words]] = defaultdict(set)  # by each of their words
        self._counts: Counter[str] = Counter()
        self._known = KnownNames(tag.tokenizer)
        for placeholder, label, number, value in _entries({} if mapping is None else mapping):
            self._counts[label] = max(self._counts[label], number)
            self._keep(placeholder, value)
        self._pattern = _placeholder_pattern({*entity_types(None, tag.labels), *self._counts})

    @property
    def mapping(self) -> dict[str, str]:
        """Each placeholder with what it hides, ready for JSON. Keep it as secret as the texts."""
        return dict(self._values)

    def redact(self, text: str) -> str:
        """What an earlier call hid gets the same placeholder again."""
        (findings,) = self._tag.findings([text], labels=self._types, **self._options)
        findings.teach(self._known)
        literals = [Marked(*found.span(), _LITERAL) for found in self._pattern.finditer(text)]
        marks = stacked(text, [literals, findings.hidden(self._known)])
        # All full names count before any "Marta" is taken to be one of them.
        for start, end, label, _ in marks:
            self._add_person(label, text[start:end])
        parts: list[str] = []
        done = 0
        for mark in marks:
            parts += text[done : mark.start], self._placeholder(text, mark)
            done = mark.end
        return "".join(parts) + text[done:]

    def restore(self, text: str) -> str:
        """Also where a placeholder has another case or has lost its brackets. Unknown ones stay."""
        check_text(text)
        values = {_plain(placeholder): value for placeholder, value in self._values.items()}
        return self._pattern.sub(lambda found: values.get(_plain(found[0]), found[0]), text)

    def _placeholder(self, text: str, mark: Marked) -> str:
        start, end, label, _ = mark
        value = text[start:end]
        # In "cv_Nair.docx", the full name would restore another file's name.
        touches = text[start - 1 : start] in tuple("_@/") or _IN_A_COMPOUND.match(text, end)
        keys = self._forms(value) if kind_of(label) == "person" and not touches else []
        known = map(self._placeholders.get, [*keys, _key(label, value)])
        placeholder = next(filter(None, known), None)
        if placeholder is None:
            self._counts[label] += 1
            placeholder = f"[{label}_{self._counts[label]}]"
        self._keep(placeholder, value)
        return placeholder

    def _forms(self, name: str) -> list[str]:
        """The keys of a person's full name, and of each of its words that nobody else has."""
        words = _words(name)
        full_names = self._full_names[words[0]] if len(words) == 1 else {words}
        if len(full_names) != 1 or not _is_one_name(words):
            return []
        (full,) = full_names
        own = [word for word in full if len(self._full_names[word]) == 1]
        people = (key for key in own if _is_person(self._placeholders.get(key, "")))
        return [" ".join(full), *people]

    def _add_person(self, label: str, value: str) -> None:
        if kind_of(label) == "person" and len(full := _words(value)) > 1 and _is_one_name(full):
            for word in full:
                self._full_names[word].add(full)

    def _keep(self, placeholder: str, value: str) -> None:
        label, old = _label(placeholder), self._values.get(placeholder, value)
        self._values[placeholder] = max(old, value, key=_quality)
        # Only the stored spelling has a key, so a saved mapping behaves as the live one does.
        self._placeholders.pop(_key(label, old), None)
        self._placeholders[_key(label, self._values[placeholder])] = placeholder
        self._add_person(label, value)
        if label == "SECRET" and label in self._types:
            self._known.add_secret(value)
        elif label in self._types and label not in identifiers.TYPES:
            self._known.add_name(value, label)


def _entries(mapping: Mapping[str, str]) -> Iterable[tuple[str, str, int, str]]:
    for placeholder, value in mapping.items() if isinstance(mapping, Mapping) else [(None, None)]:
        found = isinstance(placeholder, str) and _PLACEHOLDER.fullmatch(placeholder)
        if not found or not isinstance(value, str):
            raise InputError(
                f"{option('mapping')} takes a Redactor's own, such as {{'[PER_1]': 'Ada'}}."
            )
        yield found[0], found[1], int(found[2]), value


def _placeholder_pattern(labels: Iterable[str]) -> re.Pattern[str]:
    """Matches "[PER_1]", "[per 1]", "PER_1" and Markdown's "\\[PER\\_1\\]"."""
    label = "|".join(map(re.escape, sorted({*labels, _LITERAL})))
    forms = (f"{before}(?:{label}){after}" for before, after in _AROUND_A_LABEL)
    return re.compile("|".join(forms), re.IGNORECASE)


def _plain(placeholder: str) -> str:
    return "".join(filter(str.isalnum, placeholder)).casefold()


def _label(placeholder: str) -> str:
    return placeholder[1:].rpartition("_")[0]


def _is_person(placeholder: str) -> bool:
    return kind_of(_label(placeholder)) == "person"


def _words(name: str) -> _Words:
    return tuple(cleaned(name, unwrap=True)[0].casefold().split())


def _is_one_name(words: _Words) -> bool:
    return len(" ".join(words)) <= _LONGEST_FULL_NAME


def _key(label: str, value: str) -> str:
    """A name is the same in any case and spelling. A password or a URL is not."""
    is_exact = label == _LITERAL or label in identifiers.TYPES
    return f"\0{value}" if is_exact else " ".join(_words(value))


def _quality(spelling: str) -> tuple[int, bool, bool]:
    """A placeholder restores to the fullest and plainest spelling that it stands for."""
    return len(_words(spelling)), not is_caseless(spelling), spelling.isprintable()
