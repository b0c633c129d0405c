"""Turn a checkpoint into one verified model file."""

import argparse
from pathlib import Path

import edgebert
from edgebert.cli import arguments, terminal
from edgebert.cli.report_view import show_changed, show_report
from edgebert_converters.options import PROBLEMS
from edgebert_converters.tasks import TASKS
from edgebert_runtime.atomic import check_output, replacing
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.tables.model import write_model

EXAMPLES = (
    "edgebert convert dslim/bert-base-NER -o ner.ebert",
    "edgebert convert ./checkpoint --precision int5 --data texts.txt -o small.ebert",
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a Hub name, a folder or a .ebert file")
    arguments.add_output_file(parser)
    arguments.add_data(parser, "texts to calibrate and verify on (default: built-in)")
    arguments.add_precision(parser)
    arguments.add_targets(parser)
    content = parser.add_argument_group("what the file holds")
    add = content.add_argument
    add("--task", choices=TASKS, help="default: what config.json says")
    add("--labels", nargs="+", metavar="NAME", help="the labels' names in order: a,b,c or a b c")
    add("--problem", choices=PROBLEMS, help="how a classifier is read (default: by config.json)")
    add("--max-length", type=int, metavar="N", help="the most tokens read at once")
    add("--vocab-size", type=int, metavar="N", help="keep the N tokens that --data uses most")
    add("--dimensions", type=int, metavar="N", help="keep the first N numbers of each vector")
    arguments.add_unit(content)
    arguments.add_verification(parser)
    add = parser.add_argument_group("unusual sources").add_argument
    add("--revision", help="a branch, tag or commit on the Hub")
    add("--base", metavar="SOURCE", help="an adapter's base model (default: the one that it names)")
    add("--tokenizer", metavar="SOURCE", help="a Hub name or a folder to take the tokenizer from")
    add(
        "--as-is",
        action="store_true",
        help="only add what the C library needs to an older .ebert file; its hash stays",
    )
    arguments.add_reading(parser, labels=False)


def execute(options: argparse.Namespace) -> None:
    if options.as_is:
        _copy_with_tables(options)
        return
    labels = options.labels
    if labels and len(labels) == 1:
        labels = [name.strip() for name in labels[0].split(",")]
    report = edgebert.convert(
        options.source,
        options.output,
        data=options.data,
        precision=options.precision,
        targets=options.targets,
        revision=options.revision,
        base=options.base,
        tokenizer=options.tokenizer,
        task=options.task,
        labels=labels,
        problem=options.problem,
        max_length=options.max_length,
        dimensions=options.dimensions,
        unit=options.unit,
        vocab_size=options.vocab_size,
        min_agreement=options.min_agreement,
        max_logit_error=options.max_logit_error,
        progress=terminal.tell,
        **arguments.reading_keywords(options),
    ).to_dict()
    if options.json:
        terminal.show_json({"output": options.output, **report})
        return
    terminal.show(f"Wrote {options.output}")
    show_report(report)
    if options.show_changed:
        show_changed(report["changed"])
    elif report["changed"]:
        terminal.show(f"Texts whose answer changed: {len(report['changed'])} (--show-changed)")


def _copy_with_tables(options: argparse.Namespace) -> None:
    parser = argparse.ArgumentParser()
    configure(parser)
    defaults = vars(parser.parse_args(["source", "-o", "output"]))
    changed = {name for name, default in defaults.items() if getattr(options, name) != default}
    if changed - {"source", "output", "as_is"}:
        raise InputError("--as-is changes nothing in the model, so give it no flag but -o.")
    check_output(output := Path(options.output))
    file = ModelFile.read(options.source)
    with replacing(output) as draft:
        write_model(file, draft)
    if options.json:
        terminal.show_json({"output": options.output, "hash": file.manifest["hash"]})
    else:
        terminal.show(f"Wrote {options.output}")
