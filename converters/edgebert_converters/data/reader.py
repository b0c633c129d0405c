"""Opens a data file or a folder, and hands it to its format's reader of records."""

import codecs
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.read_options import ReadOptions
from edgebert_runtime.text.windows import MAX_CHARACTERS

from .cells import faults_in
from .columns import listed
from .conll import conll_records
from .delimited import delimited_rows
from .detection import EXTENSIONS, binary_format, refuse_binary, text_format
from .example import DocumentFile, Example, Record
from .fasttext import fasttext_records
from .folders import folder_files
from .json_files import json_records, value_records
from .parquet import parquet_rows
from .records import examples_of
from .source import TextSource
from .tables import table_records

PathName = str | os.PathLike[str]


class Files(tuple[PathName, ...]):
    """Several paths, to be read one after the other, each with its own format and columns."""

    def __str__(self) -> str:
        return ", ".join(os.fspath(path) for path in self)


def paths_in(source: PathName | Files) -> Files:
    return source if isinstance(source, Files) else Files([source])


def read_examples(
    source: PathName | Files,
    options: ReadOptions | None = None,
    *,
    labelled: bool = False,
    allow_empty_labels: bool = False,
) -> Iterator[Example]:
    """The examples of a file, a folder, or standard input for "-", one at a time.

    `labelled` demands a label or tags for each; `allow_empty_labels` lets an empty cell through.
    Faults raise InputError when iteration reaches them.
    """
    options = options or ReadOptions()
    for path in paths_in(source):
        example = None
        with errors_naming(path):
            for example in examples_of(_records(path, options, labelled), options, labelled):
                if labelled and example.label is example.tags is None and not allow_empty_labels:
                    raise InputError(
                        f"Line {example.line} has no label. Fill it in, remove the row, or give "
                        f"{option('label_column')} one of {listed([*example.columns])}."
                    )
                yield example
            if labelled and example is None:
                raise InputError("There are no examples in it. Check that it is the right file.")


def read_records(source: PathName | Files, options: ReadOptions | None = None) -> Iterator[Record]:
    """The same files' records, before any cell is chosen as the text or the label."""
    for path in paths_in(source):
        with errors_naming(path):
            yield from _records(path, options or ReadOptions(), labelled=False)


def read_text(path: PathName, encoding: str | None = None) -> str:
    """All of a text file as one text, whose lines end in LF."""
    with errors_naming(path), _open(path) as (stream, start):
        refuse_binary(start)
        return "".join(TextSource(stream, ReadOptions(encoding=encoding)).pieces())


@contextmanager
def errors_naming(path: PathName) -> Iterator[None]:
    name = "Standard input" if path == "-" else repr(os.fspath(path))
    try:
        with faults_in(name):
            yield
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}. Check the path.") from None


@contextmanager
def _open(path: PathName, one_pass: bool = False) -> Iterator[tuple[Any, bytes]]:
    """A stream and its first bytes. Detecting anything takes a pass, so a pipe is first copied."""
    if path == "-" and sys.stdin is None:
        raise InputError("It is closed. Give the path of a file.")
    with ExitStack() as stack:
        stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        if one_pass and not stream.seekable():
            yield stream, stream.peek(32)
            return
        if not stream.seekable() or stream.tell():
            given, stream = stream, stack.enter_context(tempfile.SpooledTemporaryFile(1 << 23))
            shutil.copyfileobj(given, stream)
            stream.seek(0)
        yield stream, stream.read(32)


def _records(path: PathName, options: ReadOptions, labelled: bool) -> Iterator[Record]:
    is_folder = path != "-" and os.path.isdir(path)
    if not is_folder and options.input_format != "document":
        with _open(path, one_pass=options.input_format in ("text", "jsonl")) as (stream, start):
            yield from _file_records(stream, start, Path(path).suffix.lower(), options, labelled)
    elif options.columns or options.sheet or options.records:
        raise InputError("A document or folder has no columns, sheets or records to choose from.")
    elif not is_folder:
        yield _document(path, "" if path == "-" else Path(path).name, 1, options)
    elif labelled or options.input_format != "document":
        yield from _labelled_folder(Path(path), options)
    elif names := sorted(file.relative_to(path).as_posix() for file in folder_files(Path(path))):
        for number, name in enumerate(names, 1):
            with errors_naming(name):
                yield _document(Path(path, name), name, number, options)
    else:
        raise InputError("There are no files in it. Check that it is the right folder.")


def _file_records(
    stream: Any, start: bytes, suffix: str, options: ReadOptions, labelled: bool
) -> Iterator[Record]:
    kind = binary_format(start, options)
    if kind is None:
        source = TextSource(stream, options)
        kind = options.input_format or text_format(source, suffix, options)
    if options.sheet is not None and kind != "xlsx":
        raise InputError(f"{option('sheet')} goes with xlsx, and this is {kind}. Leave it out.")
    if options.records is not None and kind not in ("json", "jsonl"):
        raise InputError(f"{option('records')} goes with JSON, and this is {kind}. Leave it out.")
    match kind:
        case "parquet":
            return value_records(enumerate(parquet_rows(stream, options), 1), options, kind)
        case "xlsx":
            from .workbook import workbook_rows  # openpyxl is slow to import

            return table_records(workbook_rows(stream, options), options, kind)
        case "csv" | "tsv":
            return table_records(delimited_rows(source, options, kind), options, kind)
        case "conll":
            return conll_records(source.lines(), options, labelled)
        case "fasttext":
            return fasttext_records(source.lines())
        case "json" | "jsonl":
            records = json_records(source.pieces(), options)
        case "text" if (labelled and start.strip()) or options.columns:
            raise InputError(
                "Plain text has no labels or columns. Use a table whose header names a 'text' and "
                f"a 'label' column, or give the right {option('input_format')}."
            )
        case _:
            lines = enumerate(source.lines(), 1)
            records = (Record(line, {"text": text}, kind) for line, text in lines if text.strip())
    return (each._replace(ends_batch=True) if source.must_wait() else each for each in records)


def _document(path: PathName, name: str, number: int, options: ReadOptions) -> Record:
    """A file as one text, with its own line ends."""
    with _open(path) as (stream, start):
        refuse_binary(start)
        if stream.seek(0, os.SEEK_END) > MAX_CHARACTERS:
            raise InputError(f"A document may hold {MAX_CHARACTERS:,} bytes. Split it first.")
        source = TextSource(stream, options)
        text = "".join(source.pieces(newline=""))
    codec = codecs.lookup(source.encoding).name.removesuffix("-sig")
    if codec in ("utf-16", "utf-32"):  # these would write this machine's byte order
        codec += "-be" if start.startswith("\ufeff".encode(f"{codec}-be")) else "-le"
    mark = "\ufeff".encode(codec, "ignore")
    file = DocumentFile(name, codec, mark if start.startswith(mark) else b"")
    cells = {"file": name, "text": text} if name else {"text": text}
    return Record(number, cells, "document", file)


def _labelled_folder(folder: Path, options: ReadOptions) -> Iterator[Record]:
    """A subfolder for each label, and in it a file for each text."""
    files, loose, is_other = [], [], False
    for file in folder_files(folder):
        if file.parent == folder:
            loose.append(file.name)
        elif is_other := file.parent.parent != folder or file.suffix.lower() in EXTENSIONS:
            break
        else:
            files.append(file)
    if is_other or not files:
        raise InputError(
            "Give a file, or a folder that has a subfolder of text files for each label. "
            f"{option('input_format', 'document')} reads each file of any folder as one text."
        )
    if loose:
        options.note(f"These files are in no label's subfolder, and are left out: {listed(loose)}.")
    for number, file in enumerate(files, 1):
        name = file.relative_to(folder).as_posix()
        with errors_naming(name), _open(file) as (stream, start):
            refuse_binary(start)
            text = "".join(TextSource(stream, options).pieces()).rstrip("\n")
        yield Record(number, {"file": name, "text": text, "label": file.parent.name}, "folder")
