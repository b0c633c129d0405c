"""The flags that `distill` and `train` share."""

import argparse
from typing import Any

from edgebert.cli import arguments, terminal
from edgebert_converters.training.options import BATCH_SIZES, DEFAULT_MINUTES, DEVICES

_NOT_KEYWORDS = ("json", "execute", "flags")


def add_training(parser: argparse.ArgumentParser) -> None:
    _add_schedule(parser.add_argument_group("training"))
    _add_shape(parser.add_argument_group("making it smaller"))
    _add_result(parser.add_argument_group("the written file"))
    rare = parser.add_argument_group("unusual sources")
    rare.add_argument("--revision", help="a branch, tag or commit on the Hub")
    arguments.add_reading(parser, labels=True)


def keywords(options: argparse.Namespace) -> dict[str, Any]:
    """Each flag is the keyword of the same name."""
    given = {key: value for key, value in vars(options).items() if key not in _NOT_KEYWORDS}
    return {**given, "progress": terminal.tell}


def _add_schedule(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--minutes",
        type=float,
        metavar="M",
        help=f"the most time for the whole run (default: {DEFAULT_MINUTES}; none with --epochs)",
    )
    _add_count(group, "--epochs", "passes over the text (default: up to 10, or 300 steps)")
    group.add_argument(
        "--batch-size",
        type=int,
        metavar="N",
        help="default: {} to {}, by length".format(*BATCH_SIZES),
    )
    group.add_argument(
        "--learning-rate", type=float, metavar="RATE", help="default: set by the model's size"
    )
    _add_count(group, "--held-out", "texts to score on (default: a tenth, and at most 500)")
    group.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    group.add_argument(
        "--device", choices=DEVICES, default="auto", help="default: a GPU if there is one"
    )
    _add_count(group, "--threads", "default: every core")


def _add_shape(group: argparse._ArgumentGroup) -> None:
    _add_count(group, "--layers", "keep N layers, evenly spaced")
    _add_count(group, "--heads", "keep N attention heads in each layer")
    _add_count(group, "--feed-forward-size", "keep N feed-forward units in each layer")
    _add_count(group, "--vocab-size", "keep N tokens; other words are spelled in smaller pieces")
    _add_count(group, "--max-length", "the most tokens read at once")


def _add_result(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--save-checkpoint", metavar="DIR", help="also save a Hugging Face checkpoint there"
    )
    arguments.add_precision(group)
    arguments.add_targets(group)
    group.add_argument(
        "--min-int8-agreement",
        type=float,
        metavar="SHARE",
        help="the least agreement of the file with the trained float model "
        f"({arguments.AGREEMENT_DEFAULTS})",
    )
    group.add_argument(
        "--max-logit-error",
        type=float,
        metavar="RMS",
        help="default: set by how much the float model's logits vary",
    )


def _add_count(group: argparse._ArgumentGroup, flag: str, explanation: str) -> None:
    group.add_argument(flag, type=int, metavar="N", help=explanation)
