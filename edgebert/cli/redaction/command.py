"""Which of its inputs `run --redact` reads as documents, and where each result goes."""

import argparse
import json
import os
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, starmap
from pathlib import Path

from edgebert._data import data_files
from edgebert.cli import arguments, task_flags, terminal
from edgebert.cli.bars import count_rows
from edgebert.cli.redaction.cells import CellRedactor
from edgebert.cli.redaction.fields import is_heading
from edgebert.cli.redaction.finder import Finder
from edgebert.cli.redaction.folders import check_folder, write_folder
from edgebert.cli.redaction.paths import PathRedactor
from edgebert.cli.result_file import check_result_path, is_result_path, write_rows, writing_like
from edgebert_converters.data import ReadOptions, Record, read_records
from edgebert_converters.data.detection import EXTENSIONS
from edgebert_converters.data.reader import paths_in
from edgebert_converters.data.tables import TABLE_FORMATS
from edgebert_runtime.atomic import check_not_input, check_output
from edgebert_runtime.errors import InputError
from edgebert_runtime.progress import counted
from edgebert_runtime.tasks.tagging.redaction import entity_types, redacted
from edgebert_runtime.tasks.tagging.tagger import Tagger

_TYPES = re.compile(r"[\w.-]*(?:,\s*[\w.-]+)*")
_LINE_END = re.compile(r"\r\n?|\n")

# Each record as it may be shown, and how much it hides.
Redacted = Iterable[tuple[Record, int]]


def separate_text_from_types(options: argparse.Namespace) -> None:
    """In `--redact "Ada moved."`, argparse takes the text for the flag's list of types."""
    given = options.redact
    if isinstance(given, str) and options.data is None and not _TYPES.fullmatch(given):
        options.texts, options.redact = [given, *options.texts], True
    elif given == "":
        raise InputError("--redact has an empty list of types. Name some, or give none for all.")


def execute(options: argparse.Namespace) -> None:
    sources = [] if options.texts else list(map(str, paths_in(options.data or "-")))
    readings = {source: _reading(source, options) for source in sources}
    are_documents = [reading.input_format == "document" for reading in readings.values()]
    copies = (
        bool(options.output)
        and any(are_documents)
        and not _lists_documents(sources, options.output)
    )
    if options.pair is not None or (options.keep and all(are_documents)):
        flag = "--keep" if options.pair is None else "--pair"
        raise InputError(f"{flag} has no use in redacting a text or a document. Leave it out.")
    _check_output(options, sources, copies)
    with task_flags.open_runner(options) as tag:
        keywords = task_flags.keywords(options, tag)
        assert isinstance(tag, Tagger)
        asked = None if options.redact is True else _listed([options.redact])
        find = Finder(tag, entity_types(asked, tag.labels), keywords)
        if copies:
            _write_copies(find, sources[0], readings[sources[0]], options)
            return
        cells = CellRedactor(find, _listed(options.keep or []))
        given = (Record(0, {"text": text}, "argument") for text in options.texts)
        found: Redacted = chain(
            cells(given), *(_records(find, cells, *both) for both in readings.items())
        )
        if options.output:
            total = sum(starmap(_count, readings.items()))
            found = counted(found, f"Redacting {total:,} rows", total)
            rows = ((record.cells, {"hidden": count}) for record, count in found)
            original = sources[0] if len(sources) == 1 else None
            written = write_rows(options.output, rows, original)
            terminal.tell(f"Wrote {written} rows to {options.output}")
        else:
            _print(found, options.json)
    if len(cells.counts) > 1 or options.keep:
        counts = ", ".join(f"{column} {count}" for column, count in cells.counts.items())
        terminal.tell(f"Hidden in each column: {counts}")


def _count(source: str, reading: ReadOptions) -> int:
    if reading.input_format == "document":
        return sum(map(os.path.isfile, data_files(source)))
    return count_rows(source, reading, partial(read_records, source))


def _listed(values: Iterable[str]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",")]


def _lists_documents(sources: list[str], output: str) -> bool:
    """Whether the documents go to a table, a row for each. A .csv may be another's copy too."""
    return is_result_path(output) and [Path(one).suffix for one in sources] != [Path(output).suffix]


def _reading(source: str, options: argparse.Namespace) -> ReadOptions:
    """A file is one document, unless its name, a flag or the output shows that it has rows."""
    reading = arguments.read_options(options)
    if reading.columns or reading.sheet or reading.records:
        return reading
    kind = reading.input_format or EXTENSIONS.get(Path(source).suffix.lower())
    wants_rows = options.json or options.keep or is_result_path(options.output or "")
    if reading.input_format is None and (os.path.isdir(source) or not (kind or wants_rows)):
        return replace(reading, input_format="document")
    if kind in TABLE_FORMATS and os.path.isfile(source):
        return replace(reading, text_column=_heading(source, reading))
    return reading


def _heading(source: str, reading: ReadOptions) -> str | None:
    """A column's name, if the first row is a header such as "name,email" with no text's column."""
    first = next(read_records(source, replace(reading.quietly(), text_column=1)), None)
    if first is None or next(iter(first.cells)) != "1":
        return None
    row = [str(cell) for cell in first.cells.values() if cell]
    headings = [cell for cell in row if is_heading(cell)]
    is_header = 2 * len(headings) > len(row) or len(headings) > 2
    return headings[0] if is_header and not re.search(r"@|\d\d", "".join(row)) else None


def _check_output(options: argparse.Namespace, sources: list[str], copies: bool) -> None:
    """Before the model is loaded, and any long work is done."""
    if not copies:
        if options.output:
            inputs = (file for source in sources for file in data_files(source))
            check_result_path(options.output, *inputs, options.model)
    elif len(sources) > 1:
        raise InputError("Give one --data, which may be a folder, or write a .csv or .jsonl.")
    elif os.path.isdir(sources[0]):
        check_folder(Path(options.output), Path(sources[0]))
    elif not _names_a_folder(options):
        check_output(Path(options.output), sources[0], options.model)
    elif sources[0] == "-":
        raise InputError("Standard input has no name to keep. Give --output the name of a file.")
    else:
        check_not_input(Path(options.output, Path(sources[0]).name), sources[0])


def _names_a_folder(options: argparse.Namespace) -> bool:
    output = Path(options.output)
    is_new_folder = options.input_format == "document" and not (output.suffix or output.exists())
    return output.is_dir() or options.output.endswith(("/", os.sep)) or is_new_folder


def _documents(
    find: Finder, paths: PathRedactor, source: str, reading: ReadOptions
) -> Iterator[tuple[Record, str, int]]:
    for record in read_records(source, reading):
        (findings,) = find([text := record.cells["text"]])
        paths.learn(findings)
        marks = findings.hidden(find.names_in([findings]))
        yield record, redacted(text, marks), len(marks)


def _write_copies(
    find: Finder, source: str, reading: ReadOptions, options: argparse.Namespace
) -> None:
    """Each keeps its encoding, its line ends and its permissions."""
    output, paths = Path(options.output), PathRedactor(find, map(str, data_files(source)))
    documents = (
        (record.file.name, record.file.encoded(text))
        for record, text, _ in _documents(find, paths, source, reading)
        if record.file
    )
    if os.path.isdir(source):
        total = _count(source, reading)
        tracked = counted(documents, f"Redacting {total:,} files", total)
        count = write_folder(output, Path(source), tracked, paths)
        terminal.tell(f"Wrote {count} file(s) to {output}")
        return
    ((name, content),) = documents
    if _names_a_folder(options):
        check_not_input(output := output / paths(name), source, options.model)
    with writing_like(output, source) as draft:
        draft.write_bytes(content)
    terminal.tell(f"Wrote {output}")


def _records(find: Finder, cells: CellRedactor, source: str, reading: ReadOptions) -> Redacted:
    if reading.input_format == "document":
        paths = PathRedactor(find, map(str, data_files(source)))
        for record, text, count in _documents(find, paths, source, reading):
            file = {"file": paths(record.cells["file"])} if "file" in record.cells else {}
            yield record._replace(cells={**file, "text": text}), count
        return
    for kind, records in groupby(read_records(source, reading), lambda record: record.format):
        is_document = kind == "text" and reading.input_format is None
        yield from (partial(_lines, find) if is_document else cells)(records)


def _lines(find: Finder, records: Iterable[Record]) -> Redacted:
    """A text file is redacted as one document, and then gives a row for each line."""
    lines, parts, starts = list(records), [], [0]
    for line, following in zip(lines, [*lines[1:], lines[-1]], strict=True):
        parts.append(line.cells["text"] + "\n" * (following.line - line.line))
        starts.append(starts[-1] + len(parts[-1]))
    (findings,) = find([text := "".join(parts)])
    marks = findings.hidden(find.names_in([findings]))
    counts = Counter(bisect_right(starts, mark.start) - 1 for mark in marks)
    shown = redacted(text, marks).split("\n")
    for at, line in enumerate(lines):
        yield line._replace(cells={"text": shown[line.line - lines[0].line]}), counts[at]


def _print(found: Redacted, as_json: bool) -> None:
    """A table's header is printed above its rows, and again wherever its columns change."""
    header: list[str] = []
    for record, count in found:
        if as_json:
            terminal.write(json.dumps({**record.cells, "hidden": count}, default=str) + "\n")
        elif record.format == "document":
            for line in _LINE_END.split(record.cells["text"].rstrip("\r\n")):
                terminal.show(*line.split("\t"))
        else:
            if len(record.cells) > 1 and header != list(record.cells):
                terminal.show(*(header := list(record.cells)))
            terminal.show(*("" if cell is None else cell for cell in record.cells.values()))
        if record.ends_batch:
            terminal.write(flush=True)
