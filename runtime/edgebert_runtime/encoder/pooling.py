"""From the hidden states of a text's tokens to one vector."""

from collections.abc import Callable, Iterable, Mapping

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


def pool(
    windows: Iterable[Array], head: Head, weights: Mapping[str, Array], skipped: int = 0
) -> Array:
    """The head's steps, from the [tokens, width] of each of a text's windows to one vector.

    Each window's first `skipped` tokens are left out.
    """
    for step in head.steps:
        match step:
            case Pool(mode):
                x = _pool_windows(windows, mode, skipped)
            case Dense(_, activation):
                x = x @ weights[f"{step.name}.weight"] + weights[f"{step.name}.bias"]
                x = ACTIVATIONS[activation](x) if activation else x
            case Normalize():
                x = unit_length(x)
            case Truncate(dimensions):
                x = x[:dimensions]
    return x


def _pool_windows(windows: Iterable[Array], mode: Pooling, skipped: int) -> Array:
    """A window counts for as many tokens as it has, so the mean is that of all the tokens."""
    total = 0
    for states in windows:
        first = min(skipped, len(states) - 1)
        if mode == "weighted_mean":
            places = np.arange(first + 1, len(states) + 1, dtype=np.float32)
            own: Array = (places / places.sum()) @ states[first:]
        else:
            own = _POOLINGS[mode](states[first:])
        count = len(states) - first
        if total == 0:
            pooled = own
        elif mode == "max":
            pooled = np.maximum(pooled, own)
        else:
            pooled = pooled + (own - pooled) * (count / (total + count))
        total += count
    return pooled


def unit_length(vectors: Array) -> Array:
    lengths = np.sqrt(np.add.reduce(vectors * vectors, -1, keepdims=True))
    scaled: Array = vectors / np.maximum(lengths, 1e-12)
    return scaled
