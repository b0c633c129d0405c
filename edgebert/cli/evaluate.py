"""Score a model on a labelled file."""

import argparse
import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from edgebert._data import data_files
from edgebert.cli import arguments, task_flags, terminal
from edgebert.cli.bars import Counted, count_rows
from edgebert.cli.pages import check_page_path, write_page
from edgebert.cli.result_file import check_result_path, write_results
from edgebert_converters.data import Example, ReadOptions
from edgebert_converters.data.reader import paths_in
from edgebert_converters.scoring.outcomes import Outcome, mistakes
from edgebert_converters.tasks import commands_for, evaluate
from edgebert_runtime.cache import default_cache_dir
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.classifier import Classifier
from edgebert_runtime.tasks.tagging.tagger import Tagger
from edgebert_runtime.tasks.zero_shot import ZeroShot

EXAMPLES = (
    "edgebert eval sentiment.ebert --data labelled.csv",
    "edgebert eval ner.ebert --data test.conll --report report.html",
)


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    arguments.add_data(parser, "labelled texts; - for standard input", required=True)
    parser.add_argument(
        "--mistakes", metavar="FILE", help="write the wrong rows to a .csv or .jsonl, surest first"
    )
    parser.add_argument("--report", metavar="FILE", help="write a .html page of the results")
    arguments.add_out_of_scope(parser)
    task_flags.add_shared(parser)
    arguments.add_engine(parser)
    arguments.add_reading(parser, labels=True)


def execute(options: argparse.Namespace) -> None:
    inputs = (*data_files(options.data), options.model)
    if options.mistakes:
        check_result_path(options.mistakes, *inputs, flag="--mistakes")
        _check_uncorrected(Path(options.mistakes))
    if options.report:
        check_page_path(options.report, *inputs)
    outcomes: list[Outcome] = []
    with task_flags.open_runner(options) as model:
        if isinstance(model, Tagger) and options.threshold is not None:
            raise InputError("eval scores each word's likeliest tag. Leave out --threshold.")
        multi_label = bool(options.multi_label) or model.info.get("problem") == "multi_label"
        reading = arguments.read_options(options)

        def read(reading: ReadOptions) -> Iterable[Example]:
            return commands_for(model).read(options.data, reading, multi_label)

        examples = Counted(read(reading), count_rows(options.data, reading, read))
        keywords = task_flags.keywords(options, model)
        if options.mistakes or options.report:
            gives_labels = isinstance(model, Classifier | ZeroShot | Tagger)
            if not gives_labels or model.info.get("problem") == "regression":
                raise InputError(
                    "--mistakes and --report apply to models that give labels or tags. "
                    "`edgebert run --data FILE -o FILE` writes any model's results by row."
                )
            keywords["outcomes"] = outcomes
        scores = evaluate(model, examples, **keywords)
        task_flags.warn_of_truncation(scores.get("truncated", 0), model)
    if options.mistakes:
        rows = ((one.example, one.columns(multi_label)) for one in mistakes(outcomes))
        terminal.tell(f"Wrote {write_results(options.mistakes, rows)} rows to {options.mistakes}")
        with suppress(OSError):  # without its receipt, the file is merely never replaced
            receipt = _receipt(Path(options.mistakes))
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()
    if options.report:
        from edgebert.cli.pages.evaluation import render_page  # which `run` need not wait for

        paths = paths_in(options.data)
        data = ", ".join("standard input" if path == "-" else Path(path).name for path in paths)
        page = render_page(Path(options.model).name, data, scores, outcomes, multi_label)
        write_page(options.report, page)
    if options.json:
        terminal.show_json(scores)
    else:
        _show(scores)


def _check_uncorrected(path: Path) -> None:
    """People correct labels in that file, so only one that is still as we wrote it is replaced."""
    if path.is_file() and path.stat().st_size and not _receipt(path).exists():
        raise InputError(
            f"{path} may hold your corrections, so it is not replaced. Give --mistakes another "
            "name, or delete that file."
        )


def _receipt(path: Path) -> Path:
    with path.open("rb") as stream:
        return default_cache_dir() / "mistakes" / hashlib.file_digest(stream, "sha256").hexdigest()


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
