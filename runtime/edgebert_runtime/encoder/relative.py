"""Relative positions: which row of the table `embeddings.relative` serves each pair of tokens."""

import math
from functools import lru_cache

import numpy as np

from edgebert_runtime.format.spec import Ids, Layer, Network, Relative, Term

TABLE = "embeddings.relative"
_SLACK = 1e-9  # a distance on a bucket's edge falls the same way on every machine


@lru_cache(maxsize=8)
def rows_by_offset(relative: Relative, reach: int) -> Ids:
    """The row for a key that lies `offset` tokens after its query, at index `reach + offset`."""
    row = _bias_row if "bias" in relative.terms else _vector_row
    return np.array([row(relative, offset) for offset in range(-reach, reach + 1)], np.int64)


def pair_rows(network: Network, queries: int, keys: int) -> Ids:
    """[queries, keys]"""
    assert network.spec.relative
    reach = network.positions
    offsets = np.arange(keys) - np.arange(queries)[:, None]
    return rows_by_offset(network.spec.relative, reach)[reach + offsets]


def projection(network: Network, layer: Layer, term: Term) -> tuple[str, slice]:
    """The matrix, and its columns, that turn the table into position keys or queries."""
    size = layer.heads * layer.head_size
    if network.has(own := f"{layer.block}.position_{term}"):
        return own, slice(0, size)
    return f"{layer.block}.qkv", slice(0, size) if term == "queries" else slice(size, 2 * size)


def _bias_row(relative: Relative, offset: int) -> int:
    """As in T5: half the rows look back and half ahead, and half of each are exact distances."""
    half, distance = relative.buckets // 2, abs(offset)
    exact = half // 2
    if distance > exact:
        share = math.log(distance / exact, relative.max_distance / exact)
        distance = min(exact + math.floor(share * (half - exact) + _SLACK), half - 1)
    return distance + half * (offset > 0)


def _vector_row(relative: Relative, offset: int) -> int:
    """As in DeBERTa: the rows run from far ahead to far back. With no buckets, all are exact."""
    exact, distance = relative.buckets // 2, abs(offset)
    if 0 < exact < distance:
        share = math.log(distance / exact, (relative.max_distance - 1) / exact)
        distance = exact + math.ceil(share * (exact - 1) - _SLACK)
    middle = relative.rows // 2
    return max(middle - distance, 0) if offset > 0 else min(middle + distance, relative.rows - 1)
