"""Print what `edgebert bench` measured."""

import dataclasses

from edgebert.benchmark import tables
from edgebert.benchmark.comparison import Comparison
from edgebert.benchmark.results import FORMAT, FORMAT_VERSION, Results
from edgebert.cli import terminal


def show_json(results: Results, comparison: Comparison | None) -> None:
    terminal.show_json(
        {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            **dataclasses.asdict(results),
            "comparison": dataclasses.asdict(comparison) if comparison else None,
        }
    )


def show(results: Results, comparison: Comparison | None) -> None:
    terminal.show_table(tables.machine_facts(results))
    for at, entry in enumerate(results.models):
        _show_paragraph(f"== {entry.model.name} ==")
        terminal.show_table(tables.model_facts(entry))
        for build in (tables.start_table, tables.latency_table, tables.throughput_table):
            _show_table(build(entry.cases))
        for problem in tables.problems(entry):
            _show_paragraph(*problem.split("\n"))
        if comparison:
            compared = comparison.models[at]
            _show_paragraph(*tables.comparison_notes(comparison, compared))
            _show_table(tables.comparison_table(comparison, compared))
        if lines := list(tables.verdict(entry)):
            _show_paragraph(*lines)
    _show_paragraph(*tables.KEY)


def _show_paragraph(*lines: str) -> None:
    for line in ("", *lines):
        terminal.show(line)


def _show_table(table: tables.Table) -> None:
    rows = [
        ("" if at else f"  {setup}", *row)
        for setup, group in table.groups
        for at, row in enumerate(group)
    ]
    if rows:
        _show_paragraph(table.title)
        terminal.show_table([("", *table.header), *rows])
