"""Labels as labelling tools and data libraries write them."""

import csv
import io
import json
import random
import sys

import pyarrow
import pyarrow.parquet
import pytest
from reading import read, rows, texts

from edgebert._data import examples_in
from edgebert_converters.data import ReadOptions, read_examples
from edgebert_converters.data.json_files import value_records
from edgebert_converters.data.records import examples_of
from edgebert_runtime.errors import InputError, MissingExtraError

EMPTY, TEXT = "It rained.", "Mara Quill left  Lisbon."
SPANS = [(0, 10, "PER"), (17, 23, "LOC")]
OBJECTS = [{"start": start, "end": end, "label": label} for start, end, label in SPANS]
REGIONS = [{"start": a, "end": b, "text": TEXT[a:b], "labels": [label]} for a, b, label in SPANS]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(*records):
    """As pandas writes them."""
    writer = csv.DictWriter(content := io.StringIO(), records[0])
    writer.writeheader()
    writer.writerows(records)
    return content.getvalue()


def annotation(*values, name="label", **more):
    return {"result": [{"from_name": name, "value": value} for value in values], **more}


def task(text, *annotations):
    return {"id": 1, "data": {"text": text}, "annotations": annotations}


SPAN_FORMS = {
    "doccano": lambda text, n: {"id": n, "text": text, "label": SPANS[:n]},
    "doccano's data": lambda text, n: {"data": text, "label": SPANS[:n]},
    "doccano's relations": lambda text, n: {
        "text": text,
        "entities": [{"start_offset": a, "end_offset": b, "label": c} for a, b, c in SPANS[:n]],
    },
    "Prodigy": lambda text, n: {"text": text, "spans": OBJECTS[:n], "answer": "accept"},
    "spaCy's Doc": lambda text, n: {"text": text, "ents": OBJECTS[:n]},
    "spaCy's groups": lambda text, n: {"text": text, "spans": {"sc": OBJECTS[:n]}},
    "spaCy's pairs": lambda text, n: [text, {"entities": SPANS[:n]}],
    "Label Studio": lambda text, n: task(text, annotation(*REGIONS[:n])),
    "Label Studio's short form": lambda text, n: {"text": text, "label": REGIONS[:n]},
}


@pytest.mark.parametrize("form", SPAN_FORMS)
def test_spans(tmp_path, caplog, form):
    records = [SPAN_FORMS[form](*both) for both in [(EMPTY, 0), (TEXT, 2), (EMPTY, 0)]]
    files = {"a.json": json.dumps(records)}
    if form not in ("spaCy's pairs", "Label Studio", "doccano's data"):
        files["a.csv"] = table(*records)
    for name, content in files.items():
        first, second, third = read(tmp_path / name, content, labelled=True)
        assert (second.text, second.words) == (TEXT, ("Mara", "Quill", "left", "Lisbon", "."))
        assert second.tags == ("B-PER", "I-PER", "O", "B-LOC", "O")
        assert first.tags == third.tags == ("O", "O", "O")
        assert read(tmp_path / name, content) == [first, second, third]
    unmarked = ["2 row(s) have no span"] * 4 if form == "doccano" else []
    assert [note[:21] for note in caplog.messages] == unmarked


def test_spans_that_cut_a_word_or_overlap_are_counted(tmp_path, caplog):
    spans = [(0, 4, "NAME"), (0, 10, "PER"), (5, 15, "X"), (17, 20, "LOC")]
    (example,) = read(tmp_path / "a.jsonl", lines({"text": TEXT, "label": spans}), labelled=True)
    assert example.words == ("Mara", "Quill", "left", "Lis", "bon", ".")
    assert example.tags == ("B-PER", "I-PER", "O", "B-LOC", "O", "O")
    assert [note[:14] for note in caplog.messages] == ["2 span(s) over", "1 span(s) cut "]


def test_a_tools_own_tokens_are_the_words(tmp_path):
    tokens = [{"start": 0, "end": 3}, {"start": 3, "end": 5}]
    content = lines({"text": "don't", "tokens": tokens, "answer": "accept"})
    (example,) = read(tmp_path / "a.jsonl", content, labelled=True)
    assert (example.words, example.tags) == (("don", "'t"), ("O", "O"))


@pytest.mark.parametrize("start", [None, 1])
def test_tokens_that_do_not_spell_the_text_lose_none_of_it(tmp_path, start):
    tokens = [{"start": start, "end": 2}, {"start": 3, "end": 10}]
    content = lines({"text": EMPTY, "tokens": tokens, "answer": "accept"})
    assert read(tmp_path / "a.jsonl", content, labelled=True)[0].words == ("It", "rained", ".")


@pytest.mark.parametrize("written", [float, str])
def test_offsets_need_not_be_written_as_integers(tmp_path, written):
    spans = [{"start": written(a), "end": written(b), "label": c} for a, b, c in SPANS]
    content = lines({"text": TEXT, "tokens": [], "spans": spans, "answer": "accept"})
    (example,) = read(tmp_path / "a.jsonl", content, labelled=True)
    assert example.tags == ("B-PER", "I-PER", "O", "B-LOC", "O")


@pytest.mark.parametrize("span", [{"start": 0, "end": 4}, {**OBJECTS[0], "start": 0.5}])
def test_a_span_that_cannot_be_read_does_not_count_as_no_entity(tmp_path, span):
    content = lines({"text": TEXT, "tokens": [], "spans": [span], "answer": "accept"})
    with pytest.raises(InputError, match="Line 1: A span needs"):
        read(tmp_path / "a.jsonl", content, labelled=True)


def test_offsets_in_utf16_are_mended_by_the_spans_text(tmp_path):
    region = {"start": 3, "end": 7, "text": "Mara", "labels": ["PER"]}
    (example,) = read(
        tmp_path / "a.json", lines(task("🙂 Mara", annotation(region))), labelled=True
    )
    assert (example.words, example.tags) == (("🙂", "Mara"), ("O", "B-PER"))


PARTY = "🎉🎉 Ada moved to Paris last week"


@pytest.mark.parametrize("shift", [0, 2], ids=["characters", "utf-16"])
def test_offsets_count_what_lands_on_words_throughout_the_file(tmp_path, caplog, shift):
    records = [
        {"text": "🎉🎉 A B", "label": [[3 + shift, 4 + shift, "X"]]},
        {"text": "🎉🎉 A B C", "label": [[3 + shift, 4 + shift, "X"]]},  # fits either way
        {"text": PARTY, "label": [[3 + shift, 6 + shift, "X"], [16 + shift, 21 + shift, "X"]]},
    ]
    for part in (records[1:], records):
        examples = read(tmp_path / "a.jsonl", lines(*part), labelled=True)
        tagged = [w for e in examples for w, tag in zip(e.words, e.tags, strict=True) if tag != "O"]
        assert tagged == ["A"] * (len(part) - 1) + ["Ada", "Paris"]
    assert not caplog.messages


def test_doccanos_offsets_in_a_script_without_spaces(tmp_path):
    record = {
        "id": 1,
        "text": "🎉今日は東京タワーに行く",
        "label": [[5, 10, "LOC"]],
        "Comments": [],
    }
    (example,) = read(tmp_path / "a.jsonl", lines(record), labelled=True)
    inside = [word for word, tag in zip(example.words, example.tags, strict=True) if tag != "O"]
    assert "".join(inside) == "東京タワー"


@pytest.mark.parametrize("key", ["spans", "label"])
def test_a_span_with_other_keys_is_told_the_right_ones(tmp_path, key):
    content = lines({"text": TEXT, key: [{"entity_type": "PER", "start_position": 0}]})
    with pytest.raises(InputError, match=r"'start' and 'end'.*'label'.*has 'entity_type'"):
        read(tmp_path / "a.jsonl", content, labelled=True)
    assert texts(read(tmp_path / "a.jsonl", content)) == [TEXT]


@pytest.mark.parametrize(("name", "write"), [("a.jsonl", lines), ("a.csv", table)])
def test_prodigys_annotation_wins_over_a_leftover_label(tmp_path, caplog, name, write):
    def first(**more):
        record = {"text": TEXT, "label": "old", "answer": "accept", **more}
        return read(tmp_path / name, write(record), labelled=True)[0]

    assert first(accept=["new"]).label == "new"
    assert first(spans=OBJECTS, _view_id="classification").label == "old"
    example = first(spans=[OBJECTS[0] | {"answer": "reject"}, OBJECTS[1] | {"answer": "accept"}])
    assert (example.label, example.tags) == (None, ("O", "O", "O", "B-LOC", "O"))
    assert caplog.messages == ["1 span(s) were rejected or ignored, and are left out."]
    with pytest.raises(InputError, match="yes or no on single spans"):
        first(spans=OBJECTS[:1], _view_id="ner")


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("id,text,label\n1,a,A#B\n2,b,A\n3,c,C#\n", [("A", "B"), "A", "C#"]),
        ("id,text,label,Comments\n1,a,C##Java,\n", [("C#", "Java")]),
        ("id,text,label\n1,a,FOOD#PRICE\n2,b,FOOD#TASTE\n", ["FOOD#PRICE", "FOOD#TASTE"]),
    ],
)
def test_doccano_joins_labels_with_a_hash(tmp_path, content, labels):
    assert [each.label for each in read(tmp_path / "a.csv", content, labelled=True)] == labels


def short_form(name, *rows, **data):
    """JSON-MIN or CSV, from each annotation's task and its controls."""
    records = [
        {"text": TEXT, **data, "id": task, **(controls or {}), "annotator": 1}
        | {"annotation_id": None if controls is None else number}
        for number, (task, controls) in enumerate(rows)
    ]
    if name.endswith(".json"):
        return json.dumps(records)
    keys = sorted({key for record in records for key in record})
    cells = ({key: record.get(key) for key in keys} for record in records)
    return table(
        *({k: json.dumps(v) if isinstance(v, list) else v for k, v in c.items()} for c in cells)
    )


@pytest.mark.parametrize("name", ["a.json", "a.csv"])
def test_label_studios_short_forms(tmp_path, caplog, name):
    def examples(*rows, labelled=True):
        return read(tmp_path / name, short_form(name, *rows), labelled=labelled)

    assert examples((1, {"score": [{"rating": 4}]}))[0].label == "4"
    assert examples((1, {"weight": [{"number": 2.5}]}))[0].label == "2.5"
    none, some = examples((1, {}), (2, {"ner": REGIONS}), (2, {"ner": REGIONS[::-1]}))
    assert (set(none.tags), some.tags[0]) == ({"O"}, "B-PER")
    assert not caplog.messages

    x, y = {"sentiment": "x"}, {"sentiment": "y"}
    tasks = [(1, x), (1, y), (2, y), (2, y), (3, None)]
    assert [each.label for each in examples(*tasks)] == ["y"]
    assert "1 row(s) have annotations that disagree" in caplog.text
    assert "1 row(s) have no annotation" in caplog.text
    assert [each.label for each in examples(*tasks, labelled=False)] == [None, None, "y", "y", None]


def test_label_studios_annotation_wins_over_a_leftover_label(tmp_path):
    def label(name, **options):
        content = short_form(name, (1, {"sentiment": "new"}), label="old")
        return read(tmp_path / name, content, labelled=True, **options)[0].label

    assert label("a.json") == label("a.csv", label_column="sentiment") == "new"
    with pytest.raises(InputError, match=r"'label', 'sentiment'. Choose with --label-column"):
        label("a.csv")  # whose sorted columns do not tell which is the annotation


LABEL_FILES = {
    "cats.jsonl": lines(
        {"text": "a", "cats": {"x": 1.0, "y": 0.0}}, {"text": "b", "cats": {"x": True, "y": 1}}
    ),
    "studio.json": json.dumps(
        [task("a", annotation({"choices": ["x"]})), task("b", annotation({"choices": ["y", "x"]}))]
    ),
    "short.jsonl": lines(
        {"text": "a", "topic": "x"}, {"text": "b", "topic": {"choices": ["x", "y"]}}
    ),
    "choice.jsonl": lines(
        {"text": "a", "accept": [7], "options": [{"id": 7, "text": "x"}], "answer": "accept"},
        {"text": "b", "accept": ["x", "y"], "answer": "accept"},
    ),
    "one-hot.csv": "id,text,x,y\n0,a,1,\n1,b,1.0E+00,TRUE\n",
    "one-hot.jsonl": lines({"text": "a", "x": 1, "y": 0}, {"text": "b", "x": True, "y": True}),
    "fasttext.txt": "__label__x a\n\n__label__x b __label__y __comment__a note\n",
    "pandas.csv": "text,labels\na,x\nb,\"['x', 'y']\"\n",
    "numpy.csv": "text,labels\na,x\nb,['x' 'y']\n",
}


@pytest.mark.parametrize("name", LABEL_FILES)
def test_labels(tmp_path, name):
    examples = read(tmp_path / name, LABEL_FILES[name], labelled=True)
    assert rows(examples) == [("a", "x"), ("b", ("x", "y"))]
    assert texts(read(tmp_path / name, LABEL_FILES[name])) == ["a", "b"]


def test_doccanos_fasttext_lines_may_be_quoted(tmp_path):
    content = '"__label__x Well, ""a"" "\n"__label__y b\nc\nd\ne "\n__label__x "f" \n'
    examples = read(tmp_path / "a.txt", content, labelled=True)
    assert rows(examples) == [('Well, "a"', "x"), ("b\nc\nd\ne", "y"), ('"f"', "x")]
    assert [example.line for example in examples] == [1, 2, 6]


def test_a_plain_label_wins_over_other_annotations(tmp_path):
    content = lines({"text": TEXT, "label": "x", "score": {"y": 1}, "entities": OBJECTS})
    assert rows(read(tmp_path / "a.jsonl", content, labelled=True)) == [(TEXT, "x")]
    assert read(tmp_path / "a.jsonl", content, label_column="entities")[0].tags[0] == "B-PER"


def test_one_hot_columns_can_be_named(tmp_path):
    content = "text,x,y,checked\na,0,1,1\n"
    assert rows(read(tmp_path / "a.csv", content, label_column="x,y")) == [("a", "y")]


def test_a_stray_cell_does_not_drop_a_one_hot_column(tmp_path):
    content = "text,x,y,z,likes\na,1,0,1,0\nb,0,1,0,7\nc,{},1,0,1\n"
    assert rows(read(tmp_path / "a.csv", content.format(0), labelled=True))[0] == ("a", ("x", "z"))
    with pytest.raises(InputError, match="Line 4: 'x' must be 0 or 1"):
        read(tmp_path / "a.csv", content.format("n/a"), labelled=True)


@pytest.mark.parametrize("tags", ['"[1, 0]"', "[1 0]"])
def test_words_and_tags_in_cells(tmp_path, tags):
    content = f"tokens,ner_tags\n['Mara' 'left'],{tags}\n"
    (example,) = read(tmp_path / "a.csv", content, labelled=True, label_names="O,B-PER")
    assert (example.words, example.tags) == (("Mara", "left"), ("B-PER", "O"))


@pytest.mark.parametrize(("name", "write"), [("a.jsonl", lines), ("a.csv", table)])
def test_prodigys_rejected_and_ignored_rows_are_left_out(tmp_path, caplog, name, write):
    answers = ["reject", "accept", "ignore", "reject"]
    content = write(*({"text": each, "label": "x", "answer": each} for each in answers))
    assert rows(read(tmp_path / name, content, labelled=True)) == [("accept", "x")]
    assert [note[:33] for note in caplog.messages] == [
        "2 row(s) have the answer 'reject'",
        "1 row(s) have the answer 'ignore'",
    ]
    assert [each.label for each in read(tmp_path / name, content)] == [None, "x", None, None]
    assert [each.label for each in read(tmp_path / name, content, label_column="answer")] == answers


@pytest.mark.parametrize(("name", "write"), [("a.jsonl", lines), ("a.csv", table)])
def test_prodigys_verdict_holds_where_the_text_has_another_key(tmp_path, name, write):
    verdicts = {"a": "reject", "b": "accept"}
    records = [{"body": k, "label": "x", "answer": v, "_task_hash": 5} for k, v in verdicts.items()]
    assert rows(read(tmp_path / name, write(*records), labelled=True)) == [("b", "x")]


def test_label_studio_tasks_need_one_verdict(tmp_path, caplog):
    x, y = annotation({"choices": ["x"]}), annotation({"choices": ["y"]})
    tasks = [
        task("agreed", x, x),
        task("settled", x, y | {"ground_truth": True}),
        task("disputed", x, y),
        task("skipped", x | {"was_cancelled": True}),
    ]
    examples = read(tmp_path / "a.json", json.dumps(tasks), labelled=True)
    assert rows(examples) == [("agreed", "x"), ("settled", "y")]
    assert "1 row(s) have annotations that disagree" in caplog.text
    assert "1 row(s) have no annotation" in caplog.text


@pytest.mark.parametrize(
    ("label", "expected"),
    [(1, "2"), ("LABEL_2", "3"), ("other", "other"), ("0|2", ("1", "3")), ([0, 1, 1], ("2", "3"))],
)
def test_label_names_name_the_ids(tmp_path, label, expected):
    record, names = {"text": "a", "label": label}, ["1", "2", "3"]
    assert read(tmp_path / "a.jsonl", lines(record), label_names=names)[0].label == expected
    assert next(examples_in([record], ReadOptions(label_names=names), True)).label == expected


def test_a_folder_for_each_label(tmp_path):
    for name in ("pos/1.txt", "neg/1.txt", "neg/.DS_Store", "README"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"In\n{name}\n")
    expected = [("In\nneg/1.txt", "neg"), ("In\npos/1.txt", "pos")]
    assert rows(read_examples(tmp_path, labelled=True)) == expected
    (tmp_path / "pos" / "table.csv").touch()
    with pytest.raises(InputError, match="a subfolder of text files for each label"):
        list(read_examples(tmp_path))


def parquet(columns, features=None):
    metadata = features and {"huggingface": json.dumps({"info": {"features": features}})}
    pyarrow.parquet.write_table(pyarrow.table(columns, metadata=metadata), content := io.BytesIO())
    return content.getvalue()


def test_parquet(tmp_path, monkeypatch):
    path, content = tmp_path / "data", parquet({"text": ["a", "b"], "label": [1, 0]})
    assert rows(read(path, content, labelled=True)) == [("a", "1"), ("b", "0")]
    with pytest.raises(InputError, match="damaged"):
        read(path, content[:-20])
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(MissingExtraError, match="'parquet' extra"):
        read(path, content)


def test_parquet_names_its_own_ids(tmp_path):
    features = {"ner_tags": {"feature": {"names": ["O", "B-PER"], "_type": "ClassLabel"}}}
    content = parquet({"tokens": [["Mara", "left"]], "ner_tags": [[1, 0]]}, features)
    assert read(tmp_path / "a.parquet", content)[0].tags == ("B-PER", "O")
    assert read(tmp_path / "a.parquet", content, label_names="O,B-X")[0].tags == ("B-X", "O")


def damaged(value, rng):
    if rng.random() < 0.08:
        return rng.choice([None, -1, 1.5, True, "", "x", [], {}, [[]], [{}], [None], {"x": []}])
    if isinstance(value, dict):
        return {key: damaged(item, rng) for key, item in value.items() if rng.random() > 0.05}
    return [damaged(item, rng) for item in value] if isinstance(value, list | tuple) else value


def test_damaged_exports_give_examples_or_an_input_error():
    rng, outcomes = random.Random(0), set()
    records = [form(TEXT, 2) for form in SPAN_FORMS.values()]
    for name in ("cats.jsonl", "short.jsonl", "choice.jsonl", "one-hot.jsonl"):
        records += map(json.loads, LABEL_FILES[name].splitlines())
    for record in records * 200:
        try:
            list(
                examples_of(
                    value_records([(1, damaged(record, rng))], ReadOptions()),
                    ReadOptions(),
                    rng.random() < 0.5,
                )
            )
            outcomes.add("read")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


TWO_CONTROLS = lines(*(task("a", annotation({"choices": ["x"]}, name=name)) for name in "pq"))


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("nlu.yml", "nlu:\n- intent: greet\n  examples: |\n    - Hi\n", {}, "Rasa.* CSV"),
        ("a.csv", "Sentence #,Word,Tag\n1,Mara,B-PER\n,left,O\n", {}, "a word a row.* CoNLL"),
        ("a.csv", "sentence,word,tag\n1,Mara,B-PER\n1,left,O\n", {}, "a word a row"),
        ("a.csv", "text,x,y\n" + "a,0,1\n" * 200 + "b,2,0\n", {}, "Line 202: 'x' must be 0 or 1"),
        ("a.csv", "text,x,y\na,0,1\nb,1,0\nTotal,1,1\n", {}, "Line 4.* totals"),
        ("a.csv", "tokens,tags\nMara,['B-PER']\n", {}, "Line 2: 'tokens' is not a list"),
        ("a.jsonl", lines({"words": None, "tags": ["O"]}), {}, "Line 1: 'words' is not a list"),
        ("a.csv", "text,label\na,2\n", {"label_names": "x,y"}, "Line 2 has the id 2"),
        ("a.jsonl", lines({"text": "a", "label": SPANS}), {}, "Line 1: The span 0-10 lies outside"),
        ("a.jsonl", lines({"text": TEXT, "cats": {"x": 1}, "ents": OBJECTS}), {}, "'cats', 'ents'"),
        ("a.jsonl", lines({"label": "x", "answer": "accept", "_input_hash": 5}), {}, "as the text"),
        ("a.jsonl", lines(task("", annotation()) | {"data": {}}), {}, "Line 1: This row holds no"),
        ("a.jsonl", TWO_CONTROLS, {}, "under 'p', 'q'. Choose with --label-column"),
        ("a.jsonl", TWO_CONTROLS, {"label_column": "r"}, "No annotation has 'r'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(tmp_path, name, content, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, content, labelled=True, **options)
