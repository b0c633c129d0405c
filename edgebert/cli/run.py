"""Run a model on texts, or on each row of a file."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from edgebert._data import data_files
from edgebert.cli import arguments, task_flags, terminal
from edgebert.cli.bars import Counted, count_rows
from edgebert.cli.redaction import command as redaction
from edgebert.cli.result_file import check_result_path, write_results
from edgebert.cli.task_results import Results, best_first, results, scored, show_match
from edgebert_converters.data import Example, ReadOptions, read_choices, read_examples, read_text
from edgebert_converters.data.reader import paths_in
from edgebert_converters.tasks import Runner, commands_for
from edgebert_converters.tasks.task import Lines, Result
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.chooser import Chooser
from edgebert_runtime.tasks.embedding.embedder import Embedder
from edgebert_runtime.tasks.fill_mask.masks import find_masks
from edgebert_runtime.tasks.reranker import Reranker

Show = Callable[[Example, Result], Lines]

EXAMPLES = (
    'edgebert run ner.ebert "Ada moved to Paris."',
    "edgebert run sentiment.ebert --data reviews.csv -o scored.csv",
)


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument(
        "texts", nargs="*", metavar="TEXT", help="with none, it reads --data or a pipe"
    )
    parser.add_argument("--pair", metavar="TEXT", help="the second text, for a model of pairs")
    arguments.add_data(parser, "a file of texts, or - for standard input", also=["--input"])
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="a .csv or .jsonl with the input's columns; for redacted documents, a file or folder",
    )
    task_flags.add_for_run(parser)
    arguments.add_engine(parser)
    arguments.add_reading(parser, labels=False)


def execute(options: argparse.Namespace) -> None:
    redaction.separate_text_from_types(options)
    _check_input(options)
    if options.redact:
        redaction.execute(options)
        return
    context, reading = _context(options), arguments.read_options(options)
    source = None if options.texts else options.data or "-"
    if options.output:
        check_result_path(options.output, *data_files(source), options.context_file, options.model)
    with task_flags.open_runner(options) as model:
        read = partial(_examples, options, model)
        count = count_rows(source, reading, read) if source and options.output else 0
        examples = Counted(_with_hints(read(reading), model), count)
        found, show = _results(options, model, examples, context)
        if options.output:
            written = write_results(options.output, found)
            terminal.tell(f"Wrote {written} rows to {options.output}")
        else:
            _print(found, None if options.json else show)


def _results(
    options: argparse.Namespace, model: Runner, examples: Iterable[Example], context: str | None
) -> tuple[Results, Show]:
    keywords = task_flags.keywords(options, model)
    if isinstance(model, Embedder | Reranker) and options.query is not None:
        found = scored(model, examples, options.query, options.query_prompt, keywords)
        show = partial(show_match, by_passage=options.windows)
        return best_first(_counting_cuts(found, model), options.top_k), show
    found = results(model, examples, context, keywords)
    return _counting_cuts(found, model), commands_for(model).show


def _print(found: Results, show: Show | None) -> None:
    for example, result in found:
        if show is None:
            _show_json(example, result)
        else:
            for cells in show(example, result):
                terminal.show(*cells)
        if example.ends_batch:
            terminal.write(flush=True)


def _show_json(example: Example, result: Result) -> None:
    file = {"file": example.file.name} if example.file else {}
    pair = {} if example.pair is None else {"pair": example.pair}
    terminal.show_json({**file, "text": example.text, **pair, **result})


def _check_input(options: argparse.Namespace) -> None:
    if options.keep and not options.redact:
        raise InputError("--keep goes with --redact. Leave it out.")
    if options.texts:
        if options.data is not None:
            raise InputError("Give texts or --data, not both.")
        if file := next(filter(_is_a_data_file, options.texts), None):
            raise InputError(
                f"{file} is a file. To read it, give --data {file}. To run the model on its name, "
                "pipe that in."
            )
    elif options.pair is not None:
        raise InputError("--pair goes with a TEXT. For a file, use --pair-column.")
    elif options.data is None and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("There is nothing to read. Give a TEXT, or --data FILE.")


def _is_a_data_file(text: str) -> bool:
    """A plain word may name a file by chance, so it takes a suffix or a folder too."""
    return bool(os.path.splitext(text)[1] or os.path.dirname(text)) and os.path.isfile(text)


def _context(options: argparse.Namespace) -> str | None:
    context: str | None = options.context
    if options.context_file is None:
        return context
    if context is not None:
        raise InputError("Give --context or --context-file, not both.")
    if options.context_file == "-" and not options.texts and "-" in paths_in(options.data or "-"):
        raise InputError("Standard input cannot hold both. Give the questions as TEXT.")
    return read_text(options.context_file, options.encoding)


def _examples(options: argparse.Namespace, model: Runner, given: ReadOptions) -> Iterable[Example]:
    path, reading = options.data or "-", given
    shared = (options.query, options.context, options.context_file)
    reads_pairs = commands_for(model).reads_pairs and shared == (None,) * 3
    if options.text_column and not options.pair_column and not reads_pairs:
        reading = replace(reading, pair_column="none")
    examples: Iterable[Example]
    if options.texts:
        examples = [Example(text, options.pair) for text in options.texts]
    elif isinstance(model, Chooser) and not options.option:
        return read_choices(path, given)
    else:
        examples = read_examples(path, reading)
    if options.option:
        examples = (replace(example, options=tuple(options.option)) for example in examples)
    return examples


def _with_hints(examples: Iterable[Example], model: Runner) -> Iterator[Example]:
    """Warns, once, of a text that suggests the wrong model."""
    warned = False
    for example in examples:
        if not warned and isinstance(model, Embedder) and find_masks(example.text, model.tokenizer):
            terminal.tell("warning: this model gives vectors. --task fill-mask fills masks.")
            warned = True
        yield example


def _counting_cuts(found: Results, model: Runner) -> Results:
    truncated = 0
    for example, result in found:
        truncated += result.get("truncated", False)
        yield example, result
    task_flags.warn_of_truncation(truncated, model)
