import json

import pytest
from reading import read, rows, texts

from edgebert_converters.data import read_records, source
from edgebert_runtime.errors import InputError

RECORDS = [
    {"Text": 'Café\u2028"x" 🙂', "label": 1.0, "more": [None, False, -1.5e10]},
    {"label": " b ", "Text": ""},
    {"Text": None, "label": ["a", 2]},
]
LAYOUTS = {
    "array": json.dumps(RECORDS),
    "indented": json.dumps(RECORDS, indent=2),
    "lines": "\n\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS),
}


@pytest.mark.parametrize("name", ["a.json", "a.JSONL", "a.txt"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("piece", [1, 7, 1 << 16])
def test_layouts_read_alike_wherever_they_are_cut(tmp_path, monkeypatch, name, layout, piece):
    monkeypatch.setattr(source, "_BLOCK_SIZE", piece)
    examples = read(tmp_path / name, LAYOUTS[layout], labelled=True)
    assert rows(examples) == [('Café\u2028"x" 🙂', "1"), ("", "b"), ("", ("a", "2"))]
    assert [example.columns for example in examples] == RECORDS


@pytest.mark.parametrize(
    ("export", "key"),
    [
        ({"query": "acme", "results": [{"text": "Loved it"}, {"text": "Hated it"}]}, "results"),
        ({"query": "acme", "results": ["Loved it", "Hated it"]}, "results"),
        ({"text": "acme", "a": {"b": [{"body": "Loved it"}, {"body": "Hated it"}]}}, "a.b"),
    ],
)
def test_a_list_of_records_in_an_object_needs_the_flag(tmp_path, export, key):
    path, content = tmp_path / "a.json", json.dumps(export)
    with pytest.raises(InputError, match=f"under '{key}'. Give --records"):
        read(path, content)
    with pytest.raises(InputError, match=f"no list 'rows'. .*'{key}'"):
        read(path, content, records="rows")
    assert texts(read(path, content, records=key)) == ["Loved it", "Hated it"]
    assert len(read(path, f"{content}\n{content}", records=key)) == 4
    assert texts(read(path, content, text_column=next(iter(export)))) == ["acme"]


def test_records_may_hold_lists_of_their_own(tmp_path):
    line = json.dumps({"text": "a", "replies": [{"text": "b"}]}) + "\n"
    assert texts(read(tmp_path / "a.jsonl", line * 2)) == ["a", "a"]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("piece", [3, 1 << 16])
def test_an_array_may_hold_the_nan_that_python_writes(tmp_path, monkeypatch, indent, piece):
    monkeypatch.setattr(source, "_BLOCK_SIZE", piece)
    records = [{"text": 'a, "NaN", NaN\\', "label": float("nan"), "id": 10**30}] * 2
    examples = read(tmp_path / "a.json", json.dumps(records, indent=indent))
    assert rows(examples) == [(records[0]["text"], None)] * 2
    assert examples[1].columns["id"] == 10**30


@pytest.mark.parametrize("content", ['["a,]", "b",]', '[\n"a,]",\n"b",\n\n]\n'])
@pytest.mark.parametrize("piece", [1, 1 << 16])
def test_a_comma_may_follow_the_last_item(tmp_path, monkeypatch, content, piece):
    monkeypatch.setattr(source, "_BLOCK_SIZE", piece)
    assert texts(read(tmp_path / "a.json", content)) == ["a,]", "b"]


def test_records_keep_every_cell_and_need_no_text(tmp_path):
    cells = [{"id": 1, "text": None, "meta": {"tags": ["vip"]}}, {"note": ["no text"]}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, cells)))
    found = [(each.line, each.cells) for each in read_records(tmp_path / "a.jsonl")]
    assert found == list(enumerate(cells, 1))


PAIRS = [["play jazz", "music"], ["wake me", 2], ["both", ["a", "b"]]]


@pytest.mark.parametrize("name", ["a.json", "a.txt"])
@pytest.mark.parametrize(
    ("content", "key"),
    [
        (json.dumps(PAIRS), None),
        (json.dumps({"train": PAIRS}, indent=1), "train"),
        ("\n\n".join(map(json.dumps, PAIRS)), None),
    ],
)
def test_pairs_of_a_text_and_its_label(tmp_path, name, content, key):
    examples = read(tmp_path / name, content, records=key, labelled=True)
    assert rows(examples) == [("play jazz", "music"), ("wake me", "2"), ("both", ("a", "b"))]


def test_columns_of_other_lists_are_given_by_number(tmp_path):
    content, columns = '[[1, "a", "b"]]', {"text_column": 2, "pair_column": 3, "label_column": 1}
    (example,) = read(tmp_path / "a.json", content, **columns)
    assert (example.text, example.pair, example.label) == ("a", "b", "1")


def test_an_array_of_strings(tmp_path):
    examples = read(tmp_path / "a.json", '[\n"a",\n\n  "b"\n]')
    assert [(example.text, example.line) for example in examples] == [("a", 2), ("b", 4)]


@pytest.mark.parametrize("key", ["tags", "ner_tags"])
def test_words_and_tags(tmp_path, key):
    record = {
        "text": "Ada ran.",
        "tokens": ["Ada", "ran", "."],
        "pos_tags": [9] * 3,
        key: [1, 0, 0],
    }
    (example,) = read(tmp_path / "a.jsonl", json.dumps(record), labelled=True)
    assert (example.text, example.words) == ("Ada ran.", ("Ada", "ran", "."))
    assert (example.tags, example.label) == (("1", "0", "0"), None)


def test_flags_choose_the_lists(tmp_path):
    content = '{"w": ["Ada"], "t": ["B-PER"]}'
    (example,) = read(tmp_path / "a.jsonl", content, text_column="w", label_column="t")
    assert (example.words, example.tags) == (("Ada",), ("B-PER",))


def test_a_text_beside_untagged_tokens_is_kept(tmp_path):
    content = '{"text": "Ada ran.", "tokens": ["Ada", "ran", "."]}'
    assert texts(read(tmp_path / "a.jsonl", content)) == ["Ada ran."]


@pytest.mark.parametrize("column", [None, "label"])
def test_a_partly_labelled_file(tmp_path, column):
    content = '{"text": "a"}\n{"text": "b", "label": true}\n{"text": "c", "label": NaN}'
    examples = read(
        tmp_path / "a.jsonl", content, labelled=True, allow_empty_labels=True, label_column=column
    )
    assert rows(examples) == [("a", None), ("b", "true"), ("c", None)]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ('{"text": "a"}\n{"text": secret}', {}, "Line 2 is not valid JSON"),
        ('[{"text": "secret"},\n{"text": "b"}', {}, "Line 2 is not valid JSON"),
        ('["secret",\n"a"]\n["b", "c"]', {}, "Line 3 is not valid JSON"),
        ('[["secret", 1, 2]]', {}, "not an object, a string or"),
        ('[["secret", "It is a second text."]]', {}, "columns as numbers"),
        ("[" * 100_000, {}, "too deep"),
        ('{"text": "a"}\n{"title": "secret"}', {}, "Line 2: .* --text-column"),
        ('{"text": "a", "text_pair": "b"}\n{"text": "secret"}', {}, "Line 2: .* --pair-column"),
        ('{"text": {"0": "secret"}}', {}, "Line 1: There is a list or an object"),
        ('{"text": "secret \\ud83d"}', {}, "surrogate"),
        ('{"tokens": ["secret", "b"], "tags": ["O"]}', {}, "2 word.* 1 tag"),
        ('{"data": [{"paragraphs": [{}]}]}', {}, "SQuAD"),
        ('{"data": [{"text": "secret"}]}', {}, "under 'data'. Give --records"),
        ('{"text": "secret"}', {"labelled": True}, "Line 1 has no label"),
        ('{"text": "secret"}', {"labelled": True, "allow_empty_labels": True}, "--label-column"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_name_the_cause_but_not_the_text(tmp_path, content, options, message):
    with pytest.raises(InputError, match=message) as caught:
        read(tmp_path / "a.json", content, **options)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("own_text", [{}, {"text": "Ada left"}])
def test_tagged_sentences_and_plain_texts_may_share_a_file(tmp_path, own_text):
    records = [{"tokens": ["Ada", "left"], "tags": ["B-PER", "O"], **own_text}, {"text": "Rain."}]
    examples = read(tmp_path / "a.json", json.dumps([*records, "Snow.", *records]))
    assert texts(examples) == ["Ada left", "Rain.", "Snow.", "Ada left", "Rain."]
    assert [example.tags for example in examples[:3]] == [("B-PER", "O"), None, None]
    with pytest.raises(InputError, match="Line 1"):
        read(tmp_path / "a.json", json.dumps(records), labelled=True)
