import csv
import io
import json
import os
import shutil
import subprocess
import sys
from itertools import pairwise

import pytest
from seqeval.metrics import f1_score as seqeval_f1
from sklearn.metrics import accuracy_score, f1_score

import edgebert
import tiny
from edgebert_converters.built_in import sample_texts

TEXTS = [text for text in sample_texts() if text.isascii() and '"' not in text][:40]


def objects(output):
    return [json.loads(line) for line in output.splitlines()]


def test_convert_prints_the_report_that_inspect_shows(command, tiny_checkpoint, tmp_path):
    path = tmp_path / "new" / "ner.ebert"
    status, printed, progress = command(
        *("convert", tiny_checkpoint("bert", "tagging"), "-o", path, "--show-changed"),
        *("--labels", "O,B-WHO,I-WHO,B-WHERE,I-WHERE", "--max-length", 40),
    )
    assert status == 0
    assert "Calibrating" in progress
    for part in ("Size", "Speed-up", "by entity", "Probability error", "WHO", " -> "):
        assert part in printed
    shown = command("inspect", path)[1]
    assert next(line for line in printed.splitlines() if line.startswith("Agreement")) in shown
    info = json.loads(command("inspect", path, "--json")[1])
    assert (info["max_length"], info["max_length_from"]) == (40, "--max-length")
    assert info["size_bytes"] == path.stat().st_size


def test_convert_prints_json_and_reads_data(command, tiny_checkpoint, tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    arguments = ("-o", tmp_path / "m.ebert", "--data", tmp_path / "texts.txt", "--json")
    (report,) = objects(command("convert", tiny_checkpoint(), *arguments, "--precision", "fp32")[1])
    assert (report["precision"], report["text_source"]) == ("fp32", "given and built-in")
    assert report["logit_error"] < 1e-4


FILES = {
    "texts.txt": "Ada loves Paris.\nNo, thanks.\n",
    "texts.tsv": "id\ttext\n1\tAda loves Paris.\n2\tNo, thanks.\n",
    "texts.csv": 'id,text\n1,Ada loves Paris.\n2,"No, thanks."\n',
    "texts.jsonl": '{"text": "Ada loves Paris."}\n{"text": "No, thanks."}\n',
    "texts.conll": "Ada\tB-PER\nloves\tO\nParis.\tB-LOC\n\nNo,\tO\nthanks.\tO\n",
}


@pytest.mark.parametrize("name", FILES)
def test_run_reads_each_format(command, tiny_file, tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    printed = objects(command("run", tiny_file(), "--input", tmp_path / name, "--json")[1])
    assert printed == objects(
        command("run", tiny_file(), "--json", "Ada loves Paris.", "No, thanks.")[1]
    )
    assert list(printed[1])[:3] == ["text", "label", "score"]
    assert printed[1]["scores"] == edgebert.load(tiny_file())("No, thanks.").scores


def test_run_reads_standard_input_and_pairs(command, tiny_file, monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(b"text\ttext_pair\nOne.\tTwo.\n"))
    )
    (piped,) = objects(command("run", tiny_file(), "--json")[1])
    assert [piped] == objects(command("run", tiny_file(), "One.", "--pair", "Two.", "--json")[1])
    assert piped["scores"] == edgebert.load(tiny_file())("One.", pair="Two.").scores


def test_a_tagger_reads_one_column_of_pairs_when_told_which(command, tiny_file, tmp_path):
    (tmp_path / "pairs.tsv").write_text("text\ttext_pair\nOne.\tTwo.\n")
    run = ("run", tiny_file("bert", "tagging"), "--input", tmp_path / "pairs.tsv", "--json")
    assert "--text-column" in command(*run)[2]
    assert objects(command(*run, "--text-column", "text")[1])[0]["text"] == "One."


def test_run_prints_entities(command, tiny_file):
    path, text = tiny_file("bert", "tagging"), "Ada loves Paris."
    entities = edgebert.load(path)(text)
    assert objects(command("run", path, text, "--json")[1]) == [
        {"text": text, "entities": [vars(entity) for entity in entities]}
    ]
    assert f"\t{entities[0].start}-{entities[0].end}\t" in command("run", path, text)[1]


@pytest.mark.parametrize("head", tiny.HEADS)
def test_text_cannot_steer_the_terminal(command, tiny_file, head):
    printed = command("run", tiny_file("bert", head), "Ada\x1b[2J\x9b loves\u202e\rParis")[1]
    assert r"Ada\x1b[2J\x9b loves\u202e\rParis" in printed
    assert all(character.isprintable() or character in "\t\n" for character in printed)


def test_run_warns_of_cut_texts(command, tiny_file):
    assert "were cut" in command("run", tiny_file(), "a " * 99, "--no-windows")[2]
    assert command("run", tiny_file(), "a " * 99)[2] == ""
    assert command("run", tiny_file(), "a " * 99, "--windows")[2] == ""


def test_a_narrow_console_does_not_crash_it(tiny_file):
    run = [sys.executable, "-m", "edgebert", "run", tiny_file(), "東京 café"]
    done = subprocess.run(
        run, env={**os.environ, "PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert done.returncode == 0
    assert b"\\u6771\\u4eac caf\xe9" in done.stdout


def test_output_keeps_the_columns_and_formulas_stay_text(command, tiny_file, tmp_path):
    source = tmp_path / "in.csv"
    source.write_text('id,text,label,=note\n007,=1+1,x,-3.5\n2,"two\nlines",y,@cmd\n')
    for name in ("out.csv", "out.jsonl"):
        assert command("run", tiny_file(), "--input", source, "-o", tmp_path / name)[:2] == (0, "")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.reader(stream))
    label = edgebert.load(tiny_file())("=1+1").label
    assert rows[0][:5] == ["id", "text", "label", "'=note", "predicted_label"]
    assert rows[1][:5] == ["007", "'=1+1", "x", "-3.5", label]
    assert rows[2][:4] == ["2", "two\nlines", "y", "'@cmd"]
    first, _ = objects((tmp_path / "out.jsonl").read_text())
    assert (first["text"], first["label"], first["predicted_label"]) == ("=1+1", "x", label)


def test_a_fault_halfway_writes_no_output(command, tiny_file, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "a"}\n' * 2000 + "{broken\n")
    arguments = ("--input", tmp_path / "in.jsonl", "-o", tmp_path / "out.csv")
    status, _, message = command("run", tiny_file(), *arguments)
    assert (status, os.listdir(tmp_path)) == (1, ["in.jsonl"])
    assert "2001" in message


@pytest.mark.parametrize("spell", [str, str.upper, ["bad", "fine", "good"].index])
def test_eval_agrees_with_scikit_learn_on_names_and_ids(command, tiny_file, tmp_path, spell):
    gold = [("bad", "fine", "good")[number % 3] for number in range(len(TEXTS))]
    rows = "".join(f"{text}\t{spell(label)}\n" for text, label in zip(TEXTS, gold, strict=True))
    (tmp_path / "dev.tsv").write_text(f"text\tlabel\n{rows}")
    predicted = [result.label for result in edgebert.load(tiny_file()).batch(TEXTS)]

    (scores,) = objects(command("eval", tiny_file(), "--data", tmp_path / "dev.tsv", "--json")[1])

    assert scores["count"] == len(TEXTS)
    assert scores["accuracy"] == pytest.approx(accuracy_score(gold, predicted))
    by_label = [scores["labels"][name]["f1"] for name in ("bad", "fine", "good")]
    assert by_label == pytest.approx(f1_score(gold, predicted, average=None))
    assert (
        f"{scores['accuracy']:.4f}"
        in command("eval", tiny_file(), "--data", tmp_path / "dev.tsv")[1]
    )


def test_eval_agrees_with_seqeval(command, tiny_file, tmp_path):
    path, sentences = tiny_file("bert", "tagging"), [text.split() for text in TEXTS]
    predicted = edgebert.load(path).tag_words(sentences)
    gold = [["O", *tags[1:]] for tags in predicted]
    blocks = ("".join(map("{} {}\n".format, *both)) for both in zip(sentences, gold, strict=True))
    (tmp_path / "dev.conll").write_text("\n".join(blocks))
    (scores,) = objects(command("eval", path, "--data", tmp_path / "dev.conll", "--json")[1])
    assert 0.5 < scores["f1"] == pytest.approx(seqeval_f1(gold, predicted))
    assert scores["f1"] < 1


def test_eval_scores_a_tagger_on_plain_text_too(command, tiny_file, tmp_path):
    path, data = tiny_file("bert", "tagging"), tmp_path / "dev.jsonl"
    texts = [" ".join(both) for both in pairwise(TEXTS)]
    found = edgebert.load(path).batch(texts)
    rows = (
        {"text": text, "label": [[e.start, e.end, e.label] for e in entities]}
        for text, entities in zip(texts, found, strict=True)
    )
    data.write_text("\n".join(map(json.dumps, rows)))
    (scores,) = objects(command("eval", path, "--data", data, "--json")[1])
    (windowed,) = objects(command("eval", path, "--data", data, "--json", "--unit", "window")[1])
    assert scores["raw_text_f1"] == 1 > windowed["raw_text_f1"]
    assert scores["f1"] == windowed["f1"] < 1


@pytest.mark.parametrize(
    ("head", "field", "metric"),
    [("multi_label", "labels", "f1"), ("regression", "value", "spearman")],
)
def test_eval_scores_the_other_heads(command, tiny_file, tmp_path, head, field, metric):
    path, data = tiny_file("bert", head), tmp_path / "dev.jsonl"
    results = edgebert.load(path).batch(TEXTS)
    rows = [{"text": t, "label": getattr(r, field)} for t, r in zip(TEXTS, results, strict=True)]
    data.write_text("\n".join(map(json.dumps, rows)))
    assert objects(command("eval", path, "--data", data, "--json")[1])[0][metric] == pytest.approx(
        1
    )


def test_a_checkpoint_is_converted_once_until_it_changes(command, tiny_checkpoint, tmp_path):
    folder = shutil.copytree(tiny_checkpoint(), tmp_path / "model")
    run = [sys.executable, "-m", "edgebert", "run", folder, "Loved it."]
    racers = [subprocess.Popen(run, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    printed = {racer.communicate()[0] for racer in racers}
    assert [racer.returncode for racer in racers] == [0, 0]
    assert command("run", folder, "Loved it.") == (0, *printed, "")
    tiny.edit_json(folder / "config.json", id2label={0: "x0", 1: "x1", 2: "x2"})
    assert command("run", folder, "Loved it.")[1].startswith("x")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run missing.ebert text", "cannot be opened"),
        ("run MODEL --input missing.csv", "missing.csv"),
        ("run MODEL text --input data.tsv", "not both"),
        ("run MODEL text --threshold 0.3", "--threshold"),
        ("run MODEL text -o out.xlsx", ".csv or .jsonl"),
        ("eval MODEL --data data.tsv", "Line 2 has the label 'splendid'"),
        ("convert . -o out.ebert", "no config.json"),
        ("convert MODEL -o .", "is a folder"),
        ("inspect data.tsv", "not an edgebert model file"),
    ],
)
def test_a_mistake_gives_one_message(command, tiny_file, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.tsv").write_text("text\tlabel\nLoved it.\tsplendid\n")
    words = [tiny_file() if word == "MODEL" else word for word in arguments.split()]
    status, printed, error = command(*words)
    assert (status, printed, error.count("\n")) == (1, "", 1)
    assert message in error


def test_a_data_file_given_as_a_text_is_refused(command, tiny_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("reviews.csv", "good"):
        (tmp_path / name).write_text("text\nLoved it.\n")
    status, _, error = command("run", tiny_file(), "reviews.csv")
    assert (status, "--data reviews.csv" in error) == (1, True)
    assert command("run", tiny_file(), "good", "other.csv")[0] == 0
