import gzip
import io
import os
import random
import sys
import tracemalloc
import zipfile
from contextlib import contextmanager

import pytest
from reading import read, rows, texts

from edgebert_converters.data import FORMATS, Example, ReadOptions, delimited, read_examples
from edgebert_runtime.errors import InputError

WESTERN = ["Café “déjà vu” costs 5 €", "Größe, ação, ¿qué? It’s naïve…"]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_encodings(tmp_path, encoding, mark):
    content = (mark + "\r\n".join([*WESTERN, "東京 🙂"])).encode(encoding)
    assert texts(read(tmp_path / "a.txt", content)) == [*WESTERN, "東京 🙂"]


def test_windows_1252_is_found_however_late_it_shows(tmp_path):
    content = ("plain\n" * 5000 + "\n".join(WESTERN)).encode("cp1252")
    assert texts(read(tmp_path / "a.txt", content))[-2:] == WESTERN


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Привет, мир", "cp1251"),
        ("東京タワー", "shift_jis"),
        ("你好世界", "gbk"),
        ("Była wiosna", "cp1250"),
        ("Yarın sabah", "cp1254"),
        ("Dziękuję", "cp1250"),
        ("Un café noir", "cp1252"),
    ],
)
def test_other_encodings_are_guessed_aloud(tmp_path, caplog, text, encoding):
    assert texts(read(tmp_path / "a.txt", f"{text}\n".encode(encoding))) == [text]
    (note,) = caplog.messages
    assert "guessed" in note
    assert "--encoding" in note


@pytest.mark.parametrize(
    "content", ["plain", "a\x1b[0m", "GIF89a is old", "plain\n" * 50_000 + "é"], ids=len
)
def test_utf8_needs_no_note(tmp_path, caplog, content):
    assert texts(read(tmp_path / "a.txt", content)) == content.split("\n")
    assert not caplog.messages


@pytest.mark.parametrize("text", ["Déjà vu", "Mañana"])
def test_an_unsure_guess_stops_and_asks(tmp_path, text):
    path, content = tmp_path / "a.txt", f"{text}\r\n".encode("cp1252")
    with pytest.raises(InputError, match=r"too little text.* --encoding, such as cp1252"):
        read(path, content)
    assert texts(read(path, content, encoding="cp1252")) == [text]
    longer = f"It felt like a {text} when José came to the café."
    assert texts(read(path, longer.encode("cp1252"))) == [longer]


@pytest.mark.parametrize("text", ["José Müller came", "It was fine. " * 50 + "It’s late"], ids=len)
def test_damaged_utf8_is_not_taken_for_another_encoding(tmp_path, text):
    with pytest.raises(InputError, match=r"Line 3 is not valid utf-8.* --encoding"):
        read(tmp_path / "a.csv", f"text\n{text}\n".encode() + b"bad \xff byte\n")


def test_a_first_accent_past_the_detected_part_names_the_flag(tmp_path):
    with pytest.raises(InputError, match=r"Line 2001 is not valid utf-8.* --encoding"):
        read(tmp_path / "a.txt", (b"plain " * 100 + b"\n") * 2000 + b"caf\xe9\n")


def test_the_encoding_flag_overrules_the_guess(tmp_path, caplog):
    assert texts(read(tmp_path / "a.txt", "café".encode("cp850"), encoding="cp850")) == ["café"]
    assert not caplog.messages


def test_a_bad_byte_is_reported_with_its_line(tmp_path):
    with pytest.raises(InputError, match="Line 20001 is not valid utf-8"):
        read(tmp_path / "a.txt", "café\n".encode() * 20_000 + b"caf\xe9\n")


def test_a_comma_in_every_line_may_be_prose_or_a_table(tmp_path):
    path, lines = tmp_path / "a.txt", ["Comment, please", "Loved it, truly", "Dull, long"]
    with pytest.raises(InputError, match="--input-format csv or text"):
        read(path, "\n".join(lines))
    assert texts(read(path, "\n".join(lines), input_format="text")) == lines
    assert texts(read(path, "\n".join(lines), input_format="csv")) == ["Loved it", "Dull"]


def test_a_format_that_the_name_does_not_give_is_noted(tmp_path, caplog):
    assert texts(read(tmp_path / "a.txt", "id, text\n1, Fine\n")) == ["Fine"]
    assert caplog.messages == ["The format is taken to be csv. --input-format overrules that."]


def test_one_long_line_is_not_searched_for_a_header(tmp_path, monkeypatch):
    parsed = []
    monkeypatch.setattr(delimited, "_parse", lambda lines, *_: parsed.extend(lines) or [])
    line = "one, two; " * 200_000
    assert texts(read(tmp_path / "a.txt", line)) == [line]
    assert not parsed


@pytest.mark.parametrize("name", ["a.conllu", "a.conll", "a.txt"])
def test_conllu_is_refused_by_name(tmp_path, name):
    content = "# text = Go\n1\tGo\tgo\tVERB\tVB\t_\t0\troot\t_\t_\n\n"
    with pytest.raises(InputError, match="CoNLL-U"):
        read(tmp_path / name, content)


@pytest.mark.parametrize(
    ("part", "message"),
    [("word/document.xml", "Word document"), ("content.xml", "OpenDocument"), ("a", "zip archive")],
)
def test_other_archives_are_refused_by_name(tmp_path, part, message):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(part, "<a/>")
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.docx", content.getvalue())


def test_plain_text_splits_only_on_real_line_ends(tmp_path):
    odd = ' "a\u2028b\x85c\x0cd\x1ce\ufeff, '
    examples = read(tmp_path / "a.txt", f"{odd}\r\n\n  \nnext\rlast")
    assert [(each.text, each.line) for each in examples] == [(odd, 1), ("next", 4), ("last", 5)]


@pytest.mark.parametrize(
    "lines",
    [
        ["Hello, world", "Fine, thanks"],
        ["Great, review", "Loved it", "Not for me"],
        ["Great, review"],
        ["Loved it", "Please call, text, or write"],
        ["Question", "Why is it late?"],
        ["[music] hello", "{name} is here"],
        ["Chapter One", '"Well, hello"', "She left."],
        ["Plan B", "Vitamin E"],
        ["I agree", "I disagree"],
        ["\tAn indented line.", "\tAnd another."],
    ],
)
def test_prose_is_not_taken_for_another_format(tmp_path, lines):
    assert texts(read(tmp_path / "a.txt", "\n".join(lines))) == lines


@pytest.mark.parametrize(
    ("content", "column", "expected"),
    [
        ('Comment\r\nLoved it\r\n"Dull, long"\r\n', None, ["Loved it", "Dull, long"]),
        ("Comment\r\nLoved it\r\n", None, ["Loved it"]),
        ('Meinung\r\n"eins\nzwei"\r\ngut\r\n', "Meinung", ["eins\nzwei", "gut"]),
        ('Nr\tMeinung\r\n1\t"eins\nzwei"\r\n2\tgut\r\n', "Meinung", ["eins\nzwei", "gut"]),
    ],
)
def test_excels_unicode_text_is_a_table(tmp_path, content, column, expected):
    path, content = tmp_path / "a.txt", content.encode("utf-16")
    assert texts(read(path, content, text_column=column)) == expected
    if column:
        with pytest.raises(InputError, match="--text-column"):
            read(path, content)


def test_the_format_flag_overrules_the_file(tmp_path):
    assert texts(read(tmp_path / "a.csv", "text,label\n", input_format="text")) == ["text,label"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (gzip.compress(b"text", mtime=0), {}, "gzip"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", {}, "xls"),
        (bytes(range(32)) * 9, {}, "not a text file"),
        ("version https://git-lfs.example.com/spec\n", {}, "Git LFS"),
        ("fine\n", {"labelled": True}, "Plain text has no labels"),
        ("fine\t1\nbad\t0\n", {}, "--input-format text"),
        ("{\\rtf1 fine}", {}, "RTF"),
        ("fine\n", {"sheet": "A"}, "--sheet goes with"),
        ("fine\n", {"records": "a"}, "--records goes with"),
        ("fine\n", {"encoding": "base64"}, "--encoding"),
        ("fine\n", {"input_format": "xml"}, "--input-format"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_refusals(tmp_path, content, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.txt", content, **options)


@pytest.mark.parametrize(("name", "message"), [("missing.csv", "cannot be read"), (".", "a file")])
def test_a_path_that_is_no_file(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        list(read_examples(tmp_path / name))


@contextmanager
def piped_input(monkeypatch):
    reading_end, writing_end = os.pipe()
    with open(reading_end) as stdin, open(writing_end, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield writer
        assert not stdin.closed


def test_a_pipe_reads_like_a_file(monkeypatch):
    with piped_input(monkeypatch) as writer:
        writer.write("text;label\r\nCafé;1\r\n".encode("cp1252"))
        writer.close()
        assert rows(read_examples("-")) == [("Café", "1")]


@pytest.mark.parametrize(("name", "line"), [("text", b"one\n"), ("jsonl", b'{"text": "one"}\n')])
def test_line_formats_are_read_before_the_pipe_closes(monkeypatch, name, line):
    with piped_input(monkeypatch) as writer:
        examples = read_examples("-", ReadOptions(input_format=name))
        for _ in range(2):
            writer.write(line * 2 + b"\n" + line[:2])
            first, second = next(examples), next(examples)
            assert (first.text, first.ends_batch, second.ends_batch) == ("one", False, True)
            writer.write(line[2:])
            assert next(examples).text == "one"
        examples.close()


@pytest.mark.parametrize(
    ("name", "start", "row", "end"),
    [
        ("a.txt", "", "{}\n", ""),
        ("a.tsv", "text\tlabel\n", '"{}, too"\t1\n', ""),
        ("a.json", "[", '"{}",', '"last"]'),
        ("a.conll", "", "{}\tO\n\n", ""),
    ],
)
def test_memory_stays_far_below_the_size_of_the_file(tmp_path, name, start, row, end):
    path = tmp_path / name
    path.write_text(start + row.format("word" * 600) * 6000 + end)
    tracemalloc.start()
    try:
        count = sum(1 for _ in read_examples(path))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert count >= 6000
    assert peak < path.stat().st_size / 2


FRAGMENTS = [
    *(bytes([byte]) for byte in b'\n\n\r\t,;|" #[]{}:\\\0\xe9\xff1O'),
    *(word.encode() for word in ("text", "label", "B-PER", "é", "-DOCSTART-", "null", "\ufeff")),
]
STARTS = [
    b"", b"\xff\xfe", b"PK\x03\x04", b"text,label\na,1\n", b'text\tlabel\n"a"\t1\n',
    b"Ada B-PER\nran O\n", b'{"tokens": ["a"], "tags": [0]}\n', b'[{"text": "a", "label": 1}]',
]  # fmt: skip


def test_any_bytes_give_examples_or_an_input_error(tmp_path):
    rng = random.Random(0)
    outcomes = set()
    for _ in range(1000):
        content = bytearray(rng.choice(STARTS))
        for _ in range(rng.randrange(8)):
            position = rng.randint(0, len(content))
            piece = rng.choice(FRAGMENTS) if rng.random() < 0.9 else rng.randbytes(5)
            content[position : position + rng.randrange(3)] = piece
        flags = ("text_column", "pair_column", "label_column")
        options = {flag: rng.choice([0, 1, "2", "text"]) for flag in flags if rng.random() < 0.15}
        try:
            examples = read(
                tmp_path / "data",
                content,
                labelled=rng.random() < 0.3,
                input_format=rng.choice([None, None, None, *FORMATS]),
                **options,
            )
        except InputError:
            outcomes.add(InputError)
        else:
            outcomes.update(map(type, examples))
    assert outcomes == {Example, InputError}
