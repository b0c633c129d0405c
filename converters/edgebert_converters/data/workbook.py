"""Rows of an xlsx workbook."""

import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import islice
from typing import IO, Any

from edgebert_runtime.errors import InputError

from .cells import BrokenCell
from .columns import listed
from .example import ReadOptions
from .tables import SAMPLE_ROWS, Row, filled_rows, find_header

# How xlsx stores control characters: a carriage return is _x000D_.
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")


def workbook_rows(stream: IO[bytes], options: ReadOptions) -> Iterator[Row]:
    """The rows of the one sheet that holds the data."""
    try:
        with closing(_load(stream, results=False)) as workbook:
            samples = {
                sheet.title: list(islice(filled_rows(_rows(sheet, stream)), SAMPLE_ROWS))
                for sheet in workbook.worksheets
                if sheet.sheet_state == "visible"
            }
            filled = [title for title, rows in samples.items() if rows]
            headed = [title for title in filled if find_header(samples[title], options) is not None]
            titles = headed or filled
            if len(titles) > 1:
                raise InputError(
                    f"Several sheets could hold the data: {listed(titles)}. "
                    "Hide the others, or save the right one as CSV."
                )
            for title in titles:
                yield from _rows(workbook[title], stream)
    except (InputError, ImportError):
        raise
    except Exception as error:  # a damaged file fails anywhere in zipfile, XML or openpyxl
        raise InputError(
            f"This is not an xlsx workbook, or it is damaged ({type(error).__name__}). "
            "Save it again as xlsx or CSV."
        ) from None


def _load(stream: IO[bytes], *, results: bool) -> Any:
    import openpyxl  # slow to import, and most files are not workbooks

    with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
        return openpyxl.load_workbook(stream, read_only=True, data_only=results)


def _cells(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some writers declare too few rows, and the rest would be lost
    return enumerate(sheet.iter_rows(), 1)


def _rows(sheet: Any, stream: IO[bytes]) -> Iterator[Row]:
    # openpyxl gives formulas or their results. Results alone would show a formula that was never
    # calculated as an empty cell, so they are read alongside, from the first formula on.
    results = None
    with ExitStack() as stack:
        for line, cells in _cells(sheet):
            values = [_value(cell) for cell in cells]
            formulas = [index for index, cell in enumerate(cells) if cell.data_type == "f"]
            if formulas:
                if results is None:
                    workbook = stack.enter_context(closing(_load(stream, results=True)))
                    results = _cells(workbook[sheet.title])
                calculated = next(row for number, row in results if number == line)
                for index in formulas:
                    cell = calculated[index]
                    missing = cell.value is None and cell.data_type == "n"
                    values[index] = BrokenCell(values[index]) if missing else _value(cell)
            yield line, values


def _value(cell: Any) -> object:
    if cell.data_type == "e":
        return BrokenCell(cell.value)
    if isinstance(cell.value, str):
        text = _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), cell.value)
        return text.replace("\r\n", "\n")
    return cell.value
