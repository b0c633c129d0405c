"""Verification's parts, on outputs that a test makes up."""

from itertools import islice

import numpy as np

from edgebert_converters.tasks import task_for
from edgebert_converters.verify.compare import compare
from edgebert_converters.verify.samples import make_folds
from edgebert_runtime.format.spec import Network


def model_of(checkpoint):
    kind = task_for(checkpoint.network.spec.head).model
    return kind.without_engine(checkpoint.network, checkpoint.tokenizer)


def folds_of(checkpoint, given=None):
    return make_folds(model_of(checkpoint), given)


def judged(checkpoint, head, texts, exact, quantized, weights=None):
    """Each side is the output for each text, of the checkpoint's encoder under `head`."""
    task, network = task_for(head), Network(checkpoint.network.spec, weights or {}).with_head(head)
    model = task.model.without_engine(network, checkpoint.tokenizer)

    def read(outputs):
        left = iter(np.array(outputs, np.float32))
        return task.readings(
            model, texts, lambda rows: list(islice(left, len(rows))), **task.verified_with
        )

    return compare(head, list(zip(read(exact), read(quantized), strict=True)))
