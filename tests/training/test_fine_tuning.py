"""`train`, end to end."""

import csv
import json
import sys

import numpy as np
import pytest
import toy_tasks
import transformers
from toy_tasks import BAD, FILLERS, GOOD, NAMES, QUICK, records

import edgebert
import tiny
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.training import budget, run
from edgebert_converters.training.pytorch import hardware, loop
from edgebert_converters.verify.samples import encode
from edgebert_runtime.encoder.forward import forward
from edgebert_runtime.encoder.numpy_ops import NumpyOperations

pytestmark = pytest.mark.slow


@pytest.fixture
def encoder(tiny_checkpoint):
    return tiny_checkpoint("bert", "bare")


@pytest.mark.parametrize(
    ("task", "score"),
    [
        ("single_label", "accuracy"),
        ("pairs", "accuracy"),
        ("multi_label", "f1"),
        ("regression", "pearson"),
        ("tagging", "f1"),
    ],
)
def test_each_task_is_learned(encoder, task, score):
    report, file, _ = toy_tasks.teacher(task, encoder)
    assert report.scores[score] > 0.9
    assert report.scores["count"] == report.held_out_texts > 15
    assert report.conversion.precision == "int8"
    assert report.size_bytes == file.stat().st_size
    assert not file.with_name(f"{file.name}.work").exists()


def test_the_files_answer_new_text(encoder):
    def model(task):
        return edgebert.load(toy_tasks.teacher(task, encoder)[1])

    filler, name = " ".join(FILLERS[:3]), NAMES[0].capitalize()
    assert model("single_label")(f"{filler} {BAD[1]}").label == "bad"
    assert set(model("multi_label")(f"{BAD[0]} {filler} {GOOD[0]}").labels) == {"a", "b"}
    assert model("regression")(f"{filler} {GOOD[0]}").value == pytest.approx(1400, abs=60)
    assert [entity.text for entity in model("tagging")(f"{NAMES[0]} {filler} {name}")] == [name]


@pytest.mark.parametrize(
    ("family", "task"), [*((family, "pairs") for family in tiny.FAMILIES), ("albert", "tagging")]
)
def test_transformers_runs_the_saved_checkpoint(tiny_checkpoint, tmp_path, family, task):
    file, folder = tmp_path / "model.ebert", tmp_path / "saved"
    edgebert.train(
        tiny_checkpoint(family, "bare"),
        file,
        data=records(task, 150),
        save_checkpoint=folder,
        precision="fp32",
        **{**QUICK, "epochs": 1},
        layers=2,
        heads=1,
        feed_forward_size=24,
        vocab_size=250,
    )
    kind = "Token" if task == "tagging" else "Sequence"
    loader = getattr(transformers, f"AutoModelFor{kind}Classification")
    theirs, loading = loader.from_pretrained(folder, output_loading_info=True)
    assert not any(loading.values())
    tokenizer, ours = transformers.AutoTokenizer.from_pretrained(folder), edgebert.load(file)
    assert len(tokenizer) == 250

    texts = [f"{GOOD[0]} Zebra {NAMES[0]}", None if task == "tagging" else BAD[0]]
    inputs = tokenizer(*texts, return_tensors="pt")
    assert inputs["input_ids"][0].tolist() == ours.tokenizer.encode(*texts).ids
    logits = theirs(**inputs).logits[0].detach().numpy()
    ids, type_ids, _ = encode(ours.tokenizer, *texts, limit=48)
    for source in (file, folder):
        network = load_checkpoint(str(source)).network
        ops = NumpyOperations(network, np.array([ids]), np.array([type_ids]))
        np.testing.assert_allclose(forward(ops, network)[0], logits, atol=1e-4)


def stop_at(line, error):
    def progress(message):
        if message.startswith(line):
            raise error

    return progress


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_resumed_run_ends_as_an_unbroken_one(encoder, tmp_path, monkeypatch, error):
    if error is MemoryError:  # a crash leaves only what was saved along the way
        monkeypatch.setattr(loop, "_SECONDS_BETWEEN_SAVES", -1)
    options = {"data": records("single_label", 160), **QUICK, "epochs": 2, "precision": "fp32"}
    whole, broken, lines = tmp_path / "whole.ebert", tmp_path / "broken.ebert", []
    edgebert.train(encoder, whole, **options)
    with pytest.raises(error):
        edgebert.train(encoder, broken, progress=stop_at("Training 5", error), **options)
    assert not broken.exists()

    edgebert.train(encoder, broken, progress=lines.append, **options)
    assert any(line.startswith("Resuming from 5") for line in lines)
    assert broken.read_bytes() == whole.read_bytes()
    assert sorted(tmp_path.iterdir()) == [broken, whole]


def test_other_settings_neither_resume_nor_erase_a_run(encoder, tmp_path):
    options = {"data": records("single_label", 80), **QUICK, "epochs": 1}
    stop = stop_at("Training ", KeyboardInterrupt)

    def stopped(seed):
        def progress(message):
            assert not message.startswith("Resuming")
            if "%" in message[:14]:
                stop(message)

        with pytest.raises(KeyboardInterrupt):
            edgebert.train(encoder, tmp_path / "m.ebert", seed=seed, progress=progress, **options)
        return list((tmp_path / "m.ebert.work").iterdir())

    (first,) = stopped(seed=0)
    assert len(stopped(seed=1)) == 2
    first.write_bytes(b"cut short")
    with pytest.raises(edgebert.InputError, match=r"is damaged.*Delete it"):
        edgebert.train(encoder, tmp_path / "m.ebert", **options)


def test_the_schedule_fits_the_minutes(encoder, tmp_path, monkeypatch):
    """On a made-up clock, where a step takes a second and nothing else takes any time."""
    now, real_step = [0.0], loop.Trainer._step

    def step(trainer, rows):
        now[0] += 1
        return real_step(trainer, rows)

    monkeypatch.setattr(budget, "monotonic", lambda: now[0])
    monkeypatch.setattr(loop.Trainer, "_step", step)
    monkeypatch.setattr(run, "seconds_for_each_token", lambda *_: 0)
    lines, options = [], {**QUICK, "epochs": None, "minutes": 1, "precision": "fp32"}
    report = edgebert.train(
        encoder,
        tmp_path / "m.ebert",
        data=records("single_label"),
        progress=lines.append,
        **options,
    )
    assert 40 <= report.steps < 60
    assert report.minutes < 1
    assert any(line.startswith("Training 50%") and line.endswith("25 s left") for line in lines)


def test_bf16_learns_too(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(hardware.torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    options = {"data": records("single_label"), **QUICK, "epochs": 4, "precision": "fp32"}
    report = edgebert.train(encoder, tmp_path / "m.ebert", **options)
    assert report.trained_on == "cpu in bf16"
    assert report.scores["accuracy"] > 0.9


def test_the_guessed_columns_are_noted_once(encoder, tmp_path, caplog):
    (data := tmp_path / "pairs.csv").write_text("text,pair,label\na,b,x\n")
    with pytest.raises(edgebert.InputError):
        edgebert.train(encoder, tmp_path / "out.ebert", data=data)
    (note,) = (message for message in caplog.messages if message.startswith("Reading"))
    assert "'pair' as the pair, 'label' as the label" in note


def test_the_command_trains_on_a_spreadsheet(command, tiny_file, tmp_path):
    data, output = tmp_path / "tickets.csv", tmp_path / "m.ebert"
    with data.open("w", newline="") as stream:
        rows = [(r["label"], r["text"]) for r in records("single_label", 60)]
        csv.writer(stream).writerows([("verdict", "ticket"), *rows, ("GOOD", GOOD[0])])
    arguments = [
        "train",
        tiny_file("albert", "bare", "fp32"),
        "--data",
        data,
        "-o",
        output,
        "--epochs",
        1,
    ]
    arguments += ["--text-column", "ticket", "--label-column", "verdict"]

    status, out, err = command(*arguments, "--precision", "fp32", "--json")
    assert status == 0
    assert "Training 100%" in err
    report = json.loads(out)
    assert report["held_out_texts"] == 10
    assert "good = GOOD" in report["notes"][0]
    assert "too few to trust" in report["notes"][1]
    assert edgebert.load(output).labels == ("bad", "good")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minutes": 0}, "minutes= must be a number above 0"),
        ({"minutes": float("nan")}, "minutes= must be a number above 0"),
        ({"layers": 0}, "layers= must be a whole number"),
        ({"layers": 3}, "has only 2"),
        ({"heads": 3}, "has only 2"),
        ({"feed_forward_size": 65}, "has only 64"),
        ({"vocab_size": 20}, r"vocab_size= must be at least \d+"),
        ({"max_length": 500}, "between 8 and 48"),
        ({"held_out": 200}, "at most half"),
        ({"device": "npu"}, "device= must be one of"),
        ({"problem": "ranking"}, "problem= must be one of"),
        ({"learning_rate": 1e30}, "lower learning_rate="),
        ({"data": records("single_label", 9)}, "at least 10"),
        ({"data": ["no label"] * 20}, "label_column="),
        ({"data": [*records("single_label"), {"text": "a", "label": ""}]}, "Line 241 has no label"),
        ({"unit": "window"}, "applies to taggers"),
        ({"data": records("tagging"), "unit": "line"}, "unit must be one of"),
        ({"data": [1, 2]}, "Each item of data"),
    ],
)
def test_mistakes_are_named(encoder, tmp_path, options, message):
    output = tmp_path / "m.ebert"
    output.write_text("the old model")
    with pytest.raises(edgebert.InputError, match=message):
        edgebert.train(encoder, output, **{"data": records("single_label"), **QUICK, **options})
    assert output.read_text() == "the old model"
    assert list(tmp_path.iterdir()) == [output]


def test_a_model_that_fails_verification_is_kept(encoder, tmp_path):
    options = {"data": records("single_label"), **QUICK, "epochs": 1, "max_logit_error": 0}
    options["precision"] = "fp32"  # engines round differently even so, and it fails sooner
    with pytest.raises(edgebert.VerificationError, match=r"(?s)min_int8_agreement=.*is kept in"):
        edgebert.train(encoder, tmp_path / "m.ebert", **options)
    (work,) = tmp_path.iterdir()
    assert (work / "refused-checkpoint" / "model.safetensors").is_file()


def test_a_folder_in_use_is_not_overwritten(encoder, tmp_path):
    with pytest.raises(edgebert.InputError, match="already exists"):
        edgebert.train(
            encoder, tmp_path / "m.ebert", data=records("pairs"), save_checkpoint=encoder
        )


@pytest.mark.parametrize("name", ["train", "distill"])
def test_without_torch_it_says_what_to_install(command, tmp_path, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "torch", None)
    for module in (run, hardware):
        monkeypatch.delitem(sys.modules, module.__name__)
    status, _, err = command(name, "model", "--data", "texts.csv", "-o", tmp_path / "m.ebert")
    assert status == 1
    assert 'pip install ".[train]"' in err
