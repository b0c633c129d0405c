"""`train` and `distill` drop nothing of the folders that they start from."""

import json
import shutil

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from toy_tasks import QUICK, records, texts

import edgebert
import tiny

BRIEF = {**QUICK, "epochs": 1, "precision": "fp32"}


@pytest.fixture
def folder(tiny_checkpoint, tmp_path):
    folder = shutil.copytree(tiny_checkpoint(), tmp_path / "copy")
    (folder / "crf.pt").touch()
    tiny.edit_json(folder / "tokenizer_config.json", truncation_side="left")
    return folder


def test_training_names_what_it_left_unused(folder, tmp_path):
    report = edgebert.train(
        folder, tmp_path / "m.ebert", data=records("single_label")[:60], **BRIEF
    )
    assert "crf.pt" in str(report.notes)
    assert edgebert.load(tmp_path / "m.ebert").tokenizer.truncates_left


def test_a_student_reads_its_teachers_end_of_a_text_and_needs_no_prompt(
    folder, tiny_checkpoint, tmp_path
):
    prompts = {"prompts": {"ask": "the "}, "default_prompt_name": "ask"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    options = {"student": tiny_checkpoint("bert", "bare"), "augment": 0, "min_agreement": 0}
    output = tmp_path / "m.ebert"
    report = edgebert.distill(folder, output, data=texts("single_label")[:60], **options, **BRIEF)
    student = edgebert.load(output)
    assert (student.tokenizer.truncates_left, student.info["default_prompt"]) == (True, None)
    assert "crf.pt" in str(report.notes)


def test_a_setfit_teacher_is_refused_by_name(folder, tmp_path):
    joblib.dump(LogisticRegression().fit(np.eye(32)[:2], [0, 1]), folder / "model_head.pkl")
    with pytest.raises(edgebert.CheckpointError, match="fitted head, which cannot teach"):
        edgebert.distill(folder, tmp_path / "m.ebert", data=texts("single_label"))
