"""From rows of cells to records: the part that CSV, TSV and spreadsheets share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.read_options import ReadOptions
from edgebert_runtime.text.label_cells import parse_number

from .cells import is_blank
from .columns import (
    LABEL_NAMES,
    TAG_NAMES,
    TEXT_OR_PAIR_NAMES,
    WORD_NAMES,
    column_number,
    normalize,
)
from .conll import holds_tags
from .example import Example, Record
from .source import SAMPLE_LINES

Row = tuple[int, Sequence[object]]  # the line on which it starts, and its cells

TABLE_FORMATS = ("csv", "tsv", "xlsx")
MAX_COLUMNS = 16_384  # a spreadsheet's
_MAX_TITLE_ROWS = 20
NAME_LIKE = re.compile(r"(?![\d.,+-]+$)[^\s?!,;]{1,30}(?: [^\s?!,;]{1,30}){0,2}(?<!\.)")
_KNOWN_NAMES = TEXT_OR_PAIR_NAMES | LABEL_NAMES
_TOTALS = re.compile(r"\s*(?:(?:grand[ _]?)?totals?|sum|(average))[\s:]*", re.IGNORECASE)


def table_records(rows: Iterable[Row], options: ReadOptions, kind: str) -> Iterator[Record]:
    rows, delimited = nonblank_rows(rows), kind != "xlsx"
    if not (sample := list(islice(rows, SAMPLE_LINES))):
        return
    if max(len(cells) for _, cells in sample) > MAX_COLUMNS:
        raise InputError(f"It has over {MAX_COLUMNS:,} columns. Check {option('input_format')}.")
    header, sample = _split_header(sample, options)
    first = header or sample[0][1]
    width = used_width(header) or len(first)
    is_even = all(len(cells) == len(first) for _, cells in sample)
    if is_even or not delimited:
        width = max([width, *(used_width(cells) for _, cells in sample)])  # some have no name
    keys = _distinct_keys(header, width)
    _refuse_a_word_a_row(keys, sample, options)
    spaced = delimited and header and all(str(cell).startswith(" ") for cell in header[1:width])
    for line, cells in chain(sample, rows):
        if width > 1 and cells == header:  # files that were joined end to end
            continue
        used = used_width(cells[width:])
        if used and (not delimited or (is_even and len(cells) == len(first))):
            keys = _distinct_keys(header, width := width + used)
        elif delimited and (used or len(cells) < width):
            raise InputError(
                f"Line {line} has {len(cells)} cell(s), but the table has {width} column(s). "
                "Put quotes around cells that hold the separator or a line break, or use "
                f"{option('input_format', 'text')} if each line is one text."
            )
        if spaced:
            cells = [cells[0], *(str(cell).removeprefix(" ") for cell in cells[1:])]
        yield Record(line, dict(zip_longest(keys, cells[:width])), kind)


def _split_header(rows: list[Row], options: ReadOptions) -> tuple[Sequence[object], list[Row]]:
    """The header, which is empty if there is none, and the rows below it."""
    position = find_header(rows, options)
    line, first = rows[position or 0]
    if position:
        options.note(f"Line {line} is read as the header, and the lines above it are skipped.")
    if position is not None:
        return first, rows[position + 1 :]
    for later, cells in rows[1:_MAX_TITLE_ROWS]:
        if known_names(cells) >= {"text", "label"}:
            raise InputError(
                f"Line {later} looks like the header, but what is above it may be data. "
                "Remove the rows above it, or put an empty row in between."
            )
    if names := _given_names(options):
        raise InputError(f"There is no header with a column {names[0]!r}. Give it by number.")
    is_sentence = len(first) == 1 and not NAME_LIKE.fullmatch(str(first[0]).strip())
    if options.text_column is None and not is_sentence:
        raise InputError(
            f"Line {line}: It is unclear whether this is a header, and which column holds the "
            f"text. Give {option('text_column')} the column's name, or its number if there is no "
            f"header, or use {option('input_format', 'text')} if each line is one text."
        )
    options.note(f"Line {line} is read as data, not as a header.", option("text_column", "NAME"))
    return [], rows


def _given_names(options: ReadOptions) -> list[str]:
    """An option such as "subject,body" may be one column's name, or the names of several."""
    names = [str(column) for column in options.columns.values()]
    names += [part for name in names if "," in name for part in name.split(",")]
    return [name for name in names if not re.fullmatch("[0-9, ]+", name)]


def _refuse_a_word_a_row(keys: Sequence[str], rows: Sequence[Row], options: ReadOptions) -> None:
    names = list(map(normalize, keys))
    if options.text_column is None and "text" not in names and WORD_NAMES.intersection(names):
        for at in map(names.index, TAG_NAMES.intersection(names)):
            if holds_tags([str(cells[at]).strip() for _, cells in rows if at < len(cells)]):
                raise InputError(
                    "This table has a word a row. Save it as CoNLL: a word, a tab and its tag on "
                    "each line, and a blank line after each sentence."
                )


def nonblank_rows(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if not all(map(is_blank, row[1])))


def used_width(cells: Sequence[object]) -> int:
    """The number of cells, less the blank ones at the end."""
    return max((index + 1 for index, cell in enumerate(cells) if not is_blank(cell)), default=0)


def known_names(cells: Sequence[object]) -> frozenset[str]:
    names = frozenset(map(normalize, cells))
    is_tagged = names & WORD_NAMES and names & TAG_NAMES  # alone, such a name proves nothing
    return names & (_KNOWN_NAMES | WORD_NAMES | TAG_NAMES if is_tagged else _KNOWN_NAMES)


def find_header(rows: Sequence[Row], options: ReadOptions) -> int | None:
    """The position of the header among a table's first filled rows, if there plainly is one."""
    best, best_score = None, 0
    widest_above = 0
    for index, (line, cells) in enumerate(rows[:_MAX_TITLE_ROWS]):
        width = sum(not is_blank(cell) for cell in cells)
        # What stands above a header is dropped, so it has to look unlike the table's rows.
        set_apart = width > widest_above or (width > 1 and line > rows[index - 1][0] + 1)
        score = _header_score(cells, rows[index + 1 :], options) if set_apart else 0
        if score > best_score:
            best, best_score = index, score
        widest_above = max(widest_above, width)
        # A row such as "Title,Spring survey" may yet be a note above the real header.
        if score and width > 1 and (score > 1 or "text" in known_names(cells)):
            break
    return best


def _header_score(cells: Sequence[object], below: Sequence[Row], options: ReadOptions) -> int:
    """How many cells are column names that we know; 0 if the row may as well be data."""
    names = ["" if cell is None else normalize(cell) for cell in cells]
    known = known_names(cells)
    given = set(map(normalize, _given_names(options)))
    if given.intersection(names):
        return len(given.intersection(names)) * 2 + len(known)
    text_number = column_number(options.text_column)
    if text_number is not None:
        is_named = TEXT_OR_PAIR_NAMES.intersection(names[text_number - 1 : text_number])
        if not is_named and "label" not in known:
            return 0
    if len(known) != 1:
        return len(known)
    # One known word proves little: "question" and "comment" are labels too.
    column = names.index(min(known))
    if any(normalize(row[column]) in known for _, row in below if column < len(row)):
        return int(list(cells) in [list(row) for _, row in below])
    filled = [str(cell).strip() for cell in cells if not is_blank(cell)]
    return int(known <= {"text", "label"} or all(map(NAME_LIKE.fullmatch, filled)))


def _amount(example: Example) -> float | None:
    return parse_number(str(example.label).replace(",", "."))


def refusing_totals(examples: Iterable[Example]) -> Iterator[Example]:
    """A sum below the labels would pass for a label, and distort a regression's scores."""
    last, count, total = None, 0, 0.0
    for last in examples:
        count, total = count + 1, total + (_amount(last) or 0)
        yield last
    if last is None:
        return
    first = next(str(cell) for cell in last.columns.values() if not is_blank(cell))
    name, amount = _TOTALS.fullmatch(first), _amount(last)
    is_named_label = isinstance(last.label, str) and not re.search(r"\d", last.label)
    is_off_mean = name and name[1] and amount is not None and abs(amount - total / count) > 0.05
    if name and not (first == last.text and (is_named_label or is_off_mean)):
        raise InputError(
            f"Line {last.line}, the last, looks like a row of totals. "
            "Remove it, or move it up if it is an example."
        )


def _distinct_keys(header: Sequence[object], width: int) -> list[str]:
    """Keys under which no cell hides another: an unnamed or repeated column gains its number."""
    keys: dict[str, None] = {}
    for number, name in zip_longest(range(1, width + 1), header[:width]):
        key = str(number if is_blank(name) else name).strip()
        while key in keys:
            key = f"{key} ({number})"
        keys[key] = None
    return list(keys)
