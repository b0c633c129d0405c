"""The text or the label in a cell, to which JSON and spreadsheets give a type."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager

from edgebert_runtime.errors import InputError, any_option

_SURROGATE = re.compile("[\ud800-\udfff]")


class ErrorCell(str):
    """A spreadsheet's error, or a formula that was never calculated."""


@contextmanager
def faults_in(place: str) -> Iterator[None]:
    """Lets each fault say which file or line it is in."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def cell_text(cell: object) -> str:
    """Not trimmed, since entity offsets must hold in the user's own cell."""
    if isinstance(cell, ErrorCell):
        raise InputError(
            "A cell has a spreadsheet error or a formula without a result. "
            "Correct it and save the file from a spreadsheet program."
        )
    if isinstance(cell, str):
        if not cell.isascii() and _SURROGATE.search(cell):
            raise InputError("A text has half of a surrogate pair. Correct or remove it.")
        return cell
    if isinstance(cell, list | dict | bytes):
        raise InputError(
            "There is a list or an object where text should be. Check "
            f"{any_option('text_column', 'pair_column', 'label_column')}."
        )
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def cell_label(cell: object) -> str | tuple[str, ...] | None:
    if isinstance(cell, list):
        return tuple(cell_text(item).strip() for item in cell)
    return cell_text(cell).strip() or None
