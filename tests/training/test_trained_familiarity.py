"""Classifiers from `train` and `distill` tell when a text is unlike their data."""

import numpy as np
import pytest
import toy_tasks
from toy_tasks import QUICK, records, texts

import edgebert

pytestmark = pytest.mark.slow

STRANGE = "Wojciechowski flew to Ouagadougou."


@pytest.fixture
def encoder(tiny_checkpoint):
    return tiny_checkpoint("bert", "bare")


def check(path, task):
    classify, new = edgebert.Classifier(path), records(task, 100, seed=5)
    found = classify.batch((r["text"] for r in new), pairs=(r.get("text_pair") for r in new))
    assert np.mean([one.out_of_scope for one in found]) < 0.25
    assert classify(STRANGE).out_of_scope is True
    assert classify.info["format_version"] == 1  # so older apps still open it


@pytest.mark.parametrize("task", ["single_label", "pairs", "multi_label"])
def test_a_trained_classifier_refuses_strange_text(encoder, task):
    check(toy_tasks.teacher(task, encoder)[1], task)


def test_so_does_a_student(encoder, tmp_path):
    teacher, path = toy_tasks.teacher("single_label", encoder)[1], tmp_path / "student.ebert"
    options = {**QUICK, "epochs": 2, "augment": 0, "min_agreement": 0}
    edgebert.distill(teacher, path, data=texts("single_label"), student=teacher, **options)
    check(path, "single_label")


def test_converting_it_again_keeps_it(encoder, tmp_path):
    source = toy_tasks.teacher("single_label", encoder)[1]
    edgebert.convert(source, tmp_path / "a.ebert", targets=["qnn"])
    check(tmp_path / "a.ebert", "single_label")


def test_so_does_trimming_its_vocabulary(encoder, tmp_path):
    path, data = tmp_path / "a.ebert", records("single_label", 200)
    edgebert.train(encoder, path, data=data, precision="fp32", **QUICK)
    whole = edgebert.Classifier(path)
    size, own = whole.tokenizer.vocab_size - 200, [row["text"] for row in data]
    edgebert.convert(path, path, data=own, vocab_size=size, precision="fp32")
    small = edgebert.Classifier(path)
    assert small.tokenizer.ids(own[0]) != whole.tokenizer.ids(own[0])
    assert [x.familiarity for x in small.batch(own)] == [x.familiarity for x in whole.batch(own)]


def test_with_nothing_held_out_all_is_learned_and_nothing_is_claimed(encoder, tmp_path):
    path, data = tmp_path / "a.ebert", records("single_label", 40)
    report = edgebert.train(encoder, path, data=data, held_out=0, **QUICK)
    assert (report.training_texts, report.held_out_texts, report.scores) == (40, 0, None)
    assert edgebert.Classifier(path)(STRANGE).out_of_scope is None
    with pytest.raises(edgebert.InputError, match="held_out= must be above 0"):
        edgebert.distill(path, tmp_path / "b.ebert", data=data, held_out=0)
