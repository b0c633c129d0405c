"""Reading saved results, and setting new ones beside them."""

import dataclasses
import json
import re
from dataclasses import replace

import pytest
from bench_samples import CLASSIFIER, HERE, SAVED, around, saved_results

from edgebert.benchmark import comparison, results
from edgebert.benchmark.comparison import compare, judge
from edgebert.benchmark.results import Estimate
from edgebert.benchmark.saved import read_results
from edgebert_runtime.errors import InputError

LOAD = ("models", 0, "cases", 0, "load_ms")


@pytest.fixture
def read(tmp_path):
    def read_bytes(content):
        (tmp_path / "old.json").write_bytes(content)
        return read_results(str(tmp_path / "old.json"))

    return read_bytes


def edited(place, value):
    """The stored results with one value changed, or removed if it is `...`."""
    content = holder = json.loads(SAVED.read_text())
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    if value is ...:
        del holder[place[-1]]
    return json.dumps(content).encode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_format_1_is_read_whole_as_any_shell_saves_it(read, encoding):
    found = read(SAVED.read_text().replace("\n", "\r\n").encode(encoding))
    stored = json.loads(SAVED.read_text())
    assert json.loads(json.dumps(dataclasses.asdict(found)))["models"] == stored["models"]


def test_a_whole_number_may_have_a_point(read):
    assert repr(read(edited(("machine", "cores"), 8.0)).machine.cores) == "8"


def test_fields_of_a_later_release_are_passed_over(read):
    assert read(edited((*LOAD, "skew"), 3)) == saved_results()


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("format",), "other", "does not hold benchmark results"),
        (("format_version",), 2, "in format 2.*Upgrade edgebert"),
        (("format_version",), "1", "format_version is not valid"),
        (("machine",), ..., "damaged: machine is missing"),
        (("machine", "versions", "numpy"), 2, r"machine.versions\[.numpy.\] is not a string"),
        (("machine", "cores"), 2.5, "cores is not a whole number"),
        (("models",), 7, "models is not valid"),
        (("models", 0, "cases"), [], "holds no timings"),
        (LOAD, None, r"models\[0\].cases\[0\].load_ms.value is not valid"),
        ((*LOAD, "value"), True, "value is not a number"),
        ((*LOAD, "value"), float("nan"), "value is out of range"),
        ((*LOAD, "value"), 10**400, "value is out of range"),
        ((*LOAD, "value"), -1, "value is out of range"),
        ((*LOAD, "value"), 0, "load_ms is not above zero"),
        ((*LOAD, "value"), 1e12, "load_ms lies outside its interval"),
        ((*LOAD, "high"), None, "load_ms has half an interval"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_named_with_its_place(read, place, value, message):
    with pytest.raises(InputError, match=message):
        read(edited(place, value))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"[1]", "does not hold benchmark results"),
        (SAVED.read_bytes()[:500], r"not valid JSON at line \d+"),
        (CLASSIFIER.read_bytes(), "is not JSON"),
        (b"[" * 100_000, "is not JSON"),
    ],
    ids=["empty", "foreign", "cut short", "a model", "nested"],
)
def test_other_files_are_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_the_docs_name_every_field():
    text = (HERE.parents[1] / "docs" / "commands.md").read_text("utf-8")
    records = filter(
        dataclasses.is_dataclass, [*vars(results).values(), *vars(comparison).values()]
    )
    fields = {field.name for record in records for field in dataclasses.fields(record)}
    assert fields - set(re.findall(r"`(\w+)`", text)) == set()
    assert "p99_ms" in fields


@pytest.mark.parametrize(
    ("before", "now", "verdict"),
    [
        (around(100), around(80), "better"),
        (around(100), around(120), "worse"),
        (around(100), around(108), "within noise"),
        (around(100, 0), around(101, 0), "within noise"),
        (Estimate(100, 20, 500, 2), around(300), "noise unknown"),
        (Estimate(100, 20, 500, 2), around(900), "worse"),
        (Estimate(100, None, None, 900), around(500), "noise unknown"),
    ],
)
def test_only_a_change_beyond_the_noise_counts(before, now, verdict):
    assert judge(before, now) == verdict


def test_figures_are_matched_by_band_and_batch_size_not_by_position():
    (case,) = saved_results().models[0].cases

    def with_figures(bands, sizes, factor):
        latency = [replace(row, p50_ms=around(factor * row.up_to_tokens)) for row in bands]
        rates = [replace(row, texts_per_second=around(factor * row.batch_size)) for row in sizes]
        return saved_results(case={"latency": latency, "throughput": rates})

    earlier = with_figures(case.latency[1:], case.throughput[1:], 1)
    (found,) = compare(with_figures(case.latency, case.throughput, 2), earlier, "old.json").models
    assert found.notes == ()
    assert [
        (change.up_to_tokens, change.batch_size, change.ratio, change.verdict)
        for change in found.changes
        if change.figure in ("p50_ms", "texts_per_second")
    ] == [(48, None, 2, "worse"), (None, 8, 2, "better"), (None, 32, 2, "better")]


@pytest.mark.parametrize(
    ("changes", "note", "compared"),
    [
        ({"model": {"hash": "0", "name": "b.ebert"}}, "models differ.*b.ebert", True),
        ({"texts": {"hash": "0", "file": "mine.csv"}}, "texts differ.*mine.csv", True),
        ({"case": {"threads": 7}}, "only earlier: cpu, onnxruntime, 7 threads", False),
    ],
)
def test_what_is_not_alike_is_said(changes, note, compared):
    (found,) = compare(saved_results(), saved_results(**changes), "old.json").models
    assert re.search(note, " ".join(found.notes))
    assert bool(found.changes) == compared


def test_another_machine_is_named():
    now = saved_results(case={"device": "gpu", "hardware": "New GPU"})
    earlier = saved_results(case={"device": "gpu", "hardware": "Old GPU"})
    machine = replace(earlier.machine, processor="Board", versions={"numpy": "1.26"})
    found = compare(now, replace(earlier, machine=machine), "old.json")
    assert [note.split(",")[0] for note in (*found.notes, *found.models[0].notes)] == [
        "The processor was Board",
        "numpy was 1.26",
        "The gpu was Old GPU",
    ]


def test_among_several_models_the_hash_decides_and_then_the_name():
    def holding(*models):
        entries = [saved_results(model={"name": n, "hash": h}).models[0] for n, h in models]
        return replace(saved_results(), models=entries)

    now = holding(("a", "2"), ("a", "3"), ("c", "4"))
    found = compare(now, holding(("a", "1"), ("b", "2")), "old.json")
    assert [entry.earlier_name for entry in found.models] == ["b", "a", None]
