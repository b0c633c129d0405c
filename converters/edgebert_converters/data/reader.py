"""Opens a data file, tells its format and hands it to that format's reader."""

import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

from edgebert_runtime.errors import InputError

from .conll import conll_examples, looks_like_conll
from .delimited import delimited_rows, header_separator
from .example import FORMATS, Example, ReadOptions
from .json_records import json_examples
from .json_values import json_values
from .source import HEAD_BYTES, Source
from .tables import table_examples
from .workbook import workbook_rows

_NO_OPTIONS = ReadOptions()
_EXTENSIONS = {
    ".csv": "csv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".conll": "conll",
    ".iob": "conll", ".iob2": "conll", ".bio": "conll",
}  # fmt: skip
_ZIP = b"PK\x03\x04"
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an xls or password-protected workbook. Save it as plain xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"PAR1\x15": "a Parquet file. Save it as CSV or JSON Lines",
    b"%PDF-": "a PDF. Save its text as plain text",
    b"version https://git-lfs": "a Git LFS pointer, not the data. Run git lfs pull",
}
_JSON_START = re.compile(
    r'\s*(?:\[\s*)?\{\s*"(?:[^"\\]|\\.)*"\s*:|\s*\[\s*"(?:[^"\\]|\\.)*"\s*[,\]]'
)
_ONE_PASS_FORMATS = ("text", "jsonl")
_PIPE_MEMORY = 1 << 23


def read_examples(
    path: str | os.PathLike[str],
    options: ReadOptions = _NO_OPTIONS,
    *,
    labelled: bool = False,
    allow_empty_labels: bool = False,
) -> Iterator[Example]:
    """The examples of a file, or of standard input for "-", one at a time.

    `labelled` demands a label or tags for each; `allow_empty_labels` lets an empty cell through.
    Faults raise InputError when iteration reaches them.
    """
    with naming_file(path), ExitStack() as stack:
        stream = _standard_input() if path == "-" else stack.enter_context(open(path, "rb"))
        if not stream.seekable() and options.input_format not in _ONE_PASS_FORMATS:
            # Telling the format, the encoding and the quoting takes more than one pass.
            copy = stack.enter_context(tempfile.SpooledTemporaryFile(_PIPE_MEMORY))
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            stream = copy
        example = None
        for example in _examples(stream, Path(path).suffix.lower(), options, labelled):
            unlabelled = example.label is None and example.tags is None
            if labelled and example.answers is not None:
                raise InputError(
                    "These are questions in SQuAD's layout, which only suit a model that answers "
                    "questions. Use a file with a text and a label in each row."
                )
            if labelled and unlabelled and not allow_empty_labels:
                raise InputError(
                    f"Line {example.line} has no label. Fill it in, remove the row, "
                    "or choose another column with --label-column."
                )
            yield example
        if labelled and example is None:
            raise InputError("There are no examples in it. Check that it is the right file.")


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> str:
    """All of a text file as one text, whose lines end in LF."""
    with naming_file(path):
        stream = io.BytesIO(_standard_input().read() if path == "-" else Path(path).read_bytes())
        head = _head(stream)
        _refuse_unreadable(head)
        return "".join(Source(stream, head, encoding).pieces())


@contextmanager
def naming_file(path: str | os.PathLike[str]) -> Iterator[None]:
    """Lets each fault say which file it is in."""
    name = "Standard input" if path == "-" else repr(os.fspath(path))
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except OSError as error:
        reason = error.strerror or type(error).__name__
        raise InputError(f"{name} cannot be read: {reason}. Check the path.") from None


def _standard_input() -> IO[bytes]:
    if sys.stdin is None:
        raise InputError("It is closed. Give the path of a file.")
    return sys.stdin.buffer


def _head(stream: IO[bytes]) -> bytes:
    """The first bytes, left in the stream."""
    if not stream.seekable():
        return stream.peek(HEAD_BYTES) if isinstance(stream, io.BufferedReader) else b""
    head = stream.read(HEAD_BYTES)
    stream.seek(-len(head), os.SEEK_CUR)
    return head


def _refuse_unreadable(head: bytes) -> None:
    for start, advice in _UNREADABLE.items():
        if head.startswith(start):
            raise InputError(f"This is {advice}.")


def _examples(
    stream: IO[bytes], extension: str, options: ReadOptions, labelled: bool
) -> Iterator[Example]:
    given = options.input_format
    if given is not None and given not in FORMATS:
        raise InputError(f"--input-format is {given!r}, but must be one of {', '.join(FORMATS)}.")
    head = _head(stream)
    _refuse_unreadable(head)
    if given == "xlsx" or (given is None and (head.startswith(_ZIP) or extension == ".xlsx")):
        return table_examples(workbook_rows(stream, options), options, labelled, delimited=False)

    source = Source(stream, head, options.encoding)
    input_format = given or _EXTENSIONS.get(extension) or _tell_format(source, extension, options)
    if input_format in ("json", "jsonl"):
        return json_examples(json_values(source), options, labelled)
    if input_format == "conll":
        return conll_examples(source.lines(), options, labelled)
    if input_format in ("csv", "tsv"):
        rows = delimited_rows(source, options, "," if input_format == "csv" else "\t")
        return table_examples(rows, options, labelled, delimited=True)
    if (labelled and head.strip()) or options.chosen_columns:
        raise InputError(
            "Plain text has no labels or columns. Use a table whose header names a 'text' and "
            "a 'label' column, or give the right --input-format."
        )
    return (
        Example(text, line=line, columns={"text": text})
        for line, text in source.lines()
        if text.strip()
    )


def _tell_format(source: Source, extension: str, options: ReadOptions) -> str:
    """For standard input and for extensions, such as .txt and .tsv, that many formats use."""
    if _JSON_START.match("".join(islice(source.pieces(HEAD_BYTES), 20))):
        return "json"
    sample = source.sample()
    if looks_like_conll(sample):
        return "conll"
    filled = [line.strip() for line in sample if line.strip()]
    has_tabs = sum("\t" in line for line in filled) > 0.9 * len(filled)
    if extension in (".tsv", ".tab") or has_tabs:
        return "tsv"
    has_lone_header = len(filled) > 1 and filled[0].casefold() == "text"
    if options.chosen_columns or has_lone_header or header_separator(sample, options):
        return "csv"
    return "text"
