"""Run a model on texts, or on each row of a file."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from edgebert.cli import arguments, terminal
from edgebert.cli.result_file import check_result_path, write_results
from edgebert_runtime.classifier import Classifier
from edgebert_runtime.datafiles import Example, read_examples
from edgebert_runtime.errors import InputError
from edgebert_runtime.evaluation import chunks
from edgebert_runtime.loading import AnyModel
from edgebert_runtime.tagger import Tagger

Result = dict[str, Any]


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument("texts", nargs="*", metavar="TEXT")
    parser.add_argument("--pair", metavar="TEXT", help="the second text, for a model of pairs")
    parser.add_argument("--input", metavar="FILE", help="a file of texts; - for standard input")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write a .csv or .jsonl with the input's columns"
    )
    arguments.add_deciding(parser, "the probability at which one of many labels, or a word, holds")
    arguments.add_engine(parser)
    arguments.add_reading(parser, labels=False)


def execute(options: argparse.Namespace) -> None:
    examples = _examples(options)
    if options.output:
        check_result_path(options.output, options.input)
    with arguments.open_model(options) as model:
        if options.text_column and not options.pair_column and not isinstance(model, Classifier):
            examples = (replace(example, pair=None) for example in examples)
        results = _results(model, examples, arguments.deciding(options, model))
        if options.output:
            count = write_results(options.output, results)
            terminal.tell(f"Wrote {count} rows to {options.output}")
            return
        for example, result in results:
            if options.json:
                pair = {} if example.pair is None else {"pair": example.pair}
                terminal.show_json({"text": example.text, **pair, **result})
            else:
                _show(example, result)


def _examples(options: argparse.Namespace) -> Iterable[Example]:
    if options.texts:
        if options.input is not None:
            raise InputError("Give texts or --input, not both.")
        return [Example(text, options.pair) for text in options.texts]
    if options.pair is not None:
        raise InputError("--pair goes with a TEXT. For a file, use --pair-column.")
    if options.input is None and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("There is nothing to read. Give a TEXT, or --input FILE.")
    return read_examples(options.input or "-", arguments.read_options(options))


def _results(
    model: AnyModel, examples: Iterable[Example], keywords: dict[str, Any]
) -> Iterator[tuple[Example, Result]]:
    truncated = 0
    for chunk in chunks(examples):
        results = _answer(model, chunk, keywords)
        truncated += sum(result.get("truncated", False) for result in results)
        yield from zip(chunk, results, strict=True)
    arguments.warn_of_truncation(truncated, model)


def _answer(model: AnyModel, chunk: list[Example], keywords: dict[str, Any]) -> list[Result]:
    texts, pairs = [example.text for example in chunk], [example.pair for example in chunk]
    if isinstance(model, Classifier):
        return [vars(prediction) for prediction in model.batch(texts, pairs=pairs, **keywords)]
    if any(pair is not None for pair in pairs):
        raise InputError("This model reads single texts. Give no pair, or name one --text-column.")
    if isinstance(model, Tagger):
        return [{"entities": list(map(vars, found))} for found in model.batch(texts, **keywords)]
    return [{**vars(found), "vector": found.vector.tolist()} for found in model.batch(texts)]


def _show(example: Example, result: Result) -> None:
    texts = [example.text] if example.pair is None else [example.text, example.pair]
    if "entities" in result:
        terminal.show(*texts)
        for entity in result["entities"]:
            place = f"{entity['start']}-{entity['end']}"
            terminal.show("", entity["label"], f"{entity['score']:.4f}", place, entity["text"])
        if not result["entities"]:
            terminal.show("", "(no entities)")
    elif "vector" in result:
        terminal.show(" ".join(f"{value:.5g}" for value in result["vector"]), *texts)
    elif result["value"] is not None:
        terminal.show(*(f"{value:.4f}" for value in result["logits"]), *texts)
    else:
        scores = ", ".join(f"{result['scores'][label]:.4f}" for label in result["labels"])
        terminal.show(", ".join(result["labels"]) or "(no label)", scores, *texts)
