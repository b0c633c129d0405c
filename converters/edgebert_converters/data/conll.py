"""CoNLL files: a word a line with its tag, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from edgebert_runtime.errors import InputError, any_option, option
from edgebert_runtime.read_options import ReadOptions
from edgebert_runtime.text.tags import split_tag

from .columns import TAG_NAMES, WORD_NAMES, column_number, find_column, normalize
from .example import Record

_SAMPLE_LINES = 2000
_DOCSTART = "-DOCSTART-"
_COMMENT = re.compile(r"#\s*[\w. ]+ = [^\t]*")
_CONLLU_LINE = re.compile(r"\d+(?:[-.]\d+)?(?:\t[^\t]+){9}")
_CHUNK_TYPES = {"NP", "VP", "PP"}  # CoNLL-2003's third column is in IOB too


def looks_like_conll(sample: Sequence[str]) -> bool:
    rows, columns = _sample_table(sample)
    enough = max(2, 0.9 * len(rows))
    single_words = sum(" " not in "".join(row) for row in rows)
    has_tags = any(holds_tags(c) and ("O" in c or any(t[:2] == "B-" for t in c)) for c in columns)
    return has_tags and len(columns) > 1 and min(len(columns[0]), single_words) >= enough


def looks_like_conllu(sample: Sequence[str]) -> bool:
    words = [line for line in sample if line.strip() and not line.startswith("#")]
    return bool(words) and all(map(_CONLLU_LINE.fullmatch, words))


def conll_records(lines: Iterator[str], options: ReadOptions, labelled: bool) -> Iterator[Record]:
    sample = _without_header(islice(lines, _SAMPLE_LINES))
    columns = _sample_table(sample)[1]
    word, tag = _word_and_tag_columns(columns, options, labelled)
    used = [("tokens", word)] if tag is None else [("tokens", word), ("tags", tag)]
    # Where tags have prefixes, a stray value can be told from a tag.
    prefixed = tag is not None and any(_is_tag(value) and len(value) > 1 for value in columns[tag])
    sentence: list[list[str]] = []
    start = 0
    for line, text in enumerate(chain(sample, lines, [""]), 1):
        fields = _fields(text)
        if not fields or fields[0] == _DOCSTART:
            if sentence:
                yield Record(start, {key: [w[at] for w in sentence] for key, at in used}, "conll")
            sentence = []
            continue
        fault = None
        if len(fields) != len(columns):
            fault = f"{len(fields)} column(s), but most lines have {len(columns)}"
        elif tag is not None and prefixed and not _is_tag(fields[tag]):
            fault = f"no tag such as O or B-PER in column {tag + 1}"
        # `# sent_id = 4` is a comment, but `#fun O` and `# O` are words.
        if not sentence and (_COMMENT.fullmatch(text) or (fault and re.match(r"#(\s|$)", text))):
            continue
        if fault:
            raise InputError(
                f"Line {line} has {fault}. Write each word with its tag on one line, or give "
                f"the right {any_option('label_column', 'input_format')}."
            )
        start = start if sentence else line
        sentence.append(fields)


def _fields(text: str) -> list[str]:
    """Splits on tabs if there are any, else on spaces; never on a no-break space in a word."""
    text = text.strip(" \t")
    return re.split(" *\t+ *" if "\t" in text else " +", text) if text.strip() else []


def _without_header(lines: Iterable[str]) -> list[str]:
    sample = list(lines)
    first = next((index for index, text in enumerate(sample) if text.strip()), 0)
    names = {normalize(name) for text in sample[first : first + 1] for name in _fields(text)}
    if names & WORD_NAMES and names & TAG_NAMES:
        sample[first] = ""
    return sample


def _sample_table(lines: Iterable[str]) -> tuple[list[list[str]], list[list[str]]]:
    """The rows that surely are words, and the columns of those that have the usual width."""
    rows = [row for row in map(_fields, _without_header(lines)) if row and row[0] != _DOCSTART]
    rows = [row for row in rows if not row[0].startswith("#")] or rows
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 2
    return rows, [[row[index] for row in rows if len(row) == width] for index in range(width)]


def _is_tag(value: str) -> bool:
    return split_tag(value)[1] != value


def holds_tags(column: Sequence[str]) -> bool:
    return sum(map(_is_tag, column)) > 0.9 * len(column)


def _word_and_tag_columns(
    columns: Sequence[list[str]], options: ReadOptions, labelled: bool
) -> tuple[int, int | None]:
    given, numbers = options.columns, [str(index) for index in range(len(columns))]
    if "pair" in given or None in map(column_number, given.values()):
        raise InputError("A CoNLL file has no pairs or column names. Give columns as numbers.")
    places = {role: int(find_column(numbers, at, f"{role}_column")) for role, at in given.items()}
    word, text_flag, label_flag = places.get("text"), option("text_column"), option("label_column")
    tag = places.get("label", _tag_column(columns, word))
    if tag is None and labelled:
        raise InputError(f"It is unclear which column holds the tags. Give {label_flag} a number.")
    if word is None:
        others = [index for index in range(len(columns)) if index != tag]
        counts_words = len(others) > 1 and all(map(str.isdigit, columns[others[0]]))
        word = others[counts_words] if others else tag
    if word is None or word == tag:
        raise InputError(f"{text_flag} and {label_flag} must differ.")
    if len(columns) > 2 and len(given) < 2:
        tags = "" if tag is None else f", and tags in column {tag + 1}"
        flags = any_option("text_column", "label_column")
        options.note(f"Words are in column {word + 1}{tags}.", flags)
    return word, tag


def _tag_column(columns: Sequence[list[str]], word: int | None) -> int | None:
    tagged = [index for index, column in enumerate(columns) if holds_tags(column)]
    chunks = [i for i in tagged if _CHUNK_TYPES & {split_tag(tag)[1] for tag in columns[i]}]
    found = [index for index in tagged if index != word and index not in chunks]
    last = len(columns) - 1
    if last < 2:
        return None if last == 0 else 0 if word == 1 or found == [0] else 1
    if found:
        return found[0] if len(found) == 1 else None
    return last if "O" in columns[last] and last not in tagged else None  # tags without prefixes
