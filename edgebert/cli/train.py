"""Fine-tune an encoder on a labelled file."""

import argparse

import edgebert
from edgebert.cli import arguments
from edgebert.cli.training_arguments import add_training, keywords
from edgebert.cli.training_view import show_training
from edgebert_converters.options import PROBLEMS

EXAMPLES = (
    "edgebert train sentence-transformers/all-MiniLM-L6-v2 --data tickets.csv -o intents.ebert",
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a Hub name, a folder or a .ebert file")
    arguments.add_data(parser, "labelled texts, tagged words or questions", required=True)
    arguments.add_output_file(parser)
    parser.add_argument("--problem", choices=PROBLEMS, help="default: told from the labels")
    parser.add_argument(
        "--task", choices=["answering"], help="for questions that the column names do not tell"
    )
    arguments.add_unit(parser)
    add_training(parser)


def execute(options: argparse.Namespace) -> None:
    show_training(edgebert.train(**keywords(options)).to_dict(), options)
