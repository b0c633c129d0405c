"""Results as one HTML page that needs no scripts, no network and no other file."""

from collections.abc import Iterable, Iterator, Sequence
from importlib import resources

from edgebert.benchmark import tables
from edgebert.benchmark.comparison import Comparison, ModelComparison
from edgebert.benchmark.markup import Markup, element
from edgebert.benchmark.plots import Bar, Line, bar_plot, line_plot, swatch
from edgebert.benchmark.results import Case, ModelResults, Results, Setup

Styles = dict[Setup, str]

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_KEY = (*tables.KEY, "In the plots, pale bands and thin lines show the same intervals.")
_COLOURS, _DASHES = 7, 4  # as many as page.css defines


def render_page(results: Results, comparison: Comparison | None) -> str:
    styles = _styles(case.setup for entry in results.models for case in entry.cases)
    sections = [_overview(results.models)]
    for at, entry in enumerate(results.models):
        compared = _comparison(comparison, comparison.models[at], styles) if comparison else ()
        sections.append(element("section", *_model(entry, styles), *compared))
    body = element(
        "main",
        element("h1", "edgebert bench"),
        element(
            "p", f"{results.machine.processor}, {tables.moment(results.started)}", class_="quiet"
        ),
        *sections,
        element("section", element("h2", "This machine"), _facts(tables.machine_facts(results))),
        element("section", element("h2", "Reading the figures"), _notes(_KEY)),
    )
    page = element("html", _head(results), element("body", body), lang="en")
    return f"<!doctype html>\n{page}\n"


def _head(results: Results) -> Markup:
    names = ", ".join(entry.model.name for entry in results.models)
    style = (resources.files(__package__) / "page.css").read_text("utf-8")
    return element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        element("title", f"edgebert bench: {names}"),
        element("style", Markup(style)),
    )


def _styles(setups: Iterable[Setup]) -> Styles:
    """A colour for each device and engine, and within it a dash for each thread count."""
    grouped: dict[tuple[str, str], list[Setup]] = {}
    for setup in dict.fromkeys(setups):
        grouped.setdefault((setup.device, setup.engine), []).append(setup)
    return {
        setup: f"colour{colour % _COLOURS} dash{dash % _DASHES}"
        for colour, members in enumerate(grouped.values())
        for dash, setup in enumerate(members)
    }


def _overview(models: Sequence[ModelResults]) -> Markup:
    """With several models, the best that each did."""
    if len(models) < 2:
        return Markup()
    rows = [
        element("tr", element("th", entry.model.name, scope="row"), *_best_cells(entry))
        for entry in models
        if entry.cases
    ]
    header = ("Model", "p50, ms", "Tokens", "Peak memory, MB", "File, MB", "Quickest setup")
    return element("section", _scrolling("Overview", header, element("tbody", *rows)))


def _best_cells(entry: ModelResults) -> Iterator[Markup]:
    case = min(entry.cases, key=lambda case: case.latency[0].p50_ms.value)
    shortest = case.latency[0]
    speed = tables.figure(shortest.p50_ms), str(shortest.median_tokens)
    size = tables.figure(case.peak_memory_mb), tables.number(entry.model.file_mb)
    return map(_cell, (*speed, *size, str(case.setup)))


def _model(entry: ModelResults, styles: Styles) -> Iterator[Markup]:
    yield element("h2", entry.model.name)
    yield _facts(tables.model_facts(entry))
    yield from (element("p", line, class_="problem") for line in tables.problems(entry))
    if cases := entry.cases:
        keys = (element("li", swatch(styles[case.setup]), str(case.setup)) for case in cases)
        yield element("ul", *keys, class_="legend")
        yield element("div", *_plots(cases, styles), class_="plots")
        for build in (tables.latency_table, tables.throughput_table, tables.start_table):
            table = build(cases)
            yield element("h3", table.title)
            yield _table(table, styles)


def _plots(cases: Sequence[Case], styles: Styles) -> Iterator[Markup]:
    latency, throughput, loads, peaks = [], [], [], []
    for case in cases:
        name, style = str(case.setup), styles[case.setup]
        latency.append(Line(name, style, [(r.median_tokens, r.p50_ms) for r in case.latency]))
        rates = [(row.batch_size, row.texts_per_second) for row in case.throughput]
        throughput.append(Line(name, style, rates))
        loads.append(Bar(name, style, case.load_ms))
        if case.peak_memory_mb:
            peaks.append(Bar(name, style, case.peak_memory_mb))
    yield line_plot("Median latency, ms (log scale)", "Tokens", latency, logarithmic=True)
    yield line_plot("Throughput, texts a second", "Batch size", throughput, logarithmic=False)
    yield bar_plot("Load time, ms", loads)
    if peaks:
        yield bar_plot("Peak memory, MB", peaks)


def _comparison(comparison: Comparison, entry: ModelComparison, styles: Styles) -> Iterator[Markup]:
    table = tables.comparison_table(comparison, entry)
    yield element("h3", table.title)
    yield _notes(tables.comparison_notes(comparison, entry))
    if table.groups:
        yield _table(table, styles)


def _table(table: tables.Table, styles: Styles) -> Markup:
    def group(setup: Setup, rows: Sequence[tables.Row]) -> Markup:
        label = element("span", swatch(styles[setup]), str(setup))
        heading = element("th", label, colspan=len(table.header), scope="rowgroup")
        lines = (element("tr", *map(_cell, row)) for row in rows)
        return element("tbody", element("tr", heading), *lines)

    return _scrolling(table.title, table.header, *(group(*entry) for entry in table.groups))


def _scrolling(title: str, header: tables.Row, *bodies: Markup) -> Markup:
    """A table that scrolls by itself on a narrow screen, by keyboard too."""
    names = (element("th", name, scope="col") for name in header)
    table = element("table", element("thead", element("tr", *names)), *bodies)
    return element("div", table, class_="scrolls", role="region", aria_label=title, tabindex=0)


def _cell(text: str) -> Markup:
    value, sign, margin = text.partition(" ±")
    if sign or text == "-":
        return element("td", value, element("small", sign + margin))
    return element("td", text, class_=text) if text in ("better", "worse") else element("td", text)


def _facts(facts: Iterable[tuple[str, str]]) -> Markup:
    pairs = ((element("dt", name), element("dd", value)) for name, value in facts)
    return element("dl", *(part for pair in pairs for part in pair))


def _notes(notes: Iterable[str]) -> Markup:
    return element("ul", *(element("li", note) for note in notes), class_="notes")
