"""The page and the terminal's tables, from stored results."""

import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from bench_samples import around, saved_results

from edgebert.benchmark import tables
from edgebert.benchmark.comparison import compare
from edgebert.benchmark.results import Estimate, Failure
from edgebert.cli import bench_output
from edgebert.cli.pages.bench import render_page

ODD = '</title><b>R&D</b> "new" \x1b[1m\u202e\udce9'
SHOWN = r'</title><b>R&D</b> "new" \x1b[1m\u202e\udce9'


class Parsed(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def shape(self):
        return [(tag, list(attributes)) for tag, attributes in self.elements]

    def values(self, wanted, attribute):
        return [float(found[attribute]) for tag, found in self.elements if tag == wanted]


def plots_of(*changes):
    """The plots of a model that has a case for each set of changes to the stored one."""
    cases = tuple(saved_results(case=case).models[0].cases[0] for case in changes)
    entry = replace(saved_results().models[0], cases=cases)
    page = render_page(replace(saved_results(), models=(entry,)), None)
    return list(map(Parsed, re.findall("<figure>.*?</figure>", page, re.DOTALL)))


def named_everywhere(name):
    results = saved_results(
        model={"name": name, "source": name, "labels": (name,)},
        texts={"file": name},
        failures=(Failure("gpu", "openvino", None, name),),
    )
    results = replace(results, models=results.models * 2)
    earlier = saved_results(model={"name": name, "hash": "0"})
    return results, compare(results, replace(earlier, started=name), name)


def test_names_stay_text_in_the_page():
    odd, plain = (Parsed(render_page(*named_everywhere(name))) for name in (ODD, "NAME"))
    assert odd.shape() == plain.shape()
    assert odd.text == plain.text.replace("NAME", SHOWN)


def test_names_stay_text_in_the_terminal(capsys):
    bench_output.show(*named_everywhere("NAME"))
    places = capsys.readouterr().out.count("NAME")
    bench_output.show(*named_everywhere(ODD[:-1]))
    assert capsys.readouterr().out.count(SHOWN.removesuffix(r"\udce9")) == places > 10


def test_the_page_needs_nothing_but_itself():
    page = render_page(saved_results(), None)
    assert page.count('role="img"') == 4
    assert not any(word in page for word in ("<script", "href", "src=", "url(", "@import", "://"))


@pytest.mark.parametrize("values", [[1], [5, 5], [0.003, 2, 90_000], [99, 100]])
def test_points_stay_in_the_plot_and_in_order(values):
    (case,) = saved_results().models[0].cases
    points = [(2**at, around(value, 0.9)) for at, value in enumerate(values)]
    latency = (replace(case.latency[0], median_tokens=x, p50_ms=y) for x, y in points)
    rates = (replace(case.throughput[0], batch_size=x, texts_per_second=y) for x, y in points)
    for plot in plots_of({"latency": tuple(latency), "throughput": tuple(rates)})[:2]:
        xs, ys = plot.values("circle", "cx"), plot.values("circle", "cy")
        assert (xs, ys) == (sorted(set(xs)), sorted(ys, reverse=True))
        paths = [re.split("[ V]", found["d"]) for tag, found in plot.elements if tag == "path"]
        assert len(xs) == len(paths) == len(values)
        assert all(0 < float(y) < 250 for y in [*ys, *(y for _, *ends in paths for y in ends)])


def test_bars_start_at_zero():
    plot = plots_of({"load_ms": around(100)}, {"load_ms": around(400)})[2]
    short, long = plot.values("rect", "width")
    assert long / short == pytest.approx(4, 0.01)


@pytest.mark.parametrize(
    ("estimate", "shown"),
    [
        (None, "-"),
        (Estimate(0.012345, None, None, 1), "0.0123 ±?"),
        (Estimate(9.996, 9, 10.1, 9), "10.0 ±10%"),
        (Estimate(12345.6, 12345.6, 12345.6, 9), "12,346 ±1%"),
        (Estimate(10, 1, 100, 9), "10.0 ±?"),
    ],
)
def test_a_figure_shows_how_well_it_is_known(estimate, shown):
    assert tables.figure(estimate) == shown


def with_throughput(device="cpu", **figures):
    row = replace(saved_results().models[0].cases[0].throughput[0], **figures)
    return saved_results(case={"device": device, "throughput": (row,)}).models[0]


def test_energy_gets_a_column_where_it_was_measured():
    assert "mJ/text" not in tables.throughput_table(with_throughput().cases).header
    table = tables.throughput_table(with_throughput(millijoules_per_text=around(42, 0)).cases)
    ((_, (row,)),) = table.groups
    assert dict(zip(table.header, row, strict=True))["mJ/text"] == "42.0 ±1%"


@pytest.mark.parametrize(
    ("device", "cpu_ms", "warns"), [("cpu", 5, 1), ("cpu", 10, 0), ("npu", 1, 0)]
)
def test_a_busy_machine_is_noticed(device, cpu_ms, warns):
    entry = with_throughput(device, texts_per_second=around(100), cpu_ms_per_text=around(cpu_ms))
    assert sum("busy" in line for line in tables.problems(entry)) == warns


def test_an_emulator_is_not_passed_off_as_a_device():
    results = saved_results(case={"device": "gpu", "hardware": "CPU", "emulated": True})
    assert dict(tables.machine_facts(results))["GPU"] == "EMULATED on the CPU"


def test_the_page_opens_with_the_setup_to_use():
    (case,) = saved_results().models[0].cases

    def taking(ms, **setup):
        latency = replace(case.latency[0], p50_ms=around(ms, 0.01), median_tokens=12)
        throughput = replace(
            case.throughput[0], texts_per_second=around(ms * 100, 0.01), batch_size=8
        )
        return replace(case, latency=(latency,), throughput=(throughput,), **setup)

    cases = (
        taking(5, engine="onnxruntime", threads=None),
        taking(2, engine="native", threads=1),
        taking(1, device="npu", emulated=True),
    )
    entry = replace(saved_results().models[0], cases=cases)
    text = Parsed(render_page(replace(saved_results(), models=(entry,)), None)).text
    one, many = tables.verdict(entry)
    assert one.endswith('device="cpu", engine="native", threads=1: 2.00 ms for 12 tokens.')
    assert many.endswith('engine="onnxruntime": 500 texts a second in batches of 8.')
    assert text.index(one) < text.index("Median latency")
