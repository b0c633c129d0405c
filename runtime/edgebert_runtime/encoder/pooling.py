"""From the hidden states of a text's tokens to one vector."""

from collections.abc import Callable, Mapping

import numpy as np

from edgebert_runtime.encoder.numpy_ops import ACTIVATIONS
from edgebert_runtime.format.head import Dense, Head, Normalize, Pool, Pooling, Truncate
from edgebert_runtime.format.spec import Array

# Right after a model has run, the caches are cold, and NumPy's `mean` and `norm` take 0.1 ms each.
_POOLINGS: dict[Pooling, Callable[[Array], Array]] = {
    "mean": lambda states: np.add.reduce(states) / len(states),
    "first": lambda states: states[0].copy(),
    "last": lambda states: states[-1].copy(),
    "max": lambda states: states.max(axis=0),
    "mean_sqrt_len": lambda states: states.sum(axis=0) / len(states) ** 0.5,
}


def pool(states: Array, head: Head, weights: Mapping[str, Array], skipped: int = 0) -> Array:
    """The head's steps from [tokens, width] to a vector, without the first `skipped` tokens."""
    skipped = min(skipped, len(states) - 1)
    x = states[skipped:]
    for step in head.steps:
        match step:
            case Pool("weighted_mean"):
                places = np.arange(skipped + 1, len(states) + 1, dtype=np.float32)
                x = (places / places.sum()) @ x
            case Pool(mode):
                x = _POOLINGS[mode](x)
            case Dense(_, activation):
                x = x @ weights[f"{step.name}.weight"] + weights[f"{step.name}.bias"]
                x = ACTIVATIONS[activation](x) if activation else x
            case Normalize():
                x = unit_length(x)
            case Truncate(dimensions):
                x = x[:dimensions]
    return x


def unit_length(vectors: Array) -> Array:
    lengths = np.sqrt(np.add.reduce(vectors * vectors, -1, keepdims=True))
    scaled: Array = vectors / np.maximum(lengths, 1e-12)
    return scaled
