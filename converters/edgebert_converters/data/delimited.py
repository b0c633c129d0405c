"""Rows of CSV and TSV files."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.read_options import ReadOptions

from .source import NO_CHARACTER, TextSource
from .tables import NAME_LIKE, Row, find_header, known_names, nonblank_rows, used_width

_SEPARATORS = ("\t", ",", ";", "|")
_ONE_COLUMN = NO_CHARACTER  # as a separator, it splits no line
_MAX_CELL_CHARACTERS = 1 << 24  # bounds the memory that an unclosed quote takes


def delimited_rows(source: TextSource, options: ReadOptions, kind: str) -> Iterator[Row]:
    sample, usual = source.sample(), "," if kind == "csv" else "\t"
    separator, _ = header_separator(sample, options) or (_even_separator(sample, options, usual), 0)
    # Titles follow no rules of quoting, so the table is parsed from its header on.
    rows = _sample_rows(sample, separator)
    titles = rows[: find_header(rows, options) or 0]
    start, first = rows[len(titles)] if rows else (1, [])

    def lines() -> Iterator[str]:
        return islice(source.lines(), start - 1, None)

    if separator in ("\t", _ONE_COLUMN) and not _uses_quoting(lines(), separator, len(first)):
        return chain(titles, enumerate((text.split(separator) for text in lines()), start))
    return chain(titles, ((line, cells) for line, cells, _ in _parse(lines(), separator, start)))


def looks_like_tsv(sample: Sequence[str], encoding: str) -> bool:
    """Excel's "Unicode Text" is one: UTF-16, with quotes around cells that hold a break."""
    rows = [list(map(str, cells)) for _, cells in _sample_rows(sample, "\t")]
    lines = [line for line in sample if line.strip()]
    for each in (lines, ["\t".join(cells) for cells in rows]):  # unquoted, or quoted
        if sum("\t" in line.strip() for line in each) > 0.9 * len(each):
            return True
    if len(rows) < 2 or len(rows[0]) > 1 or not NAME_LIKE.fullmatch(rows[0][0]):
        return False
    # Any one of these signs of a single column may be found in prose too.
    has_quoted_cell = any(row[0] not in lines and re.search('[",;\n]', row[0]) for row in rows)
    return has_quoted_cell + bool(known_names(rows[0])) + encoding.startswith("utf-16") >= 2


def header_separator(
    sample: Sequence[str], options: ReadOptions
) -> tuple[str, Sequence[object]] | None:
    """The separator under which a header of several columns appears, and that header."""
    fits = []
    for separator in _SEPARATORS:
        rows = _sample_rows(sample, separator)
        position = find_header(rows, options)
        if position is None or len(header := rows[position][1]) < 2:
            continue
        widths = [len(cells) for _, cells in rows[position + 1 :]]
        fitting = sum(map(range(used_width(header), len(header) + 1).__contains__, widths))
        # Prose such as "call, text, or write" has one known name too, but no table below it.
        if len(known_names(header)) > 1 or fitting > max(len(widths) / 2, position > 0):
            fits.append((fitting, separator, header))
    return max(fits, key=lambda fit: fit[0])[1:] if fits else None


def _even_separator(sample: Sequence[str], options: ReadOptions, usual: str) -> str:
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
    return best if shares[best] > 0.5 else usual if shares[usual] or not sample else _ONE_COLUMN


def _sample_rows(sample: Sequence[str], separator: str) -> list[Row]:
    """Rows for guessing, so a line with a faulty quote is split plainly instead of refused."""
    rows: list[Row] = []
    done = 0
    while done < len(sample):
        with suppress(InputError):
            for line, cells, written in _parse(sample[done:], separator, done + 1):
                rows.append((line, cells))
                done = line + written.count("\n")
        rows += [(done + 1, text.split(separator)) for text in sample[done : done + 1]]
        done += 1
    return list(nonblank_rows(rows))


def _uses_quoting(lines: Iterable[str], separator: str, width: int) -> bool:
    """Whether a spreadsheet wrote these quotes, or they are part of the text, as in GLUE.

    The whole file decides, as one cell such as `"Yes"` reads well either way.
    """
    every_row_quoted, literal_quotes, quoted_cell = True, False, _quoted_cell(separator)
    with suppress(InputError):
        for _, cells, written in _parse(lines, separator, 1):
            if not any(map(str.strip, cells)):
                continue
            quoted = [cell[1:-1] for _, cell in quoted_cell.findall(written)]
            every_row_quoted &= bool(quoted)
            if any("\n" in cell or "\t" in cell for cell in quoted):
                # Either a cell with a break in it, or two stray quotes that swallowed whole rows.
                widths = {part.count(separator) + 1 for part in written.split("\n")}
                if width == 1 or widths != {width}:
                    return True
                literal_quotes = True
            # A spreadsheet quotes every cell that holds a quote, and no cell without a reason.
            literal_quotes |= not all(re.search('[",;]', cell) for cell in quoted)
            literal_quotes |= '"' in written and '"' in quoted_cell.sub("", written)
        return every_row_quoted or not literal_quotes
    return False


def _quoted_cell(separator: str) -> re.Pattern[str]:
    return re.compile(f'(^|[{separator}]) *+("(?>[^"]++|"")*+"?) *+(?=[{separator}]|$)')


def _parse(lines: Iterable[str], separator: str, line: int) -> Iterator[tuple[int, list[str], str]]:
    """Each row's first line, its cells, and its text as it was written."""
    written: list[str] = []
    quoted_cell = _quoted_cell(separator)

    def unpadded() -> Iterator[str]:
        for text in lines:  # people type spaces around quoted cells, which csv would keep
            is_padded = not written and (' "' in text or '" ' in text)
            written.append(quoted_cell.sub(r"\1\2", text) if is_padded else text)
            yield written[-1] + "\n"

    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
    try:
        for cells in csv.reader(unpadded(), delimiter=separator, strict=True):
            yield line, cells, "\n".join(written)
            line += len(written)
            written.clear()
    except csv.Error as error:
        fault = "goes on after its closing quote" if "after" in str(error) else "is never closed"
        fault = f"passes {_MAX_CELL_CHARACTERS:,} characters" if "limit" in str(error) else fault
        raise InputError(
            f"Line {line} has a cell that {fault}. Put the whole cell in quotes and double "
            f"the quotes inside it, or use {option('input_format', 'text')} if each line is a text."
        ) from None
