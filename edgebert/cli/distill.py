"""Teach a small, fast student what a large model answers."""

import argparse

import edgebert
from edgebert.cli import arguments
from edgebert.cli.training_arguments import add_training, keywords
from edgebert.cli.training_view import show_training
from edgebert_converters.training.options import DEFAULT_STUDENT, MIN_TEACHER_AGREEMENT

EXAMPLES = (
    "edgebert distill dslim/bert-base-NER --data texts.txt -o ner-small.ebert",
    "edgebert distill sentiment.ebert --data texts.txt --layers 3 --minutes 10 -o tiny.ebert",
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("teacher", metavar="TEACHER", help="a Hub name, a folder or a .ebert file")
    arguments.add_data(parser, "texts like yours; labels are optional", required=True)
    arguments.add_output_file(parser)
    parser.add_argument(
        "--student",
        metavar="SOURCE",
        help=f"the encoder to start from (default: {DEFAULT_STUDENT})",
    )
    parser.add_argument(
        "--min-agreement",
        type=float,
        default=MIN_TEACHER_AGREEMENT,
        metavar="SHARE",
        help="the least agreement with the teacher on held-out text (default: %(default)s)",
    )
    parser.add_argument(
        "--augment",
        type=int,
        metavar="N",
        help="variants to make of each text (default: up to 10, where text is scarce)",
    )
    parser.add_argument("--ignore-labels", action="store_true", help="learn from the teacher alone")
    add_training(parser)


def execute(options: argparse.Namespace) -> None:
    show_training(edgebert.distill(**keywords(options)).to_dict(), options)
