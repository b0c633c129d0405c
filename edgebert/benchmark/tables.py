"""Results as words and tables, which the terminal and the page both show."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from edgebert.benchmark.comparison import Change, Comparison, ModelComparison
from edgebert.benchmark.estimates import fewest_samples
from edgebert.benchmark.results import (
    Case,
    Estimate,
    Latency,
    ModelResults,
    Results,
    Setup,
    Throughput,
)

Row = Sequence[str]

_MOST_LABELS = 12
_MIN_CPU_SHARE = 0.85
_FIGURES = {
    "load_ms": "Load, ms",
    "first_answer_ms": "First answer, ms",
    "peak_memory_mb": "Peak memory, MB",
    "p50_ms": "p50, ms",
    "p95_ms": "p95, ms",
    "p99_ms": "p99, ms",
    "texts_per_second": "Texts/s",
    "cpu_ms_per_text": "CPU ms/text",
    "millijoules_per_text": "mJ/text",
}
OVERVIEW = ("Model", "p50, ms", "Tokens", "Peak memory, MB", "File, MB", "Quickest setup")
KEY = (
    "± is a 95% interval that covers the spread between rounds, each a fresh process.",
    "±? means too few rounds to tell.",
    f"A dash means not known: p95 needs {fewest_samples(0.95)} calls and p99 needs "
    f"{fewest_samples(0.99)}.",
    "For more of both, raise --seconds, or narrow the run with --engine and --threads.",
)


class Table(NamedTuple):
    title: str
    header: Row
    groups: Sequence[tuple[Setup, Sequence[Row]]]


def number(value: float) -> str:
    """Three significant digits, or all of a larger whole part."""
    decimals = 2 - math.floor(math.log10(float(f"{value:.3g}"))) if value else 0
    return f"{value:,.{max(decimals, 0)}f}"


def figure(estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    percent = max(math.ceil((estimate.margin or 0) * 100), 1)
    return f"{number(estimate.value)} ±" + (f"{percent}%" if estimate.narrow_interval else "?")


def format_time(started: str) -> str:
    return re.sub(r"T([\d:]+)\+00:00", r" \1 UTC", started)


def machine_facts(results: Results) -> Iterator[tuple[str, str]]:
    machine = results.machine
    traits = ", ".join((machine.architecture, *machine.instructions))
    yield "Processor", f"{machine.processor} ({traits})"
    yield "Cores", f"{machine.usable_cores} usable of {machine.cores}"
    if machine.memory_mb:
        yield "Memory", f"{number(machine.memory_mb / 1e3)} GB"
    cases = [case for entry in results.models for case in entry.cases if case.device != "cpu"]
    yield from dict.fromkeys((case.device.upper(), _hardware(case)) for case in cases)
    yield "System", machine.system
    yield "Versions", ", ".join(f"{name} {version}" for name, version in machine.versions.items())
    measured = "Of the whole processor, with its idle draw and other programs."
    reason = machine.no_energy_reason
    yield "Energy", f"Not measured. {reason}" if reason else measured
    if absent := dict.fromkeys(f"{entry.engine} on the {entry.device}" for entry in results.absent):
        yield "Absent", f"{', '.join(absent)}. `edgebert devices` says why."


def model_facts(entry: ModelResults) -> Iterator[tuple[str, str]]:
    model, texts = entry.model, entry.texts
    shape = f"{model.family}, {model.layers} layers, {model.precision}"
    yield "Model", f"{shape}, {number(model.file_mb)} MB, for {model.task}"
    if model.source:
        yield "Source", model.source
    if model.labels:
        more = len(model.labels) - _MOST_LABELS
        yield "Labels", ", ".join(model.labels[:_MOST_LABELS]) + f" and {more} more" * (more > 0)
    kind = "pair" if texts.pairs else "single text"
    own = f"{texts.count:,} {kind}{'s' * (texts.count != 1)} from {texts.file}"
    yield "Texts", f"Built-in {kind}s" if texts.file is None else own


def problems(entry: ModelResults) -> Iterator[str]:
    for failure in entry.failures:
        yield f"Failed on {failure.setup}: {failure.reason}"
    if any(map(_cpu_was_busy, entry.cases)):
        yield "The processor was busy with other work, so these times are too long. Measure again."


def _one_text(case: Case) -> float:
    return case.latency[0].p50_ms.value


def _most_texts(case: Case) -> float:
    return max((row.texts_per_second.value for row in case.throughput), default=0)


def verdict(entry: ModelResults) -> Iterator[str]:
    """Which setup to use. An emulated device says nothing of speed, and is never advised."""
    if not (cases := [case for case in entry.cases if not case.emulated]):
        return
    case, *others = sorted(cases, key=_one_text)
    row = case.latency[0]
    yield (
        f"For one text at a time, use {_keywords(case.setup)}: "
        f"{number(row.p50_ms.value)} ms for {row.median_tokens} tokens."
    )
    if others and (near := others[0].latency[0].p50_ms).low and near.low <= (row.p50_ms.high or 0):
        yield f"{_keywords(others[0].setup)} is as fast, as far as these rounds can tell."
    if _most_texts(case := max(cases, key=_most_texts)):
        batch = max(case.throughput, key=lambda row: row.texts_per_second.value)
        yield (
            f"For many texts, use {_keywords(case.setup)}: {number(_most_texts(case))} "
            f"texts a second in batches of {batch.batch_size}."
        )


def _keywords(setup: Setup) -> str:
    """As `edgebert.load` takes them."""
    threads = "" if setup.threads is None else f", threads={setup.threads}"
    return f'device="{setup.device}", engine="{setup.engine}"{threads}'


def overview_row(entry: ModelResults) -> Row:
    """The best that a model did, to follow its name."""
    case = min(entry.cases, key=_one_text)
    speed = figure(case.latency[0].p50_ms), str(case.latency[0].median_tokens)
    return *speed, figure(case.peak_memory_mb), number(entry.model.file_mb), str(case.setup)


def start_table(cases: Sequence[Case]) -> Table:
    def rows(case: Case) -> list[Row]:
        figures = (case.load_ms, case.first_answer_ms, case.peak_memory_mb)
        return [(str(case.rounds), *map(figure, figures))]

    header = ("Rounds", "Load, ms", "First answer, ms", "Peak memory, MB")
    return _table("Start and memory", header, cases, rows)


def latency_table(cases: Sequence[Case]) -> Table:
    energy = _has_energy(cases)

    def rows(case: Case) -> Iterator[Row]:
        for row in case.latency:
            times = map(figure, (row.p50_ms, row.p95_ms, row.p99_ms))
            yield _length(row), f"{row.p50_ms.samples:,}", *times, *_costs(row, energy)

    header = ("Tokens", "Calls", "p50, ms", "p95, ms", "p99, ms", *_cost_header(energy))
    return _table("Latency, one text a call", header, cases, rows)


def throughput_table(cases: Sequence[Case]) -> Table:
    energy = _has_energy(cases)

    def rows(case: Case) -> Iterator[Row]:
        for row in case.throughput:
            rate = row.texts_per_second
            yield str(row.batch_size), f"{rate.samples:,}", figure(rate), *_costs(row, energy)

    header = ("Batch", "Passes", "Texts/s", *_cost_header(energy))
    return _table("Throughput, mixed lengths", header, cases, rows)


def comparison_table(comparison: Comparison, entry: ModelComparison) -> Table:
    def row(change: Change) -> Row:
        values = figure(change.before), figure(change.now), f"{change.ratio:.2f}"
        return _changed(change), *values, change.verdict

    by_setup = groupby(entry.changes, lambda change: change.setup)
    groups = [(setup, list(map(row, changes))) for setup, changes in by_setup]
    header = ("Figure", "Before", "Now", "Ratio", "Verdict")
    return Table(f"Compared with {comparison.file}", header, groups)


def comparison_notes(comparison: Comparison, entry: ModelComparison) -> list[str]:
    began = f"The earlier run began at {format_time(comparison.started)}."
    return [began, *comparison.notes, *entry.notes]


def _table(
    title: str, header: Row, cases: Sequence[Case], rows: Callable[[Case], Iterable[Row]]
) -> Table:
    return Table(title, header, [(case.setup, list(rows(case))) for case in cases])


def _cpu_was_busy(case: Case) -> bool:
    """A model on the CPU keeps at least one core at work, unless something else takes it."""
    rates = ((row.cpu_ms_per_text, row.texts_per_second) for row in case.throughput)
    cores = [cpu.value / 1e3 * rate.value for cpu, rate in rates if cpu]
    return case.device == "cpu" and max(cores, default=1) < _MIN_CPU_SHARE


def _hardware(case: Case) -> str:
    return f"EMULATED on the {case.hardware}" if case.emulated else case.hardware


def _length(row: Latency) -> str:
    if row.median_tokens == row.up_to_tokens:
        return str(row.median_tokens)
    return f"~{row.median_tokens:,}"


def _has_energy(cases: Sequence[Case]) -> bool:
    return any(row.millijoules_per_text for case in cases for row in case.throughput)


def _cost_header(energy: bool) -> Row:
    return ("Tokenizer", "CPU ms/text", *(["mJ/text"] if energy else []))


def _costs(row: Latency | Throughput, energy: bool) -> Row:
    figures = [row.cpu_ms_per_text, *([row.millijoules_per_text] if energy else [])]
    return (f"{row.tokenizer_share:.1%}", *map(figure, figures))


def _changed(change: Change) -> str:
    name = _FIGURES[change.figure]
    if change.batch_size:
        return f"{name}, batch {change.batch_size}"
    if change.up_to_tokens:
        return f"{name}, up to {change.up_to_tokens} tokens"
    return f"{name}, longer texts" if change.figure in ("p50_ms", "p95_ms", "p99_ms") else name
