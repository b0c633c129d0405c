"""Rows of an xlsx workbook."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import openpyxl

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.read_options import ReadOptions

from .cells import ErrorCell, is_blank
from .columns import listed, normalize
from .source import SAMPLE_LINES
from .tables import Row, find_header, known_names

_MAX_ROWS = 1 << 20  # Excel's own
_MAX_CELL_BYTES = 1 << 22
_MAX_RATIO = 100  # of unpacked to packed bytes
_MAX_SPARSITY = 1000  # of all cells to filled ones
_OTHER_ARCHIVES = {
    "word/document.xml": "a Word document (docx). Save it as plain text",
    "ppt/presentation.xml": "a PowerPoint file (pptx). Save its text as plain text",
    "content.xml": "an OpenDocument file (ods, odt). Save it as xlsx, CSV or plain text",
    "xl/workbook.bin": "a binary workbook (xlsb). Save it as xlsx or CSV",
}
# How xlsx stores control characters: a carriage return is _x000D_.
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")


def workbook_rows(stream: Any, options: ReadOptions) -> Iterator[Row]:
    """The rows of the sheet that holds the data, less the blank ones."""
    try:
        _check_archive(stream)
        book = _load(stream, data_only=False)
        yield from _rows(book[_choose_sheet(book.worksheets, stream, options)], stream)
    except InputError:
        raise
    except Exception as error:  # a damaged file fails anywhere in zipfile, XML or openpyxl
        raise InputError(
            f"This is not an xlsx workbook, or it is damaged ({type(error).__name__}). "
            "Save it again as xlsx or CSV."
        ) from None


def _load(stream: Any, data_only: bool) -> Any:
    with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
        return openpyxl.load_workbook(stream, read_only=True, keep_links=False, data_only=data_only)


def _check_archive(stream: Any) -> None:
    with zipfile.ZipFile(stream) as archive:
        names, parts = archive.namelist(), archive.infolist()
        kinds = [kind for name, kind in _OTHER_ARCHIVES.items() if name in names]
        if kinds or "[Content_Types].xml" not in names:
            raise InputError(f"This is {kinds[0] if kinds else 'a zip archive. Unpack it first'}.")
        size = sum(part.file_size for part in parts)
        if size > _MAX_RATIO * max(sum(part.compress_size for part in parts), 10**6):
            raise InputError(f"It unpacks to {size // 10**6} MB, past the limit. Save it as CSV.")
        for name in (name for name in names if name.endswith(".xml")):
            with archive.open(name) as part:
                while len(block := part.read(_MAX_CELL_BYTES)) == _MAX_CELL_BYTES:
                    if b"<" not in block:
                        raise InputError("A cell is past the limit of 4 MiB. Save it as JSON.")


def _choose_sheet(sheets: list[Any], stream: Any, options: ReadOptions) -> str:
    titles, flag = [str(sheet.title) for sheet in sheets], option("sheet")
    if options.sheet is not None:
        for title in titles:
            if title.strip().casefold() == options.sheet.strip().casefold():
                return title
        raise InputError(f"There is no sheet {options.sheet!r}. Give {flag} {listed(titles)}.")
    visible = (sheet for sheet in sheets if sheet.sheet_state == "visible")
    starts = {sheet.title: list(islice(_rows(sheet, stream), SAMPLE_LINES)) for sheet in visible}
    samples = {title: rows for title, rows in starts.items() if rows}
    if len(samples) < 2:
        return str(next(iter(samples), titles[0]))
    headed = [title for title, rows in samples.items() if find_header(rows, options) is not None]
    if len(headed) == 1:
        rows, others = samples[headed[0]], [r for t, r in samples.items() if t != headed[0]]
        header = rows[find_header(rows, options) or 0][1]
        # A legend has names such as "Description" too, so those count only beside mere notes.
        is_sure = {"text", *map(normalize, options.columns.values())} & {*map(normalize, header)}
        has_table = any(sum(len(cells) > 1 for _, cells in other) > 1 for other in others)
        is_longest = all(len(other) < len(rows) for other in others)
        if is_sure or (is_longest and (len(known_names(header)) > 1 or not has_table)):
            options.note(f"Reading the sheet {headed[0]!r}.", flag)
            return str(headed[0])
    raise InputError(f"Several sheets could hold the data: {listed([*samples])}. Give {flag}.")


def _rows(sheet: Any, stream: Any) -> Iterator[Row]:
    results = None  # openpyxl gives either formulas or their results, so those take a second pass
    width = area = filled = 0
    for line, row in _numbered(sheet):
        if line > _MAX_ROWS:
            raise InputError(f"It has a row past the limit of {_MAX_ROWS:,}. Save it as CSV.")
        if not (cells := [cell for cell in row if cell.value is not None]):
            continue
        if any(cell.data_type == "f" for cell in cells):
            results = results or _numbered(_load(stream, data_only=True)[sheet.title])
            row = next(calculated for number, calculated in results if number == line)
        values = {cell.column: _value(row[cell.column - 1], cell) for cell in cells}
        last = max((column for column in values if not is_blank(values[column])), default=0)
        width = max(width, last)
        area, filled = area + width * bool(last), filled + len(values)
        if area > _MAX_SPARSITY * max(filled, 1000):
            raise InputError(f"The sheet is nearly empty up to column {width}. Clear that one.")
        if last:
            yield line, list(map(values.get, range(1, last + 1)))


def _numbered(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs declare too small a size
    return enumerate(sheet.iter_rows(), 1)


def _value(result: Any, written: Any) -> object:
    if result.data_type == "e" or (result.value is None and result.data_type == "n"):
        return ErrorCell(result.value or written.value)
    if isinstance(result.value, str):
        text = _ESCAPED_CONTROL.sub(lambda found: chr(int(found[1], 16)), result.value)
        return text.replace("\r\n", "\n")
    return result.value
