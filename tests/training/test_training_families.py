"""Every family can be trained, slimmed, and handed back to transformers."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from toy_tasks import QUICK, records

import edgebert
import tiny
from edgebert_converters.built_in import sample_texts
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.checkpoint.save import save_checkpoint
from edgebert_converters.packaging import package
from edgebert_converters.passes.pruning import keep_layers, prune
from edgebert_converters.training.pytorch.collation import collate
from edgebert_converters.training.pytorch.hardware import Hardware
from edgebert_converters.training.pytorch.model import TorchModel
from edgebert_converters.training.rows import TrainingRow
from edgebert_converters.verify.samples import encode
from edgebert_runtime.encoder.forward import forward
from edgebert_runtime.encoder.numpy_ops import NumpyOperations
from edgebert_runtime.engines.onnx.engine import OnnxRuntimeEngine
from edgebert_runtime.format.spec import Network

pytestmark = pytest.mark.slow

TEXTS = ["No.", "A [PAD] and an [UNK] in the middle of a longer text, which pads the other."]
UNSHARED = {"share_att_key": False, "position_biased_input": True, "type_vocab_size": 2}
CASES = pytest.mark.parametrize(
    ("family", "head", "settings"),
    [
        ("roberta", "single_label", {"pad_token_id": 1, "max_position_embeddings": 50}),
        ("xlm-roberta", "answering", {}),
        ("electra", "single_label", {}),
        ("electra", "tagging", {"embedding_size": 32}),
        ("mpnet", "single_label", {}),
        ("deberta-v2", "tagging", {}),
        ("deberta-v3", "single_label", {}),
        ("deberta-v3", "tagging", UNSHARED),
        ("modernbert", "single_label", {"classifier_pooling": "mean"}),
        ("modernbert", "tagging", {}),
    ],
)


def start(folder, family, head, settings):
    tiny.save_checkpoint(folder, family, head, **settings)
    checkpoint = load_checkpoint(str(folder))
    return checkpoint, [encode(checkpoint.tokenizer, text, None, 48) for text in TEXTS]


def output(network, row):
    ops = NumpyOperations(network, np.array([row.ids]), np.array([row.type_ids]))
    return forward(ops, network)[0]


@CASES
def test_torch_matches_numpy_and_trains_every_weight(tmp_path, family, head, settings):
    checkpoint, rows = start(tmp_path, family, head, settings)
    network, cpu = checkpoint.network, torch.device("cpu")
    outputs, once = len(network.spec.head.labels), network.spec.head.per_text
    rows = [TrainingRow(r, range(1 if once else len(r.ids)), np.zeros(outputs), None) for r in rows]
    batch = collate(rows, outputs, cpu)
    expected = np.vstack([output(network, row.input) for row in rows])
    for bf16, tolerance in ((False, 1e-4), (True, 0.2)):
        model = TorchModel(network, checkpoint.tokenizer, Hardware(cpu, bf16))
        found = model.outputs(batch, dropout=False)
        np.testing.assert_allclose(found.detach(), expected, atol=tolerance)
        found.square().sum().backward()
        for name, tensor in model.parameters.items():
            assert 0 < tensor.grad.to_dense().abs().sum() < np.inf, name


@CASES
def test_a_slimmed_model_is_saved_as_it_computes(tmp_path, family, head, settings):
    checkpoint, rows = start(tmp_path, family, head, {**settings, "num_hidden_layers": 3})
    weights = {name: tensor.copy() for name, tensor in checkpoint.network.weights.items()}
    # The first layer needs only its second head, and the last only its first.
    weights["block0.mix.weight"][:16] = weights["block2.mix.weight"][16:] = 0
    network = keep_layers(Network(checkpoint.network.spec, weights), 2)
    probes = [encode(checkpoint.tokenizer, text, None, 48) for text in sample_texts()[:4]]
    pruned = prune(network, probes, heads=1, feed_forward_size=None)

    save_checkpoint(replace(checkpoint, network=pruned), tmp_path / "saved")

    reloaded = load_checkpoint(str(tmp_path / "saved")).network
    saved_as = transformers.AutoConfig.from_pretrained(tmp_path / "saved").architectures[0]
    model, found = getattr(transformers, saved_as).from_pretrained(
        tmp_path / "saved", output_loading_info=True
    )
    assert not any(found.values())
    file = package(pruned, checkpoint.tokenizer, checkpoint.origin)
    assert file.spec == pruned.spec
    for row, from_graph in zip(rows, OnnxRuntimeEngine(file, 1).run(rows), strict=True):
        theirs = tiny.torch_output(model, row.ids, row.type_ids)
        for result in (output(pruned, row), from_graph, output(reloaded, row), theirs):
            np.testing.assert_allclose(result, output(network, row), atol=1e-4)


@pytest.mark.parametrize(
    ("first", "second"),
    [("roberta", "deberta-v2"), ("modernbert", "bert"), ("bert", "modernbert")],
)
def test_one_family_is_trained_on_pairs_and_teaches_another(
    tiny_checkpoint, tmp_path, first, second
):
    teacher, student = tmp_path / "teacher.ebert", tmp_path / "student.ebert"
    options = {**QUICK, "data": records("pairs", 100), "precision": "fp32", "epochs": 1}
    edgebert.train(tiny_checkpoint(first, "bare"), teacher, **options)
    start = tiny_checkpoint(second, "bare")
    # After one epoch the agreement is chance.
    edgebert.distill(teacher, student, student=start, heads=1, min_agreement=0, **options)
    classify = edgebert.load(student)
    assert classify.info["family"] == second
    assert classify("the", pair="and").logits != classify("the", pair="was").logits
