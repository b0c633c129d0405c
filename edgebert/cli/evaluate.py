"""Score a model on a labelled file."""

import argparse
from pathlib import Path
from typing import Any

from edgebert._data import data_files
from edgebert.cli import arguments, task_flags, terminal
from edgebert.cli.result_file import check_result_path, write_results
from edgebert.cli.tasks import TASKS
from edgebert_converters.scoring.evaluation import evaluate
from edgebert_converters.scoring.outcomes import Outcome, mistakes
from edgebert_runtime.atomic import check_output, replacing
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.classifier import Classifier
from edgebert_runtime.tasks.tagging.tagger import Tagger
from edgebert_runtime.tasks.zero_shot import ZeroShot


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument("--data", required=True, metavar="FILE", help="- for standard input")
    parser.add_argument(
        "--mistakes", metavar="FILE", help="write the wrong rows to a .csv or .jsonl, surest first"
    )
    parser.add_argument("--report", metavar="FILE", help="write a .html page of the results")
    arguments.add_out_of_scope(parser)
    task_flags.add_shared(parser)
    arguments.add_engine(parser)
    arguments.add_reading(parser, labels=True)


def execute(options: argparse.Namespace) -> None:
    _check_outputs(options)
    outcomes: list[Outcome] = []
    with task_flags.open_runner(options) as model:
        if isinstance(model, Tagger) and options.threshold is not None:
            raise InputError("eval scores each word's likeliest tag. Leave out --threshold.")
        several = options.multi_label or model.info.get("problem") == "multi_label"
        examples = TASKS[type(model)].read(options.data, arguments.read_options(options), several)
        keywords = task_flags.keywords(options, model)
        if options.mistakes or options.report:
            gives_labels = isinstance(model, Classifier | ZeroShot | Tagger)
            if not gives_labels or model.info.get("problem") == "regression":
                raise InputError(
                    "--mistakes and --report apply to models that give labels or tags. "
                    "`edgebert run --input FILE -o FILE` writes any model's results by row."
                )
            keywords["outcomes"] = outcomes
        scores = evaluate(model, examples, **keywords)
        task_flags.warn_of_truncation(scores.get("truncated", 0), model)
    if options.mistakes:
        rows = ((one.example, one.columns(several)) for one in mistakes(outcomes))
        terminal.tell(f"Wrote {write_results(options.mistakes, rows)} rows to {options.mistakes}")
    if options.report:
        _write_page(options, scores, outcomes)
    if options.json:
        terminal.show_json(scores)
    else:
        _show(scores)


def _check_outputs(options: argparse.Namespace) -> None:
    inputs = (*data_files(options.data), options.model)
    if options.mistakes:
        check_result_path(options.mistakes, *inputs, flag="--mistakes")
    if options.report:
        if Path(options.report).suffix.lower() not in (".html", ".htm"):
            raise InputError("--report must end in .html.")
        check_output(Path(options.report), *inputs)


def _write_page(
    options: argparse.Namespace, scores: dict[str, Any], outcomes: list[Outcome]
) -> None:
    from edgebert.cli.evaluation_page import render_page

    data = "standard input" if options.data == "-" else Path(options.data).name
    with replacing(Path(options.report)) as draft:
        draft.write_text(render_page(Path(options.model).name, data, scores, outcomes), "utf-8")
    terminal.tell(f"Wrote {options.report}")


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
