"""Flags that several commands share."""

import argparse
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from edgebert_converters.data import FORMATS, Files, ReadOptions
from edgebert_converters.data.reader import paths_in
from edgebert_converters.options import LIMITS, PRECISIONS
from edgebert_runtime.engines.selection import ENGINES
from edgebert_runtime.format.head import UNITS

MODEL_HELP = "a .ebert file, or a Hub name or folder, which is converted once and cached"


class Parser(argparse.ArgumentParser):
    """Refuses a second value for a flag that takes one, where argparse would drop the first."""

    def __init__(self, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.register("action", None, _StoreOnce)

    def flags(self) -> dict[str, Any]:
        """Each with its choices, or None."""
        return {flag: action.choices for action in self._actions for flag in action.option_strings}

    def required_usage(self) -> str:
        """A usage line without the optional flags, which the help lists anyway."""
        words = ["%(prog)s"]
        for action in self._actions:
            name = str(action.metavar)
            if not action.option_strings:
                shapes = {"?": f"[{name}]", "*": f"[{name} ...]", "+": f"{name} [{name} ...]"}
                words.append(shapes.get(str(action.nargs), name))
            elif action.required:
                words.append(f"{action.option_strings[0]} {name}")
        return " ".join([*words, "[options]"])


class _StoreOnce(argparse.Action):
    _stored_in = None

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        if flag and self._stored_in is options:
            raise argparse.ArgumentError(self, "it is given twice, and takes one value")
        self._stored_in = options
        setattr(options, self.dest, value)


class _AddFile(argparse.Action):
    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        earlier = getattr(options, self.dest)
        setattr(
            options, self.dest, value if earlier is None else Files([*paths_in(earlier), value])
        )


def add_data(
    parser: argparse.ArgumentParser, help: str, required: bool = False, also: Sequence[str] = ()
) -> None:
    """Its value is a path, or `Files` if it is repeated."""
    help += "; may be repeated"
    parser.add_argument(
        "--data", *also, action=_AddFile, required=required, metavar="FILE", help=help
    )


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)


def add_engine(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("where it runs")
    group.add_argument(
        "--device", default="cpu", help="cpu (default), gpu, npu, auto, or a list such as npu,cpu"
    )
    group.add_argument("--engine", default="auto", choices=("auto", *ENGINES))
    group.add_argument("--threads", type=int, metavar="N", help="default: every core")


def devices(options: argparse.Namespace) -> str | list[str]:
    device: str = options.device
    return device.split(",") if "," in device else device


def add_out_of_scope(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out-of-scope", metavar="LABEL", help="the label of texts that belong to no other"
    )


def add_reading(parser: argparse.ArgumentParser, *, labels: bool) -> None:
    group = parser.add_argument_group("reading the file (needed only where it is ambiguous)")
    column = "a name, or a number from 1"
    group.add_argument("--text-column", metavar="NAME", help=column)
    group.add_argument("--pair-column", metavar="NAME", help=f"{column}; none reads single texts")
    if labels:
        group.add_argument(
            "--label-column", metavar="NAME", help=f"{column}; a,b,c for columns of 0 and 1"
        )
        group.add_argument(
            "--label-names",
            metavar="A,B,C",
            help="the names of the file's label ids, from 0 (default: the model's order)",
        )
    group.add_argument("--sheet", metavar="NAME", help="the sheet of an xlsx workbook")
    group.add_argument(
        "--records", metavar="KEY", help="the list in a JSON object, such as results or data.items"
    )
    group.add_argument("--input-format", choices=FORMATS)
    group.add_argument("--encoding", metavar="NAME", help="such as cp1252")


def read_options(options: argparse.Namespace) -> ReadOptions:
    return ReadOptions(**reading_keywords(options))


def reading_keywords(options: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_reading`, for the Python call that has keywords of the same names."""
    names = {each.name for each in fields(ReadOptions)}
    return {name: value for name, value in vars(options).items() if name in names}


def add_output_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the .ebert to write")


def add_unit(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--unit", choices=UNITS, help="how much text a tagger reads at once (default: sentence)"
    )


def add_targets(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--target",
        dest="targets",
        action="append",
        default=[],
        metavar="NAME",
        help="also add the form for qnn (Qualcomm's NPU), webgpu (any GPU) or coreml (Apple); "
        "may be repeated. CPUs and Intel's GPUs and NPUs need none",
    )


AGREEMENT_DEFAULTS = "default: " + ", ".join(
    f"{limits.min_agreement} for {name}" for name, limits in LIMITS.items() if name != "fp32"
)


def add_precision(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--precision",
        choices=PRECISIONS,
        default="int8",
        help="fewer bits give a smaller file that is as fast, and further from the float model "
        "(default: %(default)s)",
    )


def add_verification(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("verification")
    group.add_argument(
        "--min-agreement",
        type=float,
        metavar="SHARE",
        help=f"the least agreement with the float model ({AGREEMENT_DEFAULTS})",
    )
    group.add_argument(
        "--max-logit-error",
        type=float,
        metavar="RMS",
        help="default: set by how much the float model's logits vary",
    )
    group.add_argument(
        "--show-changed", action="store_true", help="list the texts whose answer changed"
    )
