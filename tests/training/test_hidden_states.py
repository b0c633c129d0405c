"""A student learns the teacher's hidden states, token by token, across two vocabularies."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
import torch
import toy_tasks
import transformers
from toy_tasks import BAD, FILLERS, GOOD, QUICK, texts

import edgebert
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.data import Example
from edgebert_converters.targets.rows import States
from edgebert_converters.training import teacher
from edgebert_converters.training.pytorch import loop
from edgebert_converters.training.states import PlacedRow, placed_rows, states_at
from edgebert_runtime.format.modelfile import ModelFile

pytestmark = pytest.mark.slow


def test_tokens_meet_where_they_start():
    """The teacher cuts "unkind words" after "un", and the student after "unk"."""
    given = States([-1, 0, 2, 7], np.array([[10], [11], [12], [13]]))
    found = states_at(given, PlacedRow(None, [0, 1, 2, 3], [-1, 0, 3, 7]))
    assert found.places == [0, 1, 3]
    assert found.values.tolist() == [[10], [11], [13]]


@pytest.mark.parametrize("family", ["bert", "roberta", "deberta-v2"])
def test_the_two_texts_of_a_pair_share_no_place(tiny_checkpoint, family):
    model, example = load_checkpoint(str(tiny_checkpoint(family))), Example(GOOD[0], BAD[0])
    (row,) = placed_rows(model.network.spec, model.tokenizer, example)
    assert row.starts == sorted(set(row.starts))
    assert {-1, 0, len(example.text)} <= set(row.starts)


def test_the_states_are_those_of_a_lower_layer(tiny_checkpoint, tiny_file):
    folder, text = tiny_checkpoint(), " ".join(FILLERS)
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    with torch.no_grad():
        outputs = transformers.AutoModel.from_pretrained(folder)(
            **inputs, output_hidden_states=True
        )
    file = ModelFile.read(tiny_file(precision="fp32"))
    with closing(sqlite3.connect(":memory:")) as database:
        (found,) = teacher.Teacher(file, database, 1).states([Example(text)])
    # Each channel is shifted and scaled, which leaves its correlation as it was.
    pairs = zip(found.values.T, outputs.hidden_states[1][0, :-1].T, strict=True)
    assert min(np.corrcoef(ours, theirs)[0, 1] for ours, theirs in pairs) > 0.99


def distilled(tiny_checkpoint, tmp_path, task, family, **options):
    file = toy_tasks.teacher(task, tiny_checkpoint("bert", "bare"))[1]
    options = {**QUICK, "augment": 0, "precision": "fp32", "min_agreement": 0, **options}
    student = tiny_checkpoint(family, "bare")
    return edgebert.distill(
        file, tmp_path / "a.ebert", data=texts(task), student=student, **options
    )


@pytest.mark.parametrize(
    ("task", "family"), [("pairs", "albert"), ("single_label", "modernbert"), ("tagging", "bert")]
)
def test_a_student_comes_nearer_to_them(tiny_checkpoint, tmp_path, monkeypatch, task, family):
    losses, state_loss = [], loop.state_loss

    def watched(states, projection, rows):
        loss = state_loss(states, projection, rows)
        losses.append(loss.item() / sum(len(row.states.places) for row in rows))
        return loss

    monkeypatch.setattr(loop, "state_loss", watched)
    distilled(tiny_checkpoint, tmp_path, task, family, epochs=4)
    assert np.mean(losses[-5:]) < losses[0] / 2


def test_texts_past_the_room_for_states_still_teach(tiny_checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(teacher, "_BYTES_OF_STATES", 1)
    assert distilled(tiny_checkpoint, tmp_path, "single_label", "bert").agreement > 0.9
