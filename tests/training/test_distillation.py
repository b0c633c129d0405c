"""`distill`, end to end."""

import json

import pytest
import toy_tasks
from toy_tasks import FILLERS, NAMES, QUICK, records, texts

import edgebert
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.training import budget, distillation, labelling, run
from edgebert_converters.training.teacher import CachedEngine

pytestmark = pytest.mark.slow

_PLAIN = {**QUICK, "augment": 0, "precision": "fp32"}
_BRIEF = {**_PLAIN, "epochs": 1, "min_agreement": 0}


@pytest.fixture
def teacher(tiny_checkpoint):
    """`teacher(task)` is a trained model's file; `teacher(task, True)` is its folder."""
    encoder = tiny_checkpoint("bert", "bare")
    return lambda task, folder=False: toy_tasks.teacher(task, encoder)[1 + folder]


@pytest.fixture
def student(tiny_checkpoint):
    return toy_tasks.uncased_encoder(tiny_checkpoint("bert", "bare"))


def watch_teacher(monkeypatch):
    """A list that gains each row that the teacher really runs."""
    rows, recall = [], CachedEngine._cached_run

    def watched(engine, run, *inputs):
        return recall(engine, lambda new: rows.extend(new) or run(new), *inputs)

    monkeypatch.setattr(CachedEngine, "_cached_run", watched)
    return rows


@pytest.mark.parametrize(
    ("task", "measure"),
    [
        ("single_label", "label"),
        ("pairs", "label"),
        ("multi_label", "labels"),
        ("regression", "value"),
    ],
)
def test_a_student_learns_from_unlabelled_text(teacher, student, tmp_path, task, measure):
    output = tmp_path / "small.ebert"
    report = edgebert.distill(
        teacher(task), output, data=texts(task), student=student, layers=1, **_PLAIN
    )
    assert report.agreement > 0.9
    assert 0 <= report.unlike_agreement < report.agreement  # the toy texts share few of its words
    assert report.measure == measure
    assert report.scores is None
    assert report.speed_up == report.teacher_latency_ms / report.latency_ms
    small = edgebert.load(output)
    assert small.labels == edgebert.load(teacher(task)).labels
    assert small.info["layers"] == 1
    assert small.info["teacher"]["source"] == "bert-bare"
    assert list(tmp_path.iterdir()) == [output]


def test_an_uncased_encoder_learns_case_from_a_tagger(teacher, student, tmp_path):
    output, options = tmp_path / "small.ebert", {**QUICK, "epochs": 4}
    report = edgebert.distill(
        teacher("tagging", True),
        output,
        data=texts("tagging"),
        student=student,
        augment=1,
        **options,
    )
    assert report.agreement > 0.9
    assert report.augmented_texts > 100
    name = NAMES[1].capitalize()
    found = edgebert.Tagger(output)(f"{FILLERS[0]} {NAMES[1]} {FILLERS[1]} {name}")
    assert [(entity.text, entity.label) for entity in found] == [(name, "PER")]


def test_labels_are_used_and_scored(command, teacher, student, tmp_path):
    data, output = tmp_path / "data.jsonl", tmp_path / "small.ebert"
    by_id = [{**r, "label": int(r["label"] == "good")} for r in records("single_label")]
    partly = [r if at % 4 else {"text": r["text"]} for at, r in enumerate(by_id)]
    data.write_text("\n".join(map(json.dumps, partly)))
    status, out, err = command(
        *("distill", teacher("single_label"), "--data", data, "-o", output, "--student", student),
        *("--epochs", 4, "--learning-rate", 4e-3, "--batch-size", 16, "--augment", 0),
    )
    assert status == 0
    assert "Labelling" in err
    assert err.count("0=bad, 1=good") == 1
    for line in ("Speed-up", "Agreement", "Scores", "The teacher's", "few to distil from"):
        assert line in out


def test_labels_that_contradict_the_teacher_are_pointed_out(teacher, student, tmp_path):
    flipped = [{**r, "label": int(r["label"] == "bad")} for r in records("single_label")]
    arguments = (teacher("single_label"), tmp_path / "small.ebert")
    report = edgebert.distill(*arguments, data=flipped, student=student, **_BRIEF)
    assert any("mostly disagree" in note for note in report.notes)

    foreign = [{**record, "label": "spam"} for record in flipped]
    with pytest.raises(edgebert.InputError, match=r"'spam'.*ignore_labels="):
        edgebert.distill(*arguments, data=foreign, student=student, **_BRIEF)
    report = edgebert.distill(
        *arguments, data=foreign, student=student, ignore_labels=True, **_BRIEF
    )
    assert report.scores is None


def test_values_on_another_scale_are_pointed_out(teacher, student, tmp_path):
    scaled = [{**record, "label": record["label"] / 100} for record in records("regression")]
    arguments = (teacher("regression"), tmp_path / "small.ebert")
    report = edgebert.distill(*arguments, data=scaled, student=student, **_BRIEF)
    assert report.teacher_scores["pearson"] > 0.9
    assert any("mostly disagree" in note for note in report.notes)


def test_the_output_may_not_replace_the_teacher(teacher):
    with pytest.raises(edgebert.InputError, match="which is an input"):
        edgebert.distill(teacher("pairs"), teacher("pairs"), data=texts("pairs"))


def test_a_refused_student_is_kept_and_nothing_is_done_twice(
    teacher, student, tmp_path, monkeypatch
):
    output, lines = tmp_path / "small.ebert", []
    output.write_text("the old model")
    arguments = (teacher("regression"), output)
    options = {"data": texts("regression"), "student": student, **_BRIEF, "augment": 1}
    with pytest.raises(edgebert.VerificationError, match=r"(?s)under 1\..*refused-checkpoint"):
        edgebert.distill(*arguments, **{**options, "min_agreement": 1})
    assert output.read_text() == "the old model"
    kept = tmp_path / "small.ebert.work" / "refused-checkpoint"
    assert load_checkpoint(str(kept)).network.spec.head.problem == "regression"

    rows_run = watch_teacher(monkeypatch)
    edgebert.distill(*arguments, progress=lines.append, **options)
    assert not rows_run
    assert "Resuming from 100% of the training" in lines
    assert edgebert.load(output).info["made_by"] == "distill"
    assert not kept.parent.exists()


def test_a_slow_teacher_keeps_to_its_share_of_the_time(teacher, student, tmp_path, monkeypatch):
    """On a made-up clock, where the teacher takes a second for logits and another for states."""
    file, rows_run = teacher("single_label"), watch_teacher(monkeypatch)
    monkeypatch.setattr(budget, "monotonic", lambda: len(rows_run))
    monkeypatch.setattr(labelling, "_CHUNK_CHARACTERS", 200)
    monkeypatch.setattr(run, "seconds_for_each_token", lambda *_: 0)
    data = records("single_label")
    report = edgebert.distill(
        file, tmp_path / "small.ebert", data=data, student=student, minutes=5, **_BRIEF
    )
    assert 100 <= 2 * report.teacher_labelled_texts + report.held_out_texts < 115
    assert report.training_texts > 200
    assert any("by their labels alone" in note for note in report.notes)


def test_without_the_default_student_the_teacher_gives_its_layers(teacher, tmp_path, monkeypatch):
    monkeypatch.setattr(distillation, "DEFAULT_STUDENT", str(tmp_path))
    arguments, data = (teacher("single_label"), tmp_path / "small.ebert"), texts("single_label")
    report = edgebert.distill(*arguments, data=data, **_PLAIN)
    assert report.layers == 1
    assert report.agreement > 0.9
    assert "teacher's own layers" in report.notes[0]
    with pytest.raises(edgebert.CheckpointError, match=r"config\.json"):
        edgebert.distill(*arguments, data=data, student=tmp_path, **QUICK)


def test_a_bare_encoder_is_no_teacher(student, tmp_path):
    with pytest.raises(edgebert.CheckpointError, match="edgebert train"):
        edgebert.distill(student, tmp_path / "small.ebert", data=texts("single_label"))


def test_a_tagger_takes_no_pairs(teacher, student, tmp_path):
    with pytest.raises(edgebert.InputError, match="a tagger reads single texts"):
        edgebert.distill(teacher("tagging"), tmp_path / "s", data=texts("pairs"), student=student)
