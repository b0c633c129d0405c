"""What sets a family apart has to hold in int8 and in every graph form, with padding too."""

import numpy as np
import pytest

import edgebert
import emulators
import tiny
from edgebert_converters.built_in import sample_texts
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.graphs.cpu_backend import open_on_cpu
from edgebert_converters.options import TARGETS
from edgebert_converters.verify.samples import encode
from edgebert_runtime.encoder.forward import forward
from edgebert_runtime.encoder.numpy_ops import NumpyOperations
from edgebert_runtime.engines.accelerators.engine import AcceleratedEngine
from edgebert_runtime.engines.accelerators.intel import OpenVinoBackend
from edgebert_runtime.engines.accelerators.qnn import QnnBackend
from edgebert_runtime.engines.numpy_engine import NumpyEngine
from edgebert_runtime.format.modelfile import ModelFile
from resources import hub_folder

pytestmark = pytest.mark.slow

TEXTS = ["No.", "A [PAD] in the middle of it.", *sample_texts()[:3], "word " * 100]
# One of each kind of position, with a head for each token and with one for the first.
KINDS = [
    ("roberta", "tagging"),
    ("electra", "single_label"),
    ("mpnet", "single_label"),
    ("deberta-v2", "tagging"),
    ("deberta-v3", "single_label"),
    ("modernbert", "single_label"),
]


@pytest.fixture(scope="module", params=KINDS, ids="-".join)
def converted(request, tiny_checkpoint, tmp_path_factory):
    """An int8 file that passed verification with every target."""
    path = tmp_path_factory.mktemp("family") / "model.ebert"
    edgebert.convert(tiny_checkpoint(*request.param), path, targets=TARGETS)
    return ModelFile.read(path)


def worst_error(file, engine):
    """Against NumPy on the same weights, as a share of the logits' size."""
    rows = [encode(file.tokenizer(), text, None, tiny.MAX_LENGTH) for text in TEXTS]
    exact, found = (np.vstack(one.run(rows)) for one in (NumpyEngine(file), engine))
    return np.abs(found - exact).max() / exact.std()


def test_padded_forms_answer_as_numpy_does(converted):
    assert converted.network().precision("block0.qkv").startswith("int8")
    assert worst_error(converted, open_on_cpu(converted, "webgpu")) < 1e-4
    assert worst_error(converted, open_on_cpu(converted, "coreml")) < 0.02
    assert worst_error(converted, open_on_cpu(converted, "qnn")) < 0.1
    assert worst_error(converted, AcceleratedEngine(OpenVinoBackend("cpu"), converted, None)) < 0.1


def test_qualcomms_compiler_takes_the_whole_graph(converted, monkeypatch):
    emulators.require_plugin("onnxruntime_qnn")
    monkeypatch.setenv("EDGEBERT_EMULATE_QNN", "1")
    assert worst_error(converted, AcceleratedEngine(QnnBackend("npu"), converted, None)) < 0.2


def test_graphs_add_no_weights_of_their_own(converted):
    tensors = converted.network().weights.values()
    assert len(converted.weights) < 1.15 * sum(tensor.nbytes for tensor in tensors)


def test_position_projections_and_an_untied_decoder_are_int8(tmp_path):
    settings = {"share_att_key": False, "tie_word_embeddings": False}
    tiny.save_checkpoint(tmp_path, "deberta-v3", "fill-mask", **settings)
    edgebert.convert(tmp_path, tmp_path / "model.ebert", task="fill-mask")
    weights = ModelFile.read(tmp_path / "model.ebert").network().weights
    assert weights["block1.position_queries.weight"].dtype == np.int8
    assert weights["head.decoder.scale"].shape == (len(tiny.vocabulary()), 1)


@pytest.mark.parametrize("family", ["roberta", "xlm-roberta", "camembert"])
def test_one_segment_row_still_reads_pairs(tiny_checkpoint, family):
    network = load_checkpoint(str(tiny_checkpoint(family))).network
    assert not network.has("embeddings.segments")
    assert network.positions == network.spec.max_length == tiny.MAX_LENGTH


def test_the_real_mpnet_matches_transformers():
    from transformers import AutoModel

    folder = hub_folder("sentence-transformers/all-mpnet-base-v2", weights=True)
    checkpoint = load_checkpoint(str(folder))
    row = encode(
        checkpoint.tokenizer, "A <pad> is typed. " + " ".join(sample_texts()[:12]), None, 160
    )
    expected = tiny.torch_output(AutoModel.from_pretrained(folder), row.ids, row.type_ids)
    ops = NumpyOperations(checkpoint.network, np.array([row.ids]), np.array([row.type_ids]))
    np.testing.assert_allclose(forward(ops, checkpoint.network)[0], expected, atol=1e-4)
