"""Files of under eight bits, from the passes to each place where a file is used."""

import numpy as np
import pytest

import edgebert
import tiny
from edgebert_converters.built_in import sample_texts
from edgebert_converters.options import FileOptions
from edgebert_converters.passes import low_bits
from edgebert_converters.passes.compensation import Inputs, feedback_of
from edgebert_converters.passes.low_bits import share_bits
from edgebert_runtime.engines.registry import ENGINES
from edgebert_runtime.format.modelfile import ModelFile

TEXTS = sample_texts()[:40]
# Random weights have nothing to spare, and their answers are all close calls.
LENIENT = {"min_agreement": 0.3, "max_logit_error": 9}


@pytest.fixture(scope="module")
def packed(tiny_checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")

    def converted(family="bert", head="single_label", precision="int5"):
        path = folder / f"{family}-{head}-{precision}.ebert"
        if not path.exists():
            options = {"task": tiny.task_of(head), "precision": precision, **LENIENT}
            edgebert.convert(tiny_checkpoint(family, head), path, **options)
        return path

    return converted


def logits(path, **options):
    return np.array([one.logits for one in edgebert.load(path, **options).batch(TEXTS)])


def packed_matrix(matrix, bits, x):
    (inputs := Inputs()).add(x)
    order = np.random.default_rng(0).permutation(len(matrix))
    found, scale = low_bits._packed_matrix(matrix, bits, order, feedback_of(inputs, order, 0.1))
    return found.widened(), scale


def test_each_bit_halves_the_error_and_gptq_lowers_it_further():
    random = np.random.default_rng(0)
    matrix = random.normal(size=(96, 130)) * np.exp(random.normal(size=(96, 1)))
    alike = random.normal(size=(500, 20)) @ random.normal(size=(20, 96))

    def error(bits, seen):
        wide, scale = packed_matrix(matrix, bits, seen)
        return np.linalg.norm(alike @ (wide * scale - matrix)) / np.linalg.norm(alike @ matrix)

    assert 0.08 < error(4, np.eye(96)) < 0.11
    assert error(3, np.eye(96)) > 1.7 * error(4, np.eye(96)) > 1.7**2 * error(5, np.eye(96))
    assert error(4, alike) < 0.6 * error(4, np.eye(96))


@pytest.mark.parametrize("bits", [3, 4, 5, 6])
def test_neighbours_keep_their_bound_even_when_every_pair_is_at_it(bits, monkeypatch):
    monkeypatch.setattr(low_bits, "_LARGEST", 160)
    monkeypatch.setattr(low_bits, "_USUAL_SIZE", 200)
    random = np.random.default_rng(0)
    matrix = random.uniform(0.9, 1, (33, 70)) * random.choice([-1, 1], 70)
    wide = packed_matrix(matrix, bits, random.normal(size=(50, 33)))[0].astype(int)
    assert 120 < np.abs(wide[:-1:2] + wide[1::2]).max() <= 128


def test_bits_go_where_the_harm_is_within_the_average():
    sizes = {"table": 300, "frail": 50, "usual": 100, "sturdy": 100}
    harms = {"table": 0.1, "frail": 500, "usual": 4, "sturdy": 0.5}
    assert share_bits(harms, sizes, 4) == {"table": 3, "frail": 8, "usual": 5, "sturdy": 4}
    assert set(share_bits(dict.fromkeys(sizes, 0), sizes, 8).values()) == {8}


def test_every_engine_reads_the_same_weights(packed, tiny_file, command):
    file, int8 = ModelFile.read(packed()), ModelFile.read(tiny_file())
    assert (file.manifest["format_version"], int8.manifest["format_version"]) == (4, 1)
    assert len(file.widened().weights) == len(int8.weights)
    expected = logits(packed(), engine="numpy")
    assert np.corrcoef(expected.ravel(), logits(tiny_file()).ravel())[0, 1] > 0.9
    for engine in ENGINES:
        assert logits(packed(), engine=engine) == pytest.approx(expected, abs=0.15)
    assert np.array_equal(logits(packed().read_bytes()), logits(packed()))
    report = file.manifest["report"]
    assert 4.7 < report["average_bits"] <= 5
    assert (
        report["bits"]["embeddings.words"] == file.network().packed["embeddings.words.weight"].bits
    )
    assert f"{report['average_bits']:.2f} a weight" in command("inspect", packed())[1]


def test_the_file_shrinks_by_the_bits_that_its_report_states(tmp_path):
    tiny.save_checkpoint(tmp_path / "wide", hidden_size=64, intermediate_size=128)
    report = edgebert.convert(tmp_path / "wide", tmp_path / "m.ebert", precision="int4", **LENIENT)
    file = ModelFile.read(tmp_path / "m.ebert")
    count = sum(x.size for x in file.network().weights.values() if x.dtype == np.int8)
    saved = len(file.widened().weights) - len(file.weights)
    assert 8 * saved / count == pytest.approx(8 - report.average_bits - 1 / 8, abs=0.05)


def test_it_converts_again_with_its_weights_and_exports(packed, tmp_path):
    report = edgebert.convert(packed(), again := tmp_path / "again.ebert", targets=["webgpu"])
    assert (report.precision, list(report.targets)) == ("int5", ["webgpu"])
    assert np.array_equal(ModelFile.read(again).weights, ModelFile.read(packed()).weights)
    for precision in ("int4", "fp32"):
        with pytest.raises(edgebert.InputError, match="convert its source"):
            edgebert.convert(packed(), again, precision=precision)
    for format in ("onnx", "openvino"):  # each is checked against the file as it is written
        assert edgebert.export(packed(), tmp_path / format, format=format)


def test_a_file_that_misses_its_limits_gets_more_bits_or_is_refused(
    tiny_checkpoint, packed, tmp_path
):
    error = ModelFile.read(packed(precision="int4")).manifest["report"]["logit_error"]
    options = {**LENIENT, "precision": "int4", "max_logit_error": 0.9 * error}
    report = edgebert.convert(tiny_checkpoint(), tmp_path / "more.ebert", **options)
    assert (report.precision, 4 < report.average_bits <= 5) == ("int4", True)
    with pytest.raises(edgebert.VerificationError, match=r"precision.*int8"):
        edgebert.convert(
            tiny_checkpoint(), tmp_path / "no.ebert", precision="int4", max_logit_error=0
        )
    assert not (tmp_path / "no.ebert").exists()


def test_each_precision_has_its_own_limit_unless_one_is_given():
    limits = {name: FileOptions(precision=name).limits for name in ("int8", "int4")}
    assert limits == {"int8": (0.99, 1), "int4": (0.95, 3)}
    assert FileOptions(precision="int4", min_agreement=0).limits == (0, 3)


def test_a_fitted_head_and_a_tied_decoder_read_the_right_bytes(packed, tmp_path):
    rows = [{"text": text, "label": "ab"[at % 2]} for at, text in enumerate(TEXTS)]
    edgebert.fit(packed(head="bare"), fitted := tmp_path / "fitted.ebert", data=rows)
    assert ModelFile.read(fitted).network().packed
    assert logits(fitted, engine="onnxruntime") == pytest.approx(logits(fitted), abs=0.5)
    file = ModelFile.read(packed(head="fill-mask"), leave_on_disk=True)
    table = "embeddings.words.weight"
    assert table in file.network().packed
    assert np.array_equal(edgebert.load(file.path)._weights[table], file.network().weights[table])


@pytest.mark.slow
@pytest.mark.parametrize("family", ["albert", "mpnet", "deberta-v2", "modernbert"])
def test_other_families_give_the_same_from_c(packed, c_library, family):
    path = packed(family, precision="int4")
    model = c_library.open(str(path))
    assert [one["logits"] for one in c_library.classify(model, TEXTS)] == pytest.approx(
        logits(path), abs=1e-5
    )
    c_library.close(model)


@pytest.mark.slow
def test_train_takes_it_too(tiny_checkpoint, tmp_path):
    rows = [{"text": text, "label": "ab"[len(text) % 2]} for text in sample_texts()[:200]]
    options = {"epochs": 1, "precision": "int6", "min_int8_agreement": 0.3, "max_logit_error": 9}
    edgebert.train(tiny_checkpoint(head="bare"), path := tmp_path / "m.ebert", data=rows, **options)
    assert ModelFile.read(path).network().packed
    assert edgebert.load(path)(TEXTS[0]).familiarity is not None


def test_a_given_limit_leaves_the_self_test_the_margin_that_it_has_in_int8(packed):
    (known,) = ModelFile.read(packed(precision="int4")).manifest["known_answers"]
    assert known["tolerance"] >= 3 * LENIENT["max_logit_error"]
