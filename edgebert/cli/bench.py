"""Measure speed, memory and energy on this machine, for each engine and device that it has."""

import argparse
import math
from contextlib import suppress
from typing import TYPE_CHECKING

from edgebert._data import data_files
from edgebert.cli import arguments, terminal
from edgebert.cli.conversion_cache import model_path
from edgebert.cli.pages import check_page_path, write_page
from edgebert_converters.calls import Input
from edgebert_converters.data import ReadOptions, read_examples
from edgebert_runtime.engines.selection import DEVICES, ENGINES
from edgebert_runtime.errors import DeviceError, InputError

if TYPE_CHECKING:
    from edgebert.benchmark.workload import Sample

EXAMPLES = (
    "edgebert bench sentiment.ebert",
    "edgebert bench big.ebert small.ebert --data texts.txt --report bench.html",
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help=arguments.MODEL_HELP)
    arguments.add_data(parser, "your own texts; - for standard input", also=["--input"])
    parser.add_argument(
        "--seconds",
        type=float,
        default=60,
        metavar="S",
        help="the time to spend on each model (default: %(default)s)",
    )
    parser.add_argument("--report", metavar="FILE.html", help="also write a page with plots")
    parser.add_argument("--compare", metavar="FILE.json", help="what --json printed in another run")
    group = parser.add_argument_group("what to measure (default: all that this machine has)")
    group.add_argument("--device", default="auto", help="cpu, gpu, npu, or a list such as npu,cpu")
    group.add_argument("--engine", default="auto", choices=("auto", *ENGINES))
    group.add_argument(
        "--threads", metavar="N", help="a count, or a list such as 1,2,4; default: 1 and every core"
    )
    arguments.add_reading(parser, labels=False)


def execute(options: argparse.Namespace) -> None:
    # Imported here, so that the other commands do not wait for them.
    from edgebert.benchmark.comparison import compare
    from edgebert.benchmark.measuring import measure, prepare
    from edgebert.benchmark.setups import Wanted
    from edgebert.cli import bench_output
    from edgebert.cli.pages.bench import render_page

    if not 0 < options.seconds < math.inf:
        raise InputError("--seconds must be a number above 0.")
    engines = ENGINES if options.engine == "auto" else [options.engine]
    wanted = Wanted(_devices(options.device), engines, _thread_counts(options.threads))
    earlier = None
    if options.compare is not None:
        from edgebert.benchmark.saved import read_results

        earlier = read_results(options.compare)
    sample = _sample(options)
    if options.report is not None:
        check_page_path(options.report, *data_files(options.data), options.compare, *options.models)
    names = dict.fromkeys(options.models)
    subjects = [prepare(name, model_path(name), sample) for name in names]

    results = measure(subjects, wanted, options.seconds, terminal.tell)
    comparison = compare(results, earlier, options.compare) if earlier else None
    try:
        (bench_output.show_json if options.json else bench_output.show)(results, comparison)
    finally:  # the page is still wanted if standard output's reader has gone
        if options.report is not None:
            write_page(options.report, render_page(results, comparison))
    for entry in results.models:
        if not entry.cases:
            raise DeviceError(f"{entry.model.name} could not be timed. {entry.failures[0].reason}")


def _devices(given: str) -> list[str]:
    names = DEVICES if given == "auto" else [name.strip() for name in given.split(",")]
    if not set(names) <= set(DEVICES):
        raise InputError("--device must be cpu, gpu, npu, or a list such as npu,cpu.")
    return [name for name in reversed(DEVICES) if name in names]


def _thread_counts(given: str | None) -> list[int] | None:
    if given is None:
        return None
    with suppress(ValueError):
        counts = sorted(set(map(int, given.split(","))))
        if counts[0] >= 1:
            return counts
    raise InputError("--threads must be a whole number from 1 up, or a list such as 1,2,4.")


def _sample(options: argparse.Namespace) -> "Sample | None":
    from edgebert.benchmark.workload import draw_sample

    reading = arguments.read_options(options)
    if options.data is None:
        if reading != ReadOptions():
            raise InputError("The flags for reading a file go with --data FILE. Give the file.")
        return None
    examples = read_examples(options.data, reading)
    name = "standard input" if options.data == "-" else str(options.data)
    return draw_sample(name, (Input(example.text, example.pair) for example in examples))
