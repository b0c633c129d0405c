"""From rows of cells to examples: the part that CSV, TSV and spreadsheets share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from edgebert_runtime.errors import InputError

from .cells import is_blank, row_example
from .columns import (
    LABEL_NAMES,
    PAIR_NAMES,
    TEXT_NAMES,
    Columns,
    choose_columns,
    column_number,
    listed,
    plain_name,
)
from .example import Example, ReadOptions

Row = tuple[int, Sequence[object]]  # the line on which it starts, and its cells

SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 20
_TEXT_OR_PAIR_NAMES = TEXT_NAMES.union(*PAIR_NAMES)
_KNOWN_NAMES = _TEXT_OR_PAIR_NAMES | LABEL_NAMES
_TOTAL_NAMES = ("total", "totals", "grandtotal", "sum", "average")
_NAME_LIKE = re.compile(r"(?![\d.,+-]+$)[^\s?!,;]{1,30}(?: [^\s?!,;]{1,30}){0,2}(?<!\.)")


def filled_rows(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if not all(map(is_blank, row[1])))


def used_width(cells: Sequence[object]) -> int:
    """The number of cells, less the blank ones at the end."""
    return max((index + 1 for index, cell in enumerate(cells) if not is_blank(cell)), default=0)


def known_names(cells: Sequence[object]) -> frozenset[str]:
    return _KNOWN_NAMES.intersection(map(plain_name, cells))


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


def table_examples(
    rows: Iterable[Row], options: ReadOptions, labelled: bool, *, delimited: bool
) -> Iterator[Example]:
    """`delimited` rows can be cut in the wrong places, so their widths are checked."""
    rows = filled_rows(rows)
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        return
    position = find_header(sample, options)
    line, first = sample[position or 0]
    cells = first
    if position is None:
        _refuse_late_header(sample)
        width = len(first) if delimited else max(used_width(cells) for _, cells in sample)
        names = [str(number) for number in range(1, width + 1)]
    else:
        width = used_width(first)
        names = ["" if cell is None else str(cell).strip() for cell in first[:width]]
    try:
        if position is None:
            chosen = _columns_without_header(first, names, options)
        else:
            chosen = choose_columns(names, options, labelled)
        if labelled and chosen.label is None:
            raise InputError(
                f"No column is named as the label. Choose one of {listed(names)} "
                "with --label-column."
            )
    except InputError as error:
        raise InputError(f"Line {line}: {error}") from None

    keys = _distinct(names)
    header = None if position is None or width < 2 else list(first)
    spaced = delimited and header and all(str(cell).startswith(" ") for cell in first[1:width])
    for line, cells in chain(sample[0 if position is None else position + 1 :], rows):
        if cells == header:  # files that were joined end to end
            continue
        if len(cells) != width:
            if delimited and (len(cells) < width or used_width(cells) > width):
                raise InputError(
                    f"Line {line} has {len(cells)} cell(s), but the table has {width} column(s). "
                    "Put quotes around cells that hold the separator or a line break, or use "
                    "--input-format text if each line is one text."
                )
            cells = [*cells, *[None] * (width - len(cells))][:width]
        if spaced:
            cells = [cells[0], *(str(cell).removeprefix(" ") for cell in cells[1:])]
        yield row_example(cells, chosen, line, dict(zip(keys, cells, strict=True)))
    if labelled:
        _refuse_totals(line, cells)


def _header_score(cells: Sequence[object], below: Sequence[Row], options: ReadOptions) -> int:
    """How many cells are column names that we know; 0 if the row may as well be data."""
    names = ["" if cell is None else plain_name(cell) for cell in cells]
    known = known_names(cells)
    given = {plain_name(name) for name in options.chosen_columns if column_number(name) is None}
    if given.intersection(names):
        return len(given.intersection(names)) * 2 + len(known)
    text_number = column_number(options.text_column)
    if text_number is not None:
        is_named = _TEXT_OR_PAIR_NAMES.intersection(names[text_number - 1 : text_number])
        if not is_named and "label" not in known:
            return 0
    if len(known) != 1:
        return len(known)
    # One known word proves little: "question" and "comment" are labels too.
    column = names.index(min(known))
    if any(plain_name(row[column]) in known for _, row in below if column < len(row)):
        return int(list(cells) in [list(row) for _, row in below])
    filled = [str(cell).strip() for cell in cells if not is_blank(cell)]
    return int(known <= {"text", "label"} or all(map(_NAME_LIKE.fullmatch, filled)))


def _refuse_late_header(rows: Sequence[Row]) -> None:
    for line, cells in rows[1:_MAX_TITLE_ROWS]:
        if known_names(cells) >= {"text", "label"}:
            raise InputError(
                f"Line {line} looks like the header, but what is above it may be data. "
                "Remove the rows above it, or put an empty row in between."
            )


def _refuse_totals(line: int, cells: Sequence[object]) -> None:
    """A sum below the labels would pass for a label, and distort a regression's scores."""
    first = next((cell for cell in cells if not is_blank(cell)), "")
    if plain_name(first).rstrip(":") in _TOTAL_NAMES:
        raise InputError(
            f"Line {line}, the last, looks like a row of totals. "
            "Remove it, or move it up if it is an example."
        )


def _columns_without_header(
    first: Sequence[object], names: Sequence[str], options: ReadOptions
) -> Columns:
    for column in options.chosen_columns:
        if column_number(column) is None:
            raise InputError(
                f"There is no header with a column {column!r}. Check the name, or give "
                "--text-column, --pair-column and --label-column as numbers."
            )
    if options.text_column is not None:
        return choose_columns(names, options, labelled=False)
    is_sentence = not _NAME_LIKE.fullmatch(str(first[0]).strip())
    if len(names) == 1 and is_sentence and not options.chosen_columns:
        return Columns(0, None, None)
    raise InputError(
        "It is unclear whether this is a header, and which column holds the text. Give "
        "--text-column the column's name, or its number if there is no header, or use "
        "--input-format text if each line is one text."
    )


def _distinct(names: Sequence[str]) -> list[str]:
    """Keys under which no cell hides another: an unnamed or repeated column gains its number."""
    keys: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        key = name or str(number)
        while key in keys:
            key = f"{key} ({number})"
        keys[key] = None
    return list(keys)
