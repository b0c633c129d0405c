"""Score a model on a labelled file."""

import argparse
from collections.abc import Iterable
from typing import Any

from edgebert.cli import arguments, task_flags, terminal
from edgebert_converters.data import Example, read_choices, read_examples, read_questions
from edgebert_converters.scoring.evaluation import evaluate
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.answering.answerer import Answerer
from edgebert_runtime.tasks.chooser import Chooser
from edgebert_runtime.tasks.fill_mask.mask_filler import MaskFiller
from edgebert_runtime.tasks.tagging.tagger import Tagger


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument("--data", required=True, metavar="FILE", help="- for standard input")
    task_flags.add_shared(parser)
    arguments.add_engine(parser)
    arguments.add_reading(parser, labels=True)


def execute(options: argparse.Namespace) -> None:
    with task_flags.open_runner(options) as model:
        if isinstance(model, Tagger) and options.threshold is not None:
            raise InputError("eval scores each word's likeliest tag. Leave out --threshold.")
        scores = evaluate(model, _examples(options, model), **task_flags.keywords(options, model))
        task_flags.warn_of_truncation(scores.get("truncated", 0), model)
    if options.json:
        terminal.show_json(scores)
    else:
        _show(scores)


def _examples(options: argparse.Namespace, model: task_flags.Runner) -> Iterable[Example]:
    path, reading = options.data, arguments.read_options(options)
    if isinstance(model, Answerer):
        return read_questions(path, reading)
    if isinstance(model, Chooser):
        return read_choices(path, reading, labelled=True)
    several = options.multi_label or model.info.get("problem") == "multi_label"
    labelled = not isinstance(model, MaskFiller)
    return read_examples(path, reading, labelled=labelled, allow_empty_labels=several)


def _show(scores: dict[str, Any]) -> None:
    labels = scores.pop("labels", {})
    scores.pop("truncated", None)
    terminal.show_table((name.replace("_", " "), _number(value)) for name, value in scores.items())
    if labels:
        columns = ("precision", "recall", "f1", "support")
        rows = [(name, *(_number(of[column]) for column in columns)) for name, of in labels.items()]
        terminal.show()
        terminal.show_table([("label", *columns), *rows])


def _number(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.4f}" if isinstance(value, float) else str(value)
