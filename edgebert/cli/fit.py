"""Make a classifier from an embedder and a few labelled texts, in seconds."""

import argparse
from collections.abc import Iterator

import edgebert
from edgebert.cli import arguments, terminal
from edgebert.cli.conversion_cache import model_path
from edgebert_runtime.fitting.report import FitReport
from edgebert_runtime.fitting.rows import PROBLEMS

_ROWS_SHOWN = 10

EXAMPLES = (
    "edgebert fit sentence-transformers/all-MiniLM-L6-v2 --data tickets.csv -o intents.ebert",
)


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    arguments.add_data(parser, "labelled texts", required=True)
    arguments.add_output_file(parser)
    parser.add_argument("--problem", choices=PROBLEMS, help="default: told from the labels")
    arguments.add_out_of_scope(parser)
    arguments.add_engine(parser)
    arguments.add_reading(parser, labels=True)


def execute(options: argparse.Namespace) -> None:
    report = edgebert.fit(
        model_path(options.model),
        options.output,
        data=options.data,
        problem=options.problem,
        out_of_scope=options.out_of_scope,
        device=arguments.devices(options),
        engine=options.engine,
        threads=options.threads,
        progress=terminal.tell,
        **arguments.reading_keywords(options),
    )
    if options.json:
        terminal.show_json({"output": options.output, **report.to_dict()})
        return
    terminal.show(f"Wrote {options.output}")
    terminal.show_table(_summary(report))
    if recalls := sorted(report.recalls.items(), key=lambda both: both[1])[:_ROWS_SHOWN]:
        terminal.show()
        lowest = [(label, report.labels[label], f"{recall:.0%}") for label, recall in recalls]
        terminal.show_table([("Label", "Texts", "Recall, lowest first"), *lowest])
    if confusions := report.confusions[:_ROWS_SHOWN]:
        terminal.show()
        rows = [(one.label, one.predicted, one.count) for one in confusions]
        terminal.show_table([("Label", "Taken for", "Texts"), *rows])
    for note in report.notes:
        terminal.show(f"Note: {note}")


def _summary(report: FitReport) -> Iterator[tuple[str, str]]:
    fewest, most = min(report.labels.values()), max(report.labels.values())
    each = most if fewest == most else f"{fewest} to {most}"
    yield "Fitted on", f"{report.texts} texts; {len(report.labels)} labels, with {each} each"
    if report.accuracy is None:
        yield "Accuracy", "unknown, since no label has a second example"
    else:
        method = f"on {report.cross_validated_texts} texts, by cross-validation"
        yield "Accuracy", f"{report.accuracy:.2%} {method}"
    if report.f1 is not None:
        yield "F1", f"{report.f1:.2%} over all labels; accuracy counts only whole sets"
    if report.out_of_scope_recall is not None:
        yield "Out of scope", f"{report.out_of_scope_recall:.2%} of those texts are refused"
