"""`eval --mistakes` and `--report`."""

import csv
import json
from html.parser import HTMLParser
from pathlib import Path

import pytest

import edgebert
from edgebert.cli.pages.evaluation import render_page
from edgebert_converters.data import Example
from edgebert_converters.scoring.outcomes import Labelled, Tagged, coverage

FIXTURES = Path(__file__).parents[1] / "fixtures"
CLASSIFIER, TAGGER = FIXTURES / "format1-classifier.ebert", FIXTURES / "format1-tagger.ebert"
TEXTS = ["Loved it.", "=SUM(A1:A9)", "<script>alert(1)</script> & co", "So dull", "Ada in Rome"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.parts, self.marks, self.mark = set(), [], [], None
        self.feed(html)
        self.text = "".join(self.parts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.mark = dict(attributes)["class"] if tag == "mark" else None

    def handle_endtag(self, tag):
        self.mark = None

    def handle_data(self, data):
        self.parts.append(data)
        if self.mark:
            self.marks.append((self.mark, data))


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def data(tmp_path):
    """Only the first row has the model's label."""
    classify = edgebert.Classifier(CLASSIFIER)
    rows = [
        {"ticket": at, "text": text, "label": (min if at else max)(p.scores, key=p.scores.get)}
        for at, (text, p) in enumerate(zip(TEXTS, classify.batch(TEXTS), strict=True))
    ]
    return write_lines(tmp_path / "data.jsonl", rows)


def test_wrong_rows_keep_their_columns_and_come_surest_first(command, data, tmp_path):
    assert command("eval", CLASSIFIER, "--data", data, "--mistakes", tmp_path / "m.csv")[0] == 0
    with (tmp_path / "m.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert list(rows[0]) == ["ticket", "text", "label", "expected", "predicted", "confidence"]
    assert sorted(row["ticket"] for row in rows) == ["1", "2", "3", "4"]
    confidences = [float(row["confidence"]) for row in rows]
    assert confidences == sorted(confidences, reverse=True)
    assert "'=SUM(A1:A9)" in [row["text"] for row in rows]


def test_the_page_shows_texts_as_text(command, data, tmp_path):
    assert command("eval", CLASSIFIER, "--data", data, "--report", tmp_path / "r.html")[0] == 0
    page = Page((tmp_path / "r.html").read_text("utf-8"))
    assert "svg" in page.tags
    assert not page.tags & {"script", "link", "img", "a"}
    assert [text in page.text for text in TEXTS] == [False, True, True, True, True]
    assert "Accuracy 20.0%" in " ".join(page.text.split())


def test_several_labels_are_listed(command, tiny_file, tmp_path):
    model = tiny_file("bert", "multi_label")
    given = sorted(edgebert.Classifier(model)("Loved it.").labels)
    others = sorted({"a", "b", "c"} - set(given))
    data = write_lines(
        tmp_path / "d.jsonl", [{"text": "Loved it.", "label": x} for x in (given, others)]
    )
    flags = ["--mistakes", tmp_path / "m.jsonl", "--report", tmp_path / "r.html"]
    assert command("eval", model, "--data", data, *flags)[0] == 0
    (row,) = read_lines(tmp_path / "m.jsonl")
    assert (row["expected"], row["predicted"]) == (others, given)


def test_a_taggers_mistakes_are_placed_in_their_sentence(command, tmp_path):
    record = {"tokens": ["Ada", "left", "."], "tags": ["B-SHIP", "O", "O"]}
    known = {"tokens": ["Bo"], "tags": ["B-PER"]}  # a file must share a type with the model
    data = write_lines(tmp_path / "d.jsonl", [record, known])
    flags = ["--mistakes", tmp_path / "m.jsonl", "--report", tmp_path / "r.html"]
    assert command("eval", TAGGER, "--data", data, *flags)[0] == 0
    (row,) = (row for row in read_lines(tmp_path / "m.jsonl") if "Ada" in row["sentence"])
    assert row["missed"] == [{"label": "SHIP", "text": "Ada", "start": 0, "end": 3}]
    found = edgebert.Tagger(TAGGER)(row["sentence"])
    assert [one["text"] for one in row["spurious"]] == [entity.text for entity in found]
    assert "missed SHIP" in Page((tmp_path / "r.html").read_text("utf-8")).text


def test_a_file_of_mistakes_is_replaced_only_until_it_is_corrected(command, tmp_path):
    record = {"tokens": ["Ada", "left", "."], "tags": ["O", "B-PER", "B-LOC"]}
    wrong = tmp_path / "m.jsonl"
    run = (
        "eval",
        TAGGER,
        "--data",
        write_lines(tmp_path / "d.jsonl", [record]),
        "--mistakes",
        wrong,
    )
    assert command(*run)[0] == command(*run)[0] == 0
    wrong.write_text(corrected := wrong.read_text().replace("B-LOC", "O"))
    status, _, error = command(*run)
    assert (status, "your corrections" in error, wrong.read_text()) == (1, True, corrected)


def test_overlapping_entities_are_both_marked():
    text, found = (
        "<b>New York</b>",
        edgebert.Entity(
            text="York</b>", label="<i>", start=7, end=15, score=0.9, start_utf16=7, end_utf16=15
        ),
    )
    page = Page(
        render_page(
            "m", "d", {"labels": {}}, [Tagged(Example(text), text, [("LOC", 3, 11)], [found])]
        )
    )
    assert page.marks[2:] == [("missed", "New "), ("missed spurious", "York"), ("spurious", "</b>")]
    assert not page.tags & {"b", "i"}


def test_a_page_with_nothing_wrong_or_nothing_found_says_so():
    for outcome in (Labelled(Example("a"), ("x",), ("x",), 1.0), Tagged(Example("a"), "a", [], [])):
        assert "There are none." in render_page("m", "d", {"labels": {}}, [outcome])


def test_the_page_says_how_to_apply_a_threshold():
    outcomes = [Labelled(Example("a"), ("x",), ("x",), 1.0)]
    assert "p.score >= 0.9" in render_page("m", "d", {"labels": {}}, outcomes)
    assert "p.scores.values()" in render_page("m", "d", {"labels": {}}, outcomes, multi_label=True)


def test_coverage_counts_what_reaches_the_threshold():
    judged = [(0.9, True), (0.9, False), (0.6, True), (0.2, False)]
    assert [coverage(judged, at) for at in (0.6, 0.9, 1)] == [(0.75, 2 / 3), (0.5, 0.5), (0, None)]


@pytest.mark.parametrize(
    ("model", "flags", "message"),
    [
        (CLASSIFIER, ["--mistakes", "m.txt"], "--mistakes must end in"),
        (CLASSIFIER, ["--mistakes", "data.jsonl"], "is an input"),
        (CLASSIFIER, ["--report", "r.csv"], "--report must end in"),
        (CLASSIFIER, ["--out-of-scope", "other"], "cannot tell"),
        (CLASSIFIER, ["--min-familiarity", "0.1"], "from fit, train and distill"),
        (TAGGER, ["--out-of-scope", "other"], "applies to classifiers"),
        (FIXTURES / "release1" / "Embedder.ebert", ["--report", "r.html"], "labels or tags"),
    ],
)
def test_a_flag_that_cannot_work_is_refused(command, data, monkeypatch, model, flags, message):
    monkeypatch.chdir(data.parent)
    status, _, error = command("eval", model, "--data", data, *flags)
    assert (status, message in error) == (1, True)
    assert list(data.parent.iterdir()) == [data]


def test_a_model_may_refuse_by_a_label_of_its_own(command, data):
    label = read_lines(data)[0]["label"]
    scores = json.loads(
        command("eval", CLASSIFIER, "--data", data, "--out-of-scope", label, "--json")[1]
    )
    assert scores["out_of_scope_recall"] == 1 / scores["out_of_scope_count"]


@pytest.mark.parametrize(("tag", "advised"), [(3, True), ("B-LOC", False)])
def test_a_score_near_0_on_numbered_tags_names_the_way_out(command, tmp_path, tag, advised):
    data = write_lines(tmp_path / "d.jsonl", [{"tokens": ["."], "tags": [tag]}])
    status, printed, told = command("eval", TAGGER, "--data", data, "--json")
    assert (status, json.loads(printed)["f1"]) == (0, 0)
    assert ("another order than the model" in told and "--label-names" in told) == advised
