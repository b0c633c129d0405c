"""Keep LayerNorm within fp16's range, which is what NPUs and GPUs compute in.

A few tokens reach values in the hundreds, whose squares overflow. LayerNorm ignores the scale of
its input, so such an input is first multiplied by a power of two.
"""

import math
from collections.abc import Mapping

import numpy as np

from edgebert_converters.graphs.portable import PortableGraph
from edgebert_runtime.encoder.forward import forward
from edgebert_runtime.encoder.numpy_ops import NumpyOperations
from edgebert_runtime.format.spec import Array, Network
from edgebert_runtime.tokenizer import Tokenizer

# A row's sum of squares overflows at a length of 256. The rest is room for other texts.
_LONGEST_ROW = 64
# The largest values sit on separators and punctuation, whatever the words are.
_PROBE = "Well, it was a truly awful year. But in 1998 Anna Smith left Paris (and loved it)!"

Shrinks = Mapping[str, float]


def measure_shrinks(network: Network, tokenizer: Tokenizer) -> Shrinks:
    """The factor for each norm that needs one."""
    ids, type_ids, _ = tokenizer.frame(tokenizer.ids(_PROBE), max_length=network.spec.max_length)
    longest: dict[str, float] = {}

    class Observer(NumpyOperations):
        def norm(self, x: Array, name: str) -> Array:
            longest[name] = max(longest.get(name, 0), float(np.linalg.norm(x, axis=-1).max()))
            return super().norm(x, name)

    with np.errstate(all="ignore"):  # verification is what reports damaged weights
        forward(Observer(network, np.array([ids]), np.array([type_ids])), network)
    return {
        name: 2.0 ** -math.ceil(math.log2(length / _LONGEST_ROW))
        for name, length in longest.items()
        if _LONGEST_ROW < length < math.inf
    }


class HalfRangeGraph(PortableGraph):
    def __init__(
        self, network: Network, offsets: Mapping[str, int] | None, shrinks: Shrinks
    ) -> None:
        super().__init__(network, offsets)
        self._shrinks = shrinks

    def norm(self, x: str, name: str) -> str:
        if name not in self._shrinks:
            return super().norm(x, name)
        shrink = self._shrinks[name]
        small = self.op("Mul", x, self.graph.constant(shrink))
        return self.layer_norm(small, name, self.network.spec.norm_epsilon * shrink**2)
