import numpy as np

from edgebert import Embedder
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.passes import compensation
from edgebert_converters.passes.quantize import int8_plan, quantize
from edgebert_converters.verify.samples import make_folds, verified_rows
from edgebert_runtime.encoder.forward import forward
from edgebert_runtime.encoder.numpy_ops import NumpyOperations
from edgebert_runtime.engines.batching import batches


def test_it_beats_the_nearest_step_on_texts_that_it_has_not_seen(tiny_checkpoint):
    model = load_checkpoint(str(tiny_checkpoint("bert", "bare")))
    network, embedder = model.network, Embedder.without_engine(model.network, model.tokenizer)
    folds = make_folds(embedder, None)
    plan = {name: kind for name, kind in int8_plan(network).items() if name.startswith("block")}
    rounded = compensation.compensated_matrices(network, plan, folds.calibration_rows(embedder))

    def states(network):
        unseen = batches(verified_rows(embedder, folds.reserve["ordinary"][:40]))
        outputs = [forward(NumpyOperations(network, *batch[1:]), network) for batch in unseen]
        return np.concatenate([output.ravel() for output in outputs])

    nearest, careful = (
        np.square(states(quantize(network, plan, given)) - states(network)).mean()
        for given in (None, rounded)
    )
    assert careful < 0.8 * nearest


def test_neighbouring_weights_still_fit_x86_without_vnni():
    chance = np.random.default_rng(0)
    steps = np.full((130, 50), 63.5) + chance.uniform(-0.4, 0, (130, 50))
    inputs = chance.normal(size=(100, 130))
    (seen := compensation.Inputs()).add(inputs)
    order = np.arange(len(steps))
    feedback = compensation.feedback_of(seen, order, 0.1)
    rounded = compensation.quantize_in_order(steps, order, feedback, compensation.nearest_int8)
    rounded = rounded.astype(int)
    assert (rounded[::2] + rounded[1::2]).max() == 128
    assert np.abs(rounded - steps).mean() < 1
