"""Show what a model file holds, and how it did in verification."""

import argparse

from edgebert.cli import arguments, terminal
from edgebert.cli.conversion_cache import model_path
from edgebert.cli.report_view import show_report
from edgebert_runtime.format.info import describe
from edgebert_runtime.format.modelfile import ModelFile

EXAMPLES = ("edgebert inspect sentiment.ebert",)


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)


def execute(options: argparse.Namespace) -> None:
    path = model_path(options.model)
    file = ModelFile.read(path)
    info, size = describe(file, file.tokenizer()), {"size_bytes": path.stat().st_size}
    if options.json:
        terminal.show_json({**info, **size})
        return
    report = info.pop("report")
    terminal.show_table(
        (name.replace("_", " ").capitalize(), _plain(value))
        for name, value in info.items()
        if value not in (None, [], {})
    )
    terminal.show()
    show_report({**report, **size})


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={item}" for key, item in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
