"""`train` on extractive questions."""

import csv
import json
import random

import pytest
import transformers
from toy_tasks import FILLERS, NAMES, QUICK

import edgebert
import tiny
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.data import Example, GoldAnswer
from edgebert_converters.training.rows import training_rows

pytestmark = pytest.mark.slow


def questions(count=200):
    """The answer is the one name in the context. Every fifth context has none."""
    chooser, rows = random.Random(0), []
    for number in range(count):
        answer = chooser.choice(NAMES) if number % 5 else ""
        words = [*chooser.choices(FILLERS, k=6), *answer.split()]
        context = " ".join(chooser.sample(words, len(words)))
        rows.append({"question": "Who?", "context": context, "answer": answer})
    return rows


def test_questions_are_learned_from_a_table(tiny_checkpoint, tmp_path):
    data, path, folder = tmp_path / "questions.csv", tmp_path / "qa.ebert", tmp_path / "saved"
    with data.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, ["question", "context", "answer"])
        writer.writeheader()
        writer.writerows([*questions(), {"question": "Who?", "context": "a b", "answer": "zz"}])
    encoder = tiny_checkpoint("bert", "bare")
    report = edgebert.train(encoder, path, data=data, save_checkpoint=folder, **QUICK)
    assert report.scores["exact_match"] > 0.9
    assert any(note.startswith("1 questions were left out") for note in report.notes)

    answer, filler = edgebert.Answerer(path), " ".join(FILLERS[:3])
    assert answer("Who?", f"{filler} {NAMES[2]} {filler}").text == NAMES[2]
    assert answer("Who?", f"{filler} {filler}", allow_no_answer=True).text == ""
    _, loading = transformers.AutoModelForQuestionAnswering.from_pretrained(
        folder, output_loading_info=True
    )
    assert not loading["missing_keys"]


@pytest.mark.parametrize("layout", ["squad", "dicts", "other names"])
def test_each_layout_gives_an_answerer(tiny_checkpoint, tmp_path, layout):
    data, options = [row for row in questions(40) if row["answer"]], {}
    if layout == "squad":
        paragraphs = [
            {"context": row["context"], "qas": [{"question": "Who?", "answers": [answer]}]}
            for row in data
            for answer in [
                {"text": row["answer"], "answer_start": row["context"].find(row["answer"])}
            ]
        ]
        data = tmp_path / "squad.json"
        data.write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))
    elif layout == "other names":
        data = [dict(zip("qcs", row.values(), strict=True)) for row in data]
        options = {"task": "answering", "text_column": "q", "pair_column": "c", "label_column": "s"}
    path, encoder = tmp_path / "qa.ebert", tiny_checkpoint("roberta", "bare")
    edgebert.train(encoder, path, data=data, precision="fp32", **{**QUICK, "epochs": 1}, **options)
    assert isinstance(edgebert.load(path), edgebert.Answerer)


def test_only_windows_with_the_whole_answer_point_at_it(tiny_checkpoint):
    model = load_checkpoint(str(tiny_checkpoint("bert", "answering")))
    tokenizer = model.tokenizer
    filler, answer = " ".join(FILLERS * 6), " ".join(NAMES[:3])
    example = Example(
        "Who?", f"{filler} {answer} {filler}", answers=(GoldAnswer(answer, len(filler) + 1),)
    )
    pointed = []
    for row in training_rows(model, [(example, None)]):
        assert len(row.input.ids) <= tiny.MAX_LENGTH
        start, end = (row.tokens[at] for at in row.gold.argmax(axis=0))
        if start:
            assert row.input.ids[start : end + 1] == tokenizer.ids(answer)
        else:
            assert not set(tokenizer.ids(answer)) <= set(row.input.ids)
        pointed.append(bool(start))
    assert set(pointed) == {True, False}


def test_mistakes_are_named(tiny_checkpoint, tmp_path):
    arguments = (tiny_checkpoint("bert", "bare"), tmp_path / "qa.ebert")
    with pytest.raises(edgebert.InputError, match="leave out problem="):
        edgebert.train(*arguments, data=questions(20), problem="regression")
    with pytest.raises(edgebert.InputError, match="No answer stands in its context"):
        edgebert.train(*arguments, data=[{**row, "answer": "zz"} for row in questions(20)])
