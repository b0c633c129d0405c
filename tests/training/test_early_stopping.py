"""Without `--epochs`, held-out text says when `train` has done enough."""

import random

import pytest
from toy_tasks import QUICK, records

import edgebert
from edgebert_converters.training.pytorch import early_stopping

pytestmark = pytest.mark.slow

_OPEN_ENDED = {**QUICK, "epochs": None, "held_out": 60, "precision": "fp32"}


@pytest.fixture
def encoder(tiny_checkpoint):
    return tiny_checkpoint("bert", "bare")


def noise():
    """Labels that can be learned by heart, and in no other way."""
    chooser = random.Random(0)
    return [{**record, "label": chooser.choice("ab")} for record in records("single_label", 160)]


def test_it_stops_on_noise_and_keeps_the_best_model(encoder, tmp_path, monkeypatch):
    errors, squared_error, lines = [], early_stopping.squared_error, []
    has_stalled = early_stopping.EarlyStopping.has_stalled

    def checked(stopping, epochs):
        errors.append(0)
        return has_stalled(stopping, epochs)

    def summed(outputs, batch, head):
        errors[-1] += (error := squared_error(outputs, batch, head)).item()
        return error

    def restored(stopping, restore=early_stopping.EarlyStopping.restore_best):
        epochs = restore(stopping)
        checked(stopping, epochs)
        return epochs

    monkeypatch.setattr(early_stopping, "squared_error", summed)
    monkeypatch.setattr(early_stopping.EarlyStopping, "has_stalled", checked)
    monkeypatch.setattr(early_stopping.EarlyStopping, "restore_best", restored)
    path = tmp_path / "m.ebert"
    report = edgebert.train(encoder, path, data=noise(), progress=lines.append, **_OPEN_ENDED)
    assert report.steps < 200
    assert any("stopped rising" in line for line in lines)
    *_, last, kept = errors
    assert kept == min(errors) < last


def test_it_winds_down_for_as_long_as_it_has_trained(encoder, tmp_path, monkeypatch):
    stalls = iter([False] * 3)  # before the first step, and after 20 and 40
    monkeypatch.setattr(early_stopping.EarlyStopping, "has_stalled", lambda *_: next(stalls, True))
    report = edgebert.train(encoder, tmp_path / "m.ebert", data=noise(), **_OPEN_ENDED)
    assert report.steps == pytest.approx(2 * 60, abs=1)


def test_it_goes_on_while_there_is_more_to_learn(encoder, tmp_path):
    report = edgebert.train(encoder, tmp_path / "m.ebert", data=records("tagging"), **_OPEN_ENDED)
    assert report.scores["f1"] > 0.9


def test_epochs_that_were_asked_for_are_all_run(encoder, tmp_path):
    options = {**_OPEN_ENDED, "epochs": 20}
    assert edgebert.train(encoder, tmp_path / "m.ebert", data=noise(), **options).epochs == 20


def test_a_resumed_run_remembers_the_best_model(encoder, tmp_path):
    def interrupt(line):
        if line.startswith("Training 15%"):
            raise KeyboardInterrupt

    whole, broken = tmp_path / "whole.ebert", tmp_path / "broken.ebert"
    edgebert.train(encoder, whole, data=noise(), **_OPEN_ENDED)
    with pytest.raises(KeyboardInterrupt):
        edgebert.train(encoder, broken, data=noise(), progress=interrupt, **_OPEN_ENDED)
    edgebert.train(encoder, broken, data=noise(), **_OPEN_ENDED)
    assert broken.read_bytes() == whole.read_bytes()
