import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import read, rows, texts

from edgebert_runtime.errors import InputError

ROWS = [("Good, really", "pos"), ("Café", "neg")]
BODY = '"Good, really",pos\nCafé,neg\n'
VARIANTS = {
    "clean": "text,label\n" + BODY,
    "crlf": ("text,label\n" + BODY).replace("\n", "\r\n"),
    "cr": ("text,label\n" + BODY).replace("\n", "\r"),
    "no final line end": "text,label\n" + BODY.rstrip(),
    "header case": " TEXT ,Label \n" + BODY,
    "other names": "Review,Sentiment\n" + BODY,
    "title": "Spring survey\n\ntext,label\n" + BODY,
    "title that is a column name": "Feedback,\nreview,label\n" + BODY,
    "title with a stray quote": '"Best" of spring\ntext,label\n' + BODY,
    "export details": "Title,Survey\nExported,2024-01-02\n\ntext,label\n" + BODY,
    "sep line": "sep=;\ntext;label\nGood, really;pos\nCafé;neg\n",
    "tabs": "text\tlabel\nGood, really\tpos\nCafé\tneg\n",
    "bars": "text|label\nGood, really|pos\nCafé|neg\n",
    "all quoted": '"text","label"\n"Good, really","pos"\n"Café","neg"\n',
    "space after separator": 'label, text\npos, "Good, really"\nneg, Café\n',
    "spaces around quotes": 'label,text\npos, "Good, really" \nneg,"Café" \n',
    "empty rows": 'text,label\n\n"Good, really",pos\n  \nCafé,neg\n,\n,\n',
    "trailing separator": 'text,label,\n"Good, really",pos,\nCafé,neg,\n',
    "index column": ',text,label\n0,"Good, really",pos\n1,Café,neg\n',
    "joined files": 'text,label\n"Good, really",pos\ntext,label\nCafé,neg\n',
}


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.txt"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_like_the_clean_file(tmp_path, name, variant):
    assert rows(read(tmp_path / name, VARIANTS[variant], labelled=True)) == ROWS


@given(
    cells=st.lists(st.text('ab ,;"\t\n\u2028é', max_size=8), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_reads_back(tmp_path, cells, separator, quoting):
    content = io.StringIO()
    expected = [(cell, "x") for cell in cells]
    writer = csv.writer(content, delimiter=separator, quoting=quoting)
    writer.writerows([("text", "label"), *expected])
    assert rows(read(tmp_path / "a.csv", content.getvalue())) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ['"Good," he said', "fine"],
        ['"Never closed', "fine"],
        ['"Opens here', "between", 'and closes here"'],
        ['"Yes, whole"', 'a 5" nail'],
        ['"Whole"', "fine"],
    ],
)
def test_unquoted_tsv_keeps_its_quotes(tmp_path, cells):
    content = "text\tlabel\n" + "".join(f"{cell}\t1\n" for cell in cells)
    assert texts(read(tmp_path / "a.tsv", content)) == cells


def test_lines_and_original_cells_are_reported(tmp_path):
    content = 'Title\n\nid,Text,label,id\n7," two\r\nlines", 1 ,a\n\n8,,0,b\n'
    first, second = read(tmp_path / "a.csv", content)
    assert (first.line, first.text, first.label) == (4, " two\nlines", "1")
    assert first.columns == {"id": "7", "Text": " two\nlines", "label": " 1 ", "id (4)": "a"}
    assert (second.line, second.text) == (7, "")


@pytest.mark.parametrize(
    "header", ["text,Text Pair", "sentence1,sentence2", "premise,hypothesis", "question,sentence"]
)
def test_pairs_are_found_by_name(tmp_path, header):
    (example,) = read(tmp_path / "a.csv", f"{header},score\nA,B,2.5\n")
    assert (example.text, example.pair, example.label) == ("A", "B", "2.5")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("Meinung;Urteil\nGood, really;pos\nCafé;neg\n", ("meinung", "Urteil")),
        ("pos\tGood, really\nneg\tCafé\n", (2, "1")),
        ("Good, really;pos\nCafé;neg\n", (1, 2)),
        ("text,label\n" + BODY, ("1", "2")),
    ],
)
def test_flags_choose_columns(tmp_path, content, options):
    examples = read(tmp_path / "a.csv", content, text_column=options[0], label_column=options[1])
    assert rows(examples) == ROWS


@pytest.mark.parametrize("header", ["subject,body", "Title,text", "title,body", "Betreff,Inhalt"])
def test_a_subject_is_joined_to_the_body_or_left_out_only_when_asked(tmp_path, header):
    path, content = tmp_path / "a.csv", f"{header},label\nCard stolen,Help me.,x\n,Hello,y\n"
    with pytest.raises(InputError, match="--text-column"):
        read(path, content)
    for columns in (header, "1,2"):
        examples = read(path, content, labelled=True, text_column=columns)
        assert rows(examples) == [("Card stolen\nHelp me.", "x"), ("Hello", "y")]
        assert list(examples[0].columns) == [*header.split(","), "label"]
    assert texts(read(path, content, text_column=2)) == ["Help me.", "Hello"]


def test_a_subject_may_be_the_label(tmp_path):
    assert rows(read(tmp_path / "a.csv", "subject,text\nx,a\n", label_column=1)) == [("a", "x")]


def test_a_guessed_pair_is_noted_and_can_be_turned_off(tmp_path, caplog):
    content = "text,pair\nEuro rallies,EUR/USD\n"
    assert read(tmp_path / "a.csv", content, pair_column="none")[0].pair is None
    assert not caplog.messages
    assert read(tmp_path / "a.csv", content)[0].pair == "EUR/USD"
    assert caplog.messages == [
        "Reading 'text' as the text, 'pair' as the pair. --pair-column none overrules that."
    ]
    (example,) = read(tmp_path / "a.csv", "premise,hypothesis\nA,B\n", pair_column="none")
    assert (example.text, example.pair) == ("A", None)


@pytest.mark.parametrize(
    ("content", "options", "note"),
    [
        ("review,stars\na,1\n", {"labelled": True}, "'stars' as the label. --text-column or --l"),
        ("Survey\n\ntext,label\na,1\n", {}, "Line 3 is read as the header"),
        ("Kunde,Meinung\na,b\n", {"text_column": 2}, "Line 1 is read as data"),
    ],
)
def test_other_guesses_are_noted(tmp_path, caplog, content, options, note):
    read(tmp_path / "a.csv", content, **options)
    assert len(caplog.messages) == 1
    assert note in caplog.text


@pytest.mark.parametrize("last", ["Average.,1", "Average.,neutral", "Average,3", "Total,neutral"])
def test_a_last_text_may_be_a_word_for_totals(tmp_path, last):
    examples = read(tmp_path / "a.csv", f"text,label\na,0\nb,2\n{last}\n", labelled=True)
    assert rows(examples)[2] == tuple(last.split(","))


def test_a_column_without_a_name_is_kept(tmp_path):
    first, _ = read(tmp_path / "a.csv", "id,text,\n1,a,note\n2,b,\n")
    assert first.columns == {"id": "1", "text": "a", "3": "note"}


def test_a_column_without_a_name_may_be_filled_late(tmp_path):
    content = "label,text,,\n" + "x,a,,\n" * 300 + "y,b,note,\nx,c,,\n"
    *_, noted, last = read(tmp_path / "a.csv", content, labelled=True)
    assert (noted.columns, last.text) == ({"label": "y", "text": "b", "3": "note"}, "c")


def test_a_cell_may_be_long_up_to_the_limit(tmp_path):
    content = 'text,label\n"{}",1\n'
    assert len(read(tmp_path / "a.csv", content.format("a" * 200_000))[0].text) == 200_000
    with pytest.raises(InputError, match=r"Line 2 .* passes 16,777,216 characters"):
        read(tmp_path / "a.csv", content.format("a" * (2**24 + 1)))


def test_columns_have_a_limit(tmp_path):
    with pytest.raises(InputError, match="over 16,384 columns"):
        read(tmp_path / "a.csv", "a," * 20_000)


def test_a_label_that_is_also_a_column_name_makes_no_header(tmp_path):
    content = "Why,question\nNice,praise\nHow,question\n"
    assert len(read(tmp_path / "a.csv", content, text_column=1)) == 3
    with pytest.raises(InputError, match="--text-column"):
        read(tmp_path / "a.csv", content)


@pytest.mark.parametrize(
    "content",
    ['text\n"Good, really"\nCafé\n', "text\nGood, really\nCafé\n", '"Good, really"\nCafé\n'],
)
def test_one_column(tmp_path, content):
    assert texts(read(tmp_path / "a.csv", content)) == ["Good, really", "Café"]


def test_a_doubtful_label_is_left_out_unless_needed(tmp_path):
    content = "text,topic,rating\nfine,food,3\n"
    assert rows(read(tmp_path / "a.csv", content)) == [("fine", None)]
    with pytest.raises(InputError, match=r"'topic', 'rating'.*--label-column"):
        read(tmp_path / "a.csv", content, labelled=True)


def test_empty_labels_pass_only_when_allowed(tmp_path):
    content = "text,label\na,1\nb, \n"
    examples = read(tmp_path / "a.csv", content, labelled=True, allow_empty_labels=True)
    assert rows(examples) == [("a", "1"), ("b", None)]
    with pytest.raises(InputError, match="Line 3 has no label"):
        read(tmp_path / "a.csv", content, labelled=True)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("text,label\nsecret, really,1\n", {}, "Line 2 has 3 cell"),
        ("text,label,\nsecret, really,1,\n", {}, "Line 2 has 4 cell"),
        ("text\tlabel\nsecret\nbroken\t1\n", {}, "Line 2 has 1 cell"),
        ('text,label\na,1\n"secret,1\nb,0\n', {}, "Line 3 .* never closed"),
        ('text,label\n"secret" he said,1\n', {}, "Line 2 .* after its closing quote"),
        ("secret,1\nother,0\n", {}, "Line 1: .* --text-column"),
        ("secret\nother\n", {}, "Line 1: .* --text-column"),
        ("secret,1\ntext,label\nb,0\n", {}, "Line 2 looks like the header"),
        ("text,score\nsecret,1.5\nb,2\nTotal,3.5\n", {"labelled": True}, "Line 4.* totals"),
        ("text,score\nsecret,1\nb,3\nAverage:,2\n", {"labelled": True}, "Line 4.* totals"),
        ("title,body\nsecret,b\n", {}, "'title', 'body'. Choose with --text-column"),
        ("text,Text\nsecret,b\n", {}, "--text-column"),
        ("text_pair,label\nsecret,1\n", {}, "No column is named as the text"),
        ("text,\x1b[0m\nsecret,1\n", {"labelled": True}, r"--label-column .*'\\x1b\[0m'"),
        ("text,label\nsecret,1\n", {"pair_column": "x"}, "no column 'x'. Give --pair-column"),
        ("secret,1\n", {"text_column": "x"}, "no header with a column 'x'"),
        ("secret,1\n", {"text_column": 3}, "--text-column is 3"),
        ("secret,1\n", {"text_column": 1, "label_column": 1}, "must differ"),
        ("text,label\n", {"labelled": True}, "no examples"),
    ],
)
def test_refusals_name_the_cause_but_not_the_text(tmp_path, content, options, message):
    with pytest.raises(InputError, match=message) as caught:
        read(tmp_path / "a.csv", content, **options)
    assert "secret" not in str(caught.value)
