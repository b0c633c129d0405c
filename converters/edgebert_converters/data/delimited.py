"""Rows of CSV and TSV files. The csv module will not do: it hides which cells were quoted."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from edgebert_runtime.errors import InputError

from .example import ReadOptions
from .source import Source
from .tables import Row, filled_rows, find_header, known_names, used_width

Lines = Iterable[tuple[int, str]]

_SEPARATORS = ("\t", ",", ";", "|")
_ONE_COLUMN = "\n"  # as a separator, it splits no line
_MAX_CELL_LINES = 100_000  # bounds the memory that an unclosed quote takes
_OPENING_QUOTE = re.compile(' *"')
_INSIDE_QUOTES = re.compile('(?:[^"]++|"")*+')
_AFTER_QUOTE = re.compile('" *')


class _Quoted(str):
    """A cell that stood in quotes."""


def delimited_rows(source: Source, options: ReadOptions, usual_separator: str) -> Iterator[Row]:
    sample = source.sample()
    separator = header_separator(sample, options) or _likely_separator(
        sample, options, usual_separator
    )
    # Titles follow no rules of quoting, so the table is read from its header on.
    rows = _sample_rows(sample, separator)
    start, first = rows[find_header(rows, options) or 0] if rows else (1, [])

    def lines() -> Lines:
        return islice(source.lines(), start - 1, None)

    if separator in ("\t", _ONE_COLUMN) and not _uses_quoting(lines(), separator, len(first)):
        return ((line, text.split(separator)) for line, text in lines())
    return ((line, list(map(str, cells))) for line, cells in _quoted_rows(lines(), separator))


def header_separator(sample: Sequence[str], options: ReadOptions) -> str | None:
    """The separator under which a header of several columns appears, if there is one."""
    fits = {}
    for separator in _SEPARATORS:
        rows = _sample_rows(sample, separator)
        position = find_header(rows, options)
        if position is None or len(header := rows[position][1]) < 2:
            continue
        widths = [len(cells) for _, cells in rows[position + 1 :]]
        fitting = sum(used_width(header) <= width <= len(header) for width in widths)
        # Prose such as "call, text, or write" has one known name too, but no table below it.
        if len(known_names(header)) > 1 or fitting > max(len(widths) / 2, position > 0):
            fits[separator] = fitting
    return max(fits, key=fits.__getitem__, default=None)


def _likely_separator(sample: Sequence[str], options: ReadOptions, usual: str) -> str:
    """For a table with one column or no known header: the separator that cuts rows most evenly."""
    shares = {}
    for separator in dict.fromkeys(["\t", ";", usual, *_SEPARATORS]):  # commas are common in prose
        widths = [len(cells) for _, cells in _sample_rows(sample, separator)]
        counts = Counter(width for width in widths if width > 1)
        shares[separator] = max(counts.values(), default=0) / max(len(widths), 1)
    best = max(shares, key=shares.__getitem__)
    whole_lines = _sample_rows(sample, _ONE_COLUMN)
    if find_header(whole_lines, options) == 0:
        # If every row below splits evenly, that line may be a title; the width check will tell.
        below = len(whole_lines) - 1
        return best if below > 1 and round(shares[best] * (below + 1)) >= below else _ONE_COLUMN
    if shares[best] > 0.5:
        return best
    return usual if shares[usual] else _ONE_COLUMN


def _sample_rows(sample: Sequence[str], separator: str) -> list[Row]:
    """Rows for guessing, so a line with a faulty quote is split plainly instead of refused."""
    rows: list[Row] = []
    done = 0
    while done < len(sample):
        lines = enumerate(sample[done:], done + 1)
        with suppress(InputError):
            for line, cells in _quoted_rows(lines, separator):
                rows.append((line, cells))
                done = line + sum(cell.count("\n") for cell in cells)
        if done < len(sample):
            rows.append((done + 1, sample[done].split(separator)))
            done += 1
    return list(filled_rows(rows))


def _uses_quoting(lines: Lines, separator: str, width: int) -> bool:
    """Whether a spreadsheet wrote these quotes, or they are part of the text, as in GLUE.

    The whole file decides, as one cell such as `"Yes"` reads well either way.
    """
    every_row_quoted, literal_quotes = True, False
    try:
        for _, cells in _quoted_rows(lines, separator):
            if not any(map(str.strip, cells)):
                continue
            quoted = [cell for cell in cells if isinstance(cell, _Quoted)]
            every_row_quoted = every_row_quoted and bool(quoted)
            if any("\n" in cell or "\t" in cell for cell in quoted):
                # Either a cell with a break in it, or two stray quotes that swallowed whole rows.
                parts = separator.join(cells).split("\n")
                if width == 1 or any(part.count(separator) + 1 != width for part in parts):
                    return True
                literal_quotes = True
            # A spreadsheet quotes every cell that holds a quote, and no cell without a reason.
            literal_quotes = literal_quotes or any(
                not re.search('[",;]', cell) if isinstance(cell, _Quoted) else '"' in cell
                for cell in cells
            )
    except InputError:
        return False
    return every_row_quoted or not literal_quotes


def _quoted_rows(lines: Lines, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = iter(lines)
    for line, text in lines:
        if '"' not in text:
            yield line, text.split(separator)
            continue
        cells: list[str] = []
        position = 0
        while position <= len(text):
            if opening := _OPENING_QUOTE.match(text, position):
                cell, text, end = _quoted_cell(text, opening.end(), lines, line)
                if text[end : end + 1] not in ("", separator):
                    raise _quote_error(line, "goes on after its closing quote")
            else:
                end = text.find(separator, position)
                end = len(text) if end < 0 else end
                cell = text[position:end]
            cells.append(cell)
            position = end + 1
        yield line, cells


def _quoted_cell(
    text: str, position: int, lines: Iterator[tuple[int, str]], line: int
) -> tuple[str, str, int]:
    """The cell that opens at `position`, the line on which it closes, and where in that line."""
    parts = []
    while True:
        inside = _INSIDE_QUOTES.match(text, position)
        assert inside  # the pattern matches nothing, too
        parts.append(inside[0].replace('""', '"'))
        if closing := _AFTER_QUOTE.match(text, inside.end()):
            return _Quoted("\n".join(parts)), text, closing.end()
        following = next(lines, None)
        if following is None or len(parts) > _MAX_CELL_LINES:
            raise _quote_error(line, "is never closed")
        text, position = following[1], 0


def _quote_error(line: int, fault: str) -> InputError:
    return InputError(
        f"Line {line} has a quoted cell that {fault}. Put the whole cell in quotes and double "
        "the quotes inside it, or use --input-format text if each line is one text."
    )
