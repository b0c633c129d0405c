"""Run a model on texts, or on each row of a file."""

import argparse
import sys
from collections.abc import Iterable
from dataclasses import replace

from edgebert._data import data_files
from edgebert.cli import arguments, task_flags, terminal
from edgebert.cli.result_file import check_result_path, write_results
from edgebert.cli.task_results import Results, ranking, results
from edgebert.cli.tasks import TASKS, Runner, show_score
from edgebert_converters.data import Example, read_choices, read_examples, read_text
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.chooser import Chooser
from edgebert_runtime.tasks.embedding.embedder import Embedder
from edgebert_runtime.tasks.fill_mask.masks import find_masks
from edgebert_runtime.tasks.reranker import Reranker


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument("texts", nargs="*", metavar="TEXT")
    parser.add_argument("--pair", metavar="TEXT", help="the second text, for a model of pairs")
    parser.add_argument("--input", metavar="FILE", help="a file of texts; - for standard input")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write a .csv or .jsonl with the input's columns"
    )
    task_flags.add_for_run(parser)
    arguments.add_engine(parser)
    arguments.add_reading(parser, labels=False)


def execute(options: argparse.Namespace) -> None:
    _check_input(options)
    context = _context(options)
    if options.output:
        source = None if options.texts else options.input or "-"
        check_result_path(options.output, *data_files(source), options.context_file, options.model)
    with task_flags.open_runner(options) as model:
        keywords, examples = task_flags.keywords(options, model), _examples(options, model)
        show = TASKS[type(model)].show
        if isinstance(model, Embedder | Reranker) and options.query is not None:
            query = (options.query, options.query_prompt)
            found = ranking(model, examples, *query, options.top_k, keywords)
            show = show_score
        else:
            found = results(model, examples, context, keywords)
        found = _with_warnings(found, model)
        if options.output:
            count = write_results(options.output, found)
            terminal.tell(f"Wrote {count} rows to {options.output}")
            return
        for example, result in found:
            if options.json:
                pair = {} if example.pair is None else {"pair": example.pair}
                terminal.show_json({"text": example.text, **pair, **result})
            else:
                show(example, result)
            if example.ends_batch:
                terminal.write(flush=True)


def _check_input(options: argparse.Namespace) -> None:
    if options.texts:
        if options.input is not None:
            raise InputError("Give texts or --input, not both.")
    elif options.pair is not None:
        raise InputError("--pair goes with a TEXT. For a file, use --pair-column.")
    elif options.input is None and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("There is nothing to read. Give a TEXT, or --input FILE.")


def _context(options: argparse.Namespace) -> str | None:
    context: str | None = options.context
    if options.context_file is None:
        return context
    if context is not None:
        raise InputError("Give --context or --context-file, not both.")
    if options.context_file == "-" and not options.texts and options.input in (None, "-"):
        raise InputError("Standard input cannot hold both. Give the questions as TEXT.")
    return read_text(options.context_file, options.encoding)


def _examples(options: argparse.Namespace, model: Runner) -> Iterable[Example]:
    path, reading = options.input or "-", arguments.read_options(options)
    shared = (options.query, options.context, options.context_file)
    reads_pairs = TASKS[type(model)].reads_pairs and shared == (None,) * 3
    if options.text_column and not options.pair_column and not reads_pairs:
        reading = replace(reading, pair_column="none")
    examples: Iterable[Example]
    if options.texts:
        examples = [Example(text, options.pair) for text in options.texts]
    elif isinstance(model, Chooser) and not options.option:
        return read_choices(path, arguments.read_options(options))
    else:
        examples = read_examples(path, reading)
    if options.option:
        examples = (replace(example, options=tuple(options.option)) for example in examples)
    return examples


def _with_warnings(found: Results, model: Runner) -> Results:
    truncated, masked = 0, False
    for example, result in found:
        truncated += result.get("truncated", False)
        if isinstance(model, Embedder):
            masked = masked or bool(find_masks(example.text, model.tokenizer))
        yield example, result
    task_flags.warn_of_truncation(truncated, model)
    if masked:
        terminal.tell("warning: this model gives vectors. --task fill-mask fills masks.")
