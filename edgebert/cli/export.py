"""Write a model as a folder for ONNX Runtime, Transformers.js or OpenVINO."""

import argparse

import edgebert
from edgebert.cli import arguments, terminal
from edgebert.cli.conversion_cache import model_path
from edgebert_converters.options import EXPORT_FORMATS

EXAMPLES = ("edgebert export sentiment.ebert -o sentiment-onnx",)


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument("--format", choices=EXPORT_FORMATS, default="onnx", help="default: onnx")
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the folder to write")


def execute(options: argparse.Namespace) -> None:
    paths = edgebert.export(model_path(options.model), options.output, format=options.format)
    sizes = {str(path): path.stat().st_size for path in paths}
    if options.json:
        terminal.show_json({"output": options.output, "format": options.format, "files": sizes})
    else:
        terminal.show_table((name, f"{size:>11,} bytes") for name, size in sizes.items())
