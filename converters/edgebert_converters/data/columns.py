"""Which column holds the text, its pair and the label."""

import functools
import re
from collections.abc import Collection, Sequence
from itertools import count, takewhile
from string import ascii_lowercase
from typing import NamedTuple

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.read_options import ReadOptions

# All names are in the form that `normalize` gives.
PAIR_NAMES = (
    ("text", "textpair"), ("text", "pair"), ("text1", "text2"), ("texta", "textb"),
    ("sentence1", "sentence2"), ("sentencea", "sentenceb"), ("question1", "question2"),
    ("premise", "hypothesis"), ("question", "sentence"), ("question", "passage"),
    ("question", "context"), ("query", "passage"), ("query", "document"),
)  # fmt: skip
TEXT_NAMES = frozenset({
    "text", "texts", "sentence", "sentences", "review", "reviewtext", "comment", "commenttext",
    "content", "message", "utterance", "tweet", "body", "question", "answer", "query", "document",
    "passage", "input", "phrase", "feedback", "description", "headline", "title",
})  # fmt: skip
TEXT_OR_PAIR_NAMES = TEXT_NAMES.union(*PAIR_NAMES)
SURE_LABEL_NAMES = frozenset({"label", "labels", "goldlabel"})
LABEL_NAMES = SURE_LABEL_NAMES | {
    "class", "category", "target", "sentiment", "intent", "topic", "emotion", "score", "rating",
    "stars", "similarity", "isduplicate",
}  # fmt: skip
WORD_NAMES = frozenset({"token", "tokens", "word", "words"})
TAG_NAMES = frozenset({"tag", "tags", "label", "labels", "ner", "nertag", "nertags"})
HEADING_NAMES = frozenset({"subject", "title", "headline"})
OPTION_LIST_NAMES = frozenset({"options", "choices", "endings"})
PRODIGY_HASH_NAMES = frozenset({"inputhash", "taskhash"})
_OPTION_NAME = re.compile(r"(?:option|choice|ending|answer|sol)([0-9]{1,2}|[a-z])|([a-z])")


class Columns(NamedTuple):
    """Keys of a record's cells."""

    text: str
    pair: str | None
    label: str | None


@functools.lru_cache(maxsize=1 << 15, typed=True)
def normalize(name: object) -> str:
    """A column name without its case, spaces and joiners: "Text Pair" -> "textpair"."""
    return re.sub(r"[\s_.\-\ufeff]+", "", str(name)).casefold()


def column_number(column: str | int | None) -> int | None:
    """The number that an option gives, or None if it gives a name."""
    if isinstance(column, str):
        return int(column) if re.fullmatch("[0-9]{1,9}", column) else None
    return column


def choose_columns(keys: Sequence[str], options: ReadOptions, labelled: bool) -> Columns:
    """The columns that the options give, and for the rest those that their names make plain.

    `labelled` makes a doubt about the label an error. Whether one is needed is up to the caller.
    """
    if not keys:
        raise InputError("This row holds no text. Fill it in, or remove the row.")
    given = {role: find_column(keys, at, f"{role}_column") for role, at in options.columns.items()}
    if len(set(given.values())) < len(given):
        raise InputError(f"{' and '.join(option(f'{role}_column') for role in given)} must differ.")
    text, pair, label = map(given.get, Columns._fields)
    left = ["" if key in given.values() else key for key in keys]
    free = list(map(normalize, left))

    seconds = {"textpair"}
    if text is None and pair is None:
        pairs = [both for both in PAIR_NAMES if set(both) <= set(free)]
        if pairs := [both for both in pairs if both[0] == "text" or "text" not in free]:
            text = named_column(left, {first for first, _ in pairs}, "text_column")
            seconds = {second for _, second in pairs}
    if text is None:
        firsts = {first for first, _ in PAIR_NAMES} if pair is not None else set()
        wanted = frozenset({"text"}) if "text" in free else TEXT_NAMES | firsts
        if (OPTION_LIST_NAMES | PRODIGY_HASH_NAMES).intersection(free) or option_columns(free):
            wanted = wanted - {"answer"}  # which is then the right option, or Prodigy's verdict
        text = "1" if left == ["1"] else named_column(left, wanted, "text_column")
    if text is None:
        raise InputError(
            f"No column is named as the text. Give {option('text_column')} one of {listed(keys)}."
        )
    if pair is None and not options.no_pair:
        pair = named_column(left, seconds, "pair_column")
    if label is None and (labelled or len(label_columns(left, options)) == 1):
        label = _only(label_columns(left, options), "label_column")
    roles = {"text": text, "pair": pair, "label": label if labelled else None}
    _note({role: key for role, key in roles.items() if key is not None}, options)
    return Columns(text, pair, label)


def joined_columns(keys: Sequence[str], options: ReadOptions, role: str = "text") -> list[str]:
    """The columns of an option such as "subject,body"; none if it names a single column."""
    given = options.columns.get(role)
    if not isinstance(given, str) or "," not in given or _named(keys, {normalize(given)}):
        return []
    return [find_column(keys, name.strip(), f"{role}_column") for name in given.split(",")]


def refuse_unread_heading(keys: Sequence[str], chosen: Columns, options: ReadOptions) -> None:
    """A ticket's subject may say more than its body, so it is not left out unasked."""
    headings = [key for key in _named(keys, HEADING_NAMES) if key not in chosen]
    is_question = chosen.pair or _named(keys, OPTION_LIST_NAMES) or option_columns(keys)
    if headings and options.text_column is None and not is_question:
        both = ",".join(key for key in keys if key in (headings[0], chosen.text))
        raise InputError(
            f"{headings[0]!r} may belong to the text. Give {option('text_column', both)} to read "
            f"both, or {option('text_column', chosen.text)} to leave it out."
        )


def label_columns(keys: Sequence[str], options: ReadOptions) -> list[str]:
    """Those that may hold the label."""
    if (given := options.label_column) is None:
        return _named(keys, SURE_LABEL_NAMES) or _named(keys, LABEL_NAMES)
    number = column_number(given)
    return _named(keys, {normalize(given)}) if number is None else [*keys[number - 1 : number]]


def _note(used: dict[str, str], options: ReadOptions) -> None:
    """Says which columns are read, unless each is given by a flag or named `text` or `label`."""
    plain = {role for role in ("text", "label") if normalize(used.get(role)) == role}
    guessed = [role for role in used if role not in plain and role not in options.columns]
    if flags := [option(f"{role}_column", "none" if role == "pair" else None) for role in guessed]:
        reading = ", ".join(f"{listed([name])} as the {role}" for role, name in used.items())
        options.note(f"Reading {reading}.", " or ".join(flags))


def option_columns(keys: Sequence[str]) -> dict[str, str]:
    """Columns such as A, B, C or option1, option2, in order: each one's mark, and its key."""
    matches = {key: _OPTION_NAME.fullmatch(normalize(key)) for key in keys}
    marks = {match[1] or match[2]: key for key, match in matches.items() if match}
    for series in (ascii_lowercase, map(str, count()), map(str, count(1))):
        found = {mark: marks[mark] for mark in takewhile(marks.__contains__, series)}
        if len(found) > 1:
            return found
    return {}


def named_column(keys: Sequence[str], wanted: Collection[str], keyword: str) -> str | None:
    """The one column, if any, that has one of these normalized names."""
    return _only(_named(keys, wanted), keyword)


def find_column(keys: Sequence[str], column: str | int, keyword: str) -> str:
    """The column that an option gives, by its name or its number."""
    flag, number = option(keyword), column_number(column)
    if number is not None:
        if not 1 <= number <= len(keys):
            raise InputError(f"{flag} is {number}, but the columns run from 1 to {len(keys)}.")
        return keys[number - 1]
    found = _named(keys, {normalize(column)})
    if column in found:  # then another spelling is no rival, but a repeat is
        found = [key for key in found if key == column or key.startswith(f"{column} (")]
    if not found:
        raise InputError(f"There is no column {column!r}. Give {flag} one of {listed(keys)}.")
    if len(found) > 1:
        raise InputError(f"Several columns are named {column!r}. Give {flag} a number.")
    return found[0]


def _named(keys: Sequence[str], wanted: Collection[str]) -> list[str]:
    """A table that repeats a name has the column's number in its key, as in "text (3)"."""
    found = [key for key in keys if normalize(key) in wanted]
    return found + [k for n, k in enumerate(keys, 1) for name in found if k == f"{name} ({n})"]


def _only(keys: Sequence[str], keyword: str) -> str | None:
    if len(keys) > 1:
        advice = option(keyword) + ", where A,B joins two" * (keyword == "text_column")
        raise InputError(f"Several columns could be meant: {listed(keys)}. Choose with {advice}.")
    return keys[0] if keys else None


def listed(names: Sequence[str], limit: int = 20) -> str:
    """Names for a message: quoted, so that control characters stay inert, and not too many."""
    shown = [repr(name if len(name) <= 60 else name[:60] + "...") for name in names[:limit]]
    return ", ".join(shown) + (f" and {len(names) - limit} more" if len(names) > limit else "")
