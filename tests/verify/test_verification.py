import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from judging import folds_of, judged

import edgebert
import tiny
from edgebert import CheckpointError, VerificationError
from edgebert_converters import conversion
from edgebert_converters.built_in import sample_texts
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.options import FileOptions
from edgebert_converters.verify.samples import Text, all_texts
from edgebert_runtime.format.spec import Head

SENTIMENT = Head("classification", ("bad", "good", "odd"))
TAGGING = Head("tagging", tuple(tiny.TAGS))


@pytest.fixture(scope="module")
def checkpoint(tiny_checkpoint):
    return load_checkpoint(str(tiny_checkpoint()))


@pytest.fixture
def judge(checkpoint):
    def compared(head, exact, rounded, text="a b c d e f"):
        return judged(checkpoint, head, [Text(text)] * len(exact), exact, rounded)

    return compared


def tagged(*tags):
    """Confident logits for [CLS], each word's tag, and [SEP]."""
    return 8 * np.eye(len(tiny.TAGS))[[tiny.TAGS.index(tag) for tag in ("O", *tags, "O")]]


def test_a_decided_answer_that_changes_fails(judge):
    exact = [[4, -4, -4]] * 50 + [[-4, 4, -4]] * 48 + [[0.3, -0.3, -4]] * 2
    found = judge(SENTIMENT, exact, exact[:98] + [[-0.1, 0.1, -4]] * 2)
    assert found.faults(0.99) == ["agreement is 0.9800, under 0.99"]
    assert found.labels["bad"].count == 52
    assert found.labels["bad"].agreement == pytest.approx(100 / 102)
    assert found.unseen_labels == ("odd",)
    assert [(c.before, c.after) for c in found.changed] == [(("bad",), ("good",))] * 2


def test_undecided_answers_cannot_make_the_check_flap(judge):
    decided = [[4, -4, -4], [-4, 4, -4]] * 20
    found = judge(SENTIMENT, decided + [[0.02, 0, -4]] * 10, decided + [[0, 0.02, -4]] * 10)
    assert (found.faults(1.0), found.undecided, found.raw_agreement) == ([], 10, 0.8)
    assert all(change.undecided for change in found.changed)


def test_text_with_one_label_cannot_pass_a_model_that_ignores_it(judge):
    exact = [[3 + wobble, -3 - wobble, -4] for wobble in np.linspace(-0.3, 0.3, 100)]
    found = judge(SENTIMENT, exact, [[3, -3, -4]] * 100)
    assert found.agreement == 1
    assert "logit error" in found.faults(0.99)[0]


def test_entities_are_compared_whole(judge):
    exact = tagged("B-PER", "I-PER", "O", "O", "B-LOC", "O")
    found = judge(TAGGING, [exact], [tagged("B-PER", "B-PER", "O", "O", "B-LOC", "O")])
    assert found.agreement == pytest.approx(2 / 5)  # five of six tokens would agree
    assert {name: label.agreement for name, label in found.labels.items()} == {"PER": 0, "LOC": 1}
    assert found.changed[0].before == ("a b (PER)", "e (LOC)")


def test_an_undecided_neighbour_excuses_an_entity(judge):
    exact = tagged("B-PER", "O", "O", "O", "B-LOC", "O")
    exact[2, 2] = 7.95
    rounded = exact.copy()
    rounded[2, 2] = 8.05
    found = judge(TAGGING, [exact], [rounded])
    assert (found.agreement, found.raw_agreement) == (1, 0.5)


def test_other_heads_have_their_own_measures(judge):
    several = replace(SENTIMENT, problem="multi_label")
    assert judge(several, [[3, 0.1, -3]] * 2, [[3, -0.1, -3], [3, 0.1, 1]]).agreement == 0.5
    value = Head("classification", ("stars",), "regression")
    assert judge(value, [[1], [2], [3], [4]], [[1], [2.01], [3], [5]]).agreement == 0.75
    states = np.eye(8)[None]
    assert judge(
        Head("embedding"), states, states + np.roll(states, 1, 1)
    ).agreement == pytest.approx(0.5**0.5)
    assert "logit error" in judge(Head("embedding"), states, 2 * states).faults(0.99)[0]


@pytest.mark.parametrize("head", ["single_label", "tagging", "bare"])
def test_a_damaged_model_is_refused_and_the_old_file_stays(
    tiny_checkpoint, tmp_path, monkeypatch, head
):
    sound = conversion.package

    def damaged(network, *rest, **options):
        upside_down = {"block0.contract.weight": network.weights["block0.contract.weight"][::-1]}
        return sound(replace(network, weights={**network.weights, **upside_down}), *rest, **options)

    monkeypatch.setattr(conversion, "package", damaged)
    output = tmp_path / "model.ebert"
    output.write_bytes(b"the earlier file")
    with pytest.raises(VerificationError, match=r"Nothing was written.*(agreement|error) is"):
        edgebert.convert(tiny_checkpoint("bert", head), output, data=sample_texts()[:120])
    assert list(tmp_path.iterdir()) == [output]
    assert output.read_bytes() == b"the earlier file"


@pytest.mark.parametrize(("share", "raises"), [(0.85, False), (0.55, True)])
def test_careful_rounding_and_then_raised_precision_make_a_file_pass(
    tiny_checkpoint, tiny_file, tmp_path, share, raises
):
    plain = edgebert.load(tiny_file()).info["report"]
    limit = share * plain["logit_error"]
    report = edgebert.convert(tiny_checkpoint(), tmp_path / "raised.ebert", max_logit_error=limit)
    assert plain["raised"] == {}
    assert bool(report.raised) == raises
    assert report.logit_error <= limit
    assert report.texts != plain["texts"]  # judged on text that did not choose the precisions


def test_one_matrix_that_rounds_badly_is_the_only_one_made_larger(checkpoint, tmp_path):
    weights = dict(checkpoint.network.weights)
    # A huge row whose input is always zero leaves the float model sound, and swamps int8.
    expand, bias, contract = (
        weights[f"block0.{name}"].copy()
        for name in ("expand.weight", "expand.bias", "contract.weight")
    )
    contract[0] = 4000
    expand[:, 0] = bias[0] = 0
    weights |= {
        "block0.expand.weight": expand,
        "block0.expand.bias": bias,
        "block0.contract.weight": contract,
    }
    network = replace(checkpoint.network, weights=weights)
    spoiled = replace(checkpoint, network=network)
    raised = conversion.write_verified(spoiled, tmp_path / "m.ebert", None, FileOptions()).raised
    assert raised.pop("block0.contract") == "fp16"
    assert list(raised.values()) in ([], ["int8-weights"])


def test_no_text_both_tunes_and_judges(checkpoint):
    repeated = [Text(text) for text in sample_texts() * 3]
    folds = folds_of(checkpoint, repeated)
    samples = [*all_texts(folds.calibration), *all_texts(folds.check_and_reserve)]
    assert len({sample.text for sample in samples}) == len(samples)
    assert {sample.text for sample in samples} > set(sample_texts())
    assert folds_of(checkpoint, repeated[::-1]) == folds


def test_a_model_of_single_texts_is_judged_on_each_half_of_a_pair(tiny_checkpoint):
    encoder, texts = load_checkpoint(str(tiny_checkpoint("bert", "bare"))), sample_texts()
    folds = folds_of(encoder, map(Text, texts[:99], texts[99:198]))
    samples = [*folds.calibration["ordinary"], *folds.check_and_reserve["ordinary"]]
    assert {sample[:2] for sample in samples} == {(text, None) for text in texts[:198]}


def test_the_file_keeps_the_report_but_not_the_users_text(tiny_checkpoint, tmp_path):
    texts = [f"Confidential: {text}" for text in sample_texts()]
    report = edgebert.convert(tiny_checkpoint("bert", "tagging"), tmp_path / "m.ebert", data=texts)
    info = edgebert.load(tmp_path / "m.ebert").info
    assert report.changed
    assert report.speed_up > 0
    assert report.size_bytes == (tmp_path / "m.ebert").stat().st_size
    assert info["report"]["agreement"] == report.agreement
    assert set(info["report"]["engines"]) == {"native", "onnxruntime", "openvino"}
    assert "Confidential" not in json.dumps(info)


def test_the_same_input_gives_the_same_bytes(tiny_checkpoint, tiny_file, tmp_path):
    moved = shutil.copytree(tiny_checkpoint(), tmp_path / tiny_checkpoint().name)
    command = [sys.executable, "-m", "edgebert", "convert", moved, "-o", tmp_path / "again.ebert"]
    other = {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run(command, env={**os.environ, **other}, check=True, capture_output=True)
    assert (tmp_path / "again.ebert").read_bytes() == tiny_file().read_bytes()


def test_a_model_file_converts_too(tiny_file, tmp_path):
    output, text = tmp_path / "out.ebert", "Ada loves Paris."
    edgebert.convert(tiny_file("bert", "single_label", "fp32"), output)
    expected = edgebert.Classifier(output)(text).logits
    assert expected == pytest.approx(edgebert.Classifier(tiny_file())(text).logits, abs=0.05)

    report = edgebert.convert(output, output, labels=["x", "y", "z"])
    assert edgebert.Classifier(output)(text).logits == expected
    assert edgebert.Classifier(output).labels == ("x", "y", "z")
    assert "its own weights" in report.notes[0]
    with pytest.raises(CheckpointError, match="Convert its source"):
        edgebert.convert(output, tmp_path / "wide.ebert", precision="fp32")


def test_a_multiple_choice_model_is_judged_on_its_datas_own_options(
    tiny_checkpoint, tmp_path, monkeypatch
):
    rows = [{"question": f"Which {n}?", "options": [f"a {n}", f"b {n}"]} for n in range(70)]
    data = tmp_path / "choices.jsonl"
    data.write_text("\n".join(map(json.dumps, rows)))
    checked = []
    monkeypatch.setattr(conversion, "write_verified", lambda *given: checked.extend(given[2]))
    edgebert.convert(tiny_checkpoint("bert", "multiple-choice"), tmp_path / "m.ebert", data=data)
    assert set(checked) == {(row["question"], option) for row in rows for option in row["options"]}
