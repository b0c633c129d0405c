"""Score a model on a labelled file."""

import argparse
from typing import Any

from edgebert.cli import arguments, task_flags, terminal
from edgebert.cli.tasks import TASKS
from edgebert_converters.scoring.evaluation import evaluate
from edgebert_runtime.errors import InputError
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
        several = options.multi_label or model.info.get("problem") == "multi_label"
        examples = TASKS[type(model)].read(options.data, arguments.read_options(options), several)
        scores = evaluate(model, examples, **task_flags.keywords(options, model))
        task_flags.warn_of_truncation(scores.get("truncated", 0), model)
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
