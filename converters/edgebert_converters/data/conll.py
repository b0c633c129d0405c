"""CoNLL files: a word a line with its tag, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from edgebert_runtime.errors import InputError
from edgebert_runtime.text.tags import split_tag

from .columns import column_number, find_column, plain_name
from .example import Example, ReadOptions

_SAMPLE_LINES = 2000
_DOCUMENT_START = "-DOCSTART-"
_COMMENT = re.compile(r"#\s*[\w. ]+ = ")
_CHUNK_TYPES = {"NP", "VP", "PP"}  # CoNLL-2003's third column is in IOB too
_WORD_NAMES = {"token", "tokens", "word", "words"}
_TAG_NAMES = {"tag", "tags", "label", "labels", "ner", "nertag", "nertags"}


@dataclass(frozen=True)
class _Layout:
    width: int
    word: int
    tag: int | None
    prefixed: bool  # whether entity tags have prefixes, so that a stray value can be told


def looks_like_conll(sample: Sequence[str]) -> bool:
    rows = _word_rows(sample)
    rows = rows[1:] if rows and _is_header(rows[0]) else rows
    width = _usual_width(rows)
    columns = _transposed(rows, width)
    if width < 2 or len(columns[0]) < max(2, 0.9 * len(rows)):
        return False
    single_words = sum(" " not in "".join(row) for row in rows) >= 0.9 * len(rows)
    return single_words and any(
        _holds_tags(column) and ("O" in column or any(tag[:2] == "B-" for tag in column))
        for column in columns
    )


def conll_examples(
    lines: Iterable[tuple[int, str]], options: ReadOptions, labelled: bool
) -> Iterator[Example]:
    lines = iter(lines)
    sample = list(islice(lines, _SAMPLE_LINES))
    first = next((index for index, (_, text) in enumerate(sample) if text.strip()), None)
    if first is not None and _is_header(_fields(sample[first][1])):
        del sample[first]
    layout = _layout(_word_rows(text for _, text in sample), options, labelled)

    sentence: list[list[str]] = []
    start = 0
    for line, text in chain(sample, lines, [(0, "")]):
        fields = _fields(text)
        if not fields or fields[0] == _DOCUMENT_START:
            if sentence:
                yield _example(sentence, layout, start)
            sentence = []
        elif sentence or not _is_comment(text, fields, layout):
            _check(fields, layout, line)
            start = start if sentence else line
            sentence.append(fields)


def _fields(text: str) -> list[str]:
    """Splits on tabs if there are any, else on spaces; never on a no-break space in a word."""
    text = text.strip(" \t")
    if not text.strip():
        return []
    return [field.strip(" ") for field in re.split("\t+" if "\t" in text else " +", text)]


def _word_rows(lines: Iterable[str]) -> list[list[str]]:
    """The lines that surely are words; those that start with # only if there are no others."""
    rows = [row for row in map(_fields, lines) if row and row[0] != _DOCUMENT_START]
    return [row for row in rows if not row[0].startswith("#")] or rows


def _usual_width(rows: Sequence[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 2


def _transposed(rows: Sequence[list[str]], width: int) -> list[list[str]]:
    return [[row[index] for row in rows if len(row) == width] for index in range(width)]


def _is_header(fields: Sequence[str]) -> bool:
    names = {plain_name(field) for field in fields}
    return bool(names & _WORD_NAMES and names & _TAG_NAMES)


def _is_tag(value: str) -> bool:
    return split_tag(value)[1] != value


def _holds_tags(column: Sequence[str]) -> bool:
    return sum(map(_is_tag, column)) > 0.9 * len(column)


def _layout(rows: Sequence[list[str]], options: ReadOptions, labelled: bool) -> _Layout:
    if options.pair_column is not None or None in map(column_number, options.chosen_columns):
        raise InputError(
            "A CoNLL file has no pairs or column names. "
            "Give --text-column and --label-column as numbers."
        )
    width = _usual_width(rows)
    columns = _transposed(rows, width)
    numbers = [str(number) for number in range(1, width + 1)]
    word = find_column(numbers, options.text_column, "--text-column")
    tag = find_column(numbers, options.label_column, "--label-column")
    if tag is None:
        tag = _tag_column(columns, word)
    if tag is None and labelled:
        raise InputError(
            f"It is unclear which of the {width} column(s) holds the entity tags. "
            "Give its number with --label-column."
        )
    if word is None:
        others = [index for index in range(width) if index != tag]
        counts_words = len(others) > 1 and all(map(str.isdigit, columns[others[0]]))
        word = others[counts_words] if others else tag
    if word is None or word == tag:
        raise InputError("--text-column and --label-column must differ.")
    prefixed = tag is not None and any(_is_tag(value) and len(value) > 1 for value in columns[tag])
    return _Layout(width, word, tag, prefixed)


def _tag_column(columns: Sequence[list[str]], word: int | None) -> int | None:
    last = len(columns) - 1
    found = [
        index
        for index, column in enumerate(columns)
        if index != word
        and _holds_tags(column)
        and not _CHUNK_TYPES.intersection(split_tag(value)[1] for value in column)
    ]
    if last == 0:
        return None
    if last == 1:
        return 0 if word == 1 or found == [0] else 1
    if found:
        return found[0] if len(found) == 1 else None
    is_chunks = _holds_tags(columns[last])
    return last if "O" in columns[last] and not is_chunks else None  # tags without prefixes


def _is_comment(text: str, fields: Sequence[str], layout: _Layout) -> bool:
    """`# sent_id = 4` is a comment, but `#fun O` and `# O` are words."""
    if not text.startswith("#"):
        return False
    if "\t" not in text and _COMMENT.match(text):
        return True
    if len(fields) != layout.width:
        return fields[0] == "#" or fields[0].startswith("# ")
    has_no_tag = layout.tag is not None and layout.prefixed and not _is_tag(fields[layout.tag])
    return fields[0] == "#" and has_no_tag


def _check(fields: Sequence[str], layout: _Layout, line: int) -> None:
    if len(fields) != layout.width:
        raise InputError(
            f"Line {line} has {len(fields)} column(s), but most lines have {layout.width}. "
            "Write each word with its tag on one line, or give the right --input-format."
        )
    if layout.tag is not None and layout.prefixed and not _is_tag(fields[layout.tag]):
        raise InputError(
            f"Line {line} has no tag such as O or B-PER in column {layout.tag + 1}. "
            "Correct it, or give the tags' column number with --label-column."
        )


def _example(sentence: Sequence[list[str]], layout: _Layout, line: int) -> Example:
    words = tuple(fields[layout.word] for fields in sentence)
    tags = None if layout.tag is None else tuple(fields[layout.tag] for fields in sentence)
    columns = {"tokens": words} if tags is None else {"tokens": words, "tags": tags}
    return Example(" ".join(words), words=words, tags=tags, line=line, columns=columns)
