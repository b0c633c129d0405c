"""Score a model on a labelled file."""

import argparse
from typing import Any

from edgebert.cli import arguments, terminal
from edgebert_runtime.datafiles import read_examples
from edgebert_runtime.errors import InputError
from edgebert_runtime.evaluation import evaluate


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument("--data", required=True, metavar="FILE", help="- for standard input")
    arguments.add_deciding(parser, "the probability at which one of many labels holds")
    arguments.add_engine(parser)
    arguments.add_reading(parser, labels=True)


def execute(options: argparse.Namespace) -> None:
    with arguments.open_model(options) as model:
        if model.task == "tagging" and options.threshold is not None:
            raise InputError("eval scores each word's likeliest tag. Leave out --threshold.")
        examples = read_examples(
            options.data,
            arguments.read_options(options),
            labelled=True,
            allow_empty_labels=model.info.get("problem") == "multi_label",
        )
        scores = evaluate(model, examples, **arguments.deciding(options, model))
        arguments.warn_of_truncation(scores.get("truncated", 0), model)
    if options.json:
        terminal.show_json(scores)
    else:
        _show(scores)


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
