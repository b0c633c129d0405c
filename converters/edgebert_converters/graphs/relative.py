"""Relative positions as graph nodes.

The table is projected by nodes that engines fold as they load, so the file holds it only once.
Scores are worked out for each offset, and then shifted into place by reshaping: an NPU does that
well, and a lookup for each pair of tokens badly.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np
import onnx

from edgebert_converters.graphs.builder import GraphBuilder
from edgebert_runtime.encoder.relative import TABLE, projection, rows_by_offset
from edgebert_runtime.format.spec import Layer, Network, Relative, Term

_TO_THE_END = 2**31 - 1


class Form(Protocol):
    """What the scores need of the graph form that they are part of."""

    network: Network
    graph: GraphBuilder

    @property
    def op(self) -> Callable[..., str]: ...

    @cached_property
    def length(self) -> str: ...

    def adopt(self, value: str) -> str: ...

    def by_head(self, x: str, layer: Layer, *order: int) -> str: ...


class RelativeScores:
    """What depends only on the text's length is plain float32, until the form `adopts` it."""

    def __init__(self, form: Form, relative: Relative) -> None:
        self._form, self._relative = form, relative
        self._network, self._graph = form.network, form.graph
        self._biases: dict[tuple[tuple[int, ...], bool], str] = {}
        self._rows: dict[int, str] = {}

    def scores(self, queries: str, keys: str, layer: Layer, first_only: bool) -> str:
        if "bias" in self._relative.terms:
            return self._bias(layer, first_only)
        op, parts = self._form.op, []
        if "keys" in self._relative.terms:
            by_offset = self._products(queries, layer, "keys")
            parts.append(
                self._from_first(op, by_offset) if first_only else self._skewed(op, by_offset)
            )
        if "queries" in self._relative.terms:
            by_query = self._skewed(op, self._products(keys, layer, "queries"))
            if first_only:
                by_query = op("Slice", by_query, *map(self._graph.integers, (0, 1, 3)))
            parts.append(op("Transpose", by_query, perm=(0, 1, 3, 2)))
        return parts[0] if len(parts) == 1 else op("Add", *parts)

    def _bias(self, layer: Layer, first_only: bool) -> str:
        graph, op, key = self._graph, self._graph.op, (tuple(layer.head_numbers), first_only)
        if key not in self._biases:
            table = op("Transpose", graph.weight(f"{TABLE}.weight"))
            table = op("Gather", table, graph.integers(*layer.head_numbers))
            by_offset = op("Gather", table, self._offset_rows(1), axis=1)
            by_offset = op("Reshape", by_offset, graph.integers(1, layer.heads, 1, -1))
            if first_only:
                bias = self._from_first(op, by_offset)
            else:
                shape = op("Concat", self._form.length, graph.integers(1), axis=0)
                bias = self._skewed(op, op("Expand", by_offset, shape))
            self._biases[key] = self._form.adopt(bias)
        return self._biases[key]

    def _products(self, x: str, layer: Layer, term: Term) -> str:
        """Each token with the vector of each offset: [batch, heads, tokens, 2 * length]."""
        graph, op = self._graph, self._graph.op
        rows = self._offset_rows(1 if term == "keys" else -1)
        vectors = op("Gather", self._projected(layer, term), rows)
        vectors = op("Reshape", vectors, graph.integers(1, -1, layer.heads, layer.head_size))
        vectors = self._form.adopt(op("Transpose", vectors, perm=(0, 2, 3, 1)))
        return self._form.op("MatMul", self._form.by_head(x, layer, 0, 2, 1, 3), vectors)

    def _projected(self, layer: Layer, term: Term) -> str:
        graph, op, weights = self._graph, self._graph.op, self._network.weights
        name, columns = projection(self._network, layer, term)

        def part(kind: str) -> str:
            limits = map(graph.integers, (columns.start, columns.stop, -1))
            return op("Slice", graph.weight(f"{name}.{kind}"), *limits)

        x = graph.weight(f"{TABLE}.weight")
        for kind, operator in (("shift", "Add"), ("smooth", "Mul")):
            if f"{name}.{kind}" in weights:
                x = op(operator, x, graph.weight(f"{name}.{kind}"))
        x = op("MatMul", x, op("Cast", part("weight"), to=onnx.TensorProto.FLOAT))
        if f"{name}.scale" in weights:
            x = op("Mul", x, part("scale"))
        return op("Mul", op("Add", x, part("bias")), graph.constant(layer.head_size**-0.5))

    def _offset_rows(self, direction: int) -> str:
        """The table's rows for the offsets from -length up to length, or for their negatives."""
        graph, op, reach = self._graph, self._graph.op, self._network.positions
        if direction not in self._rows:
            rows = rows_by_offset(self._relative, reach)[::direction]
            self._rows[direction] = op("Gather", graph.constant(rows, np.int32), self._offsets)
        return self._rows[direction]

    @cached_property
    def _offsets(self) -> str:
        op, reach = self._graph.op, self._network.positions
        zero, one, middle, last = (
            self._graph.constant(value, np.int64) for value in (0, 1, reach, 2 * reach)
        )
        length = op("Gather", self._form.length, zero)
        offsets = op("Range", op("Sub", middle, length), op("Add", middle, length), one)
        return op("Clip", offsets, zero, last)

    def _skewed(self, op: Callable[..., str], x: str) -> str:
        """[i, j] is x[i, length + j - i]: rows that are one shorter each start one further back."""
        integers, length = self._graph.integers, self._form.length
        flat = op("Reshape", x, integers(0, 0, -1))
        flat = op("Slice", flat, length, integers(_TO_THE_END), integers(2))
        rows = op("Reshape", flat, self._row_shape)
        return op("Slice", rows, integers(0), length, integers(3))

    @cached_property
    def _row_shape(self) -> str:
        graph = self._graph
        return graph.op(
            "Concat", graph.integers(0, 0), self._form.length, graph.integers(-1), axis=0
        )

    def _from_first(self, op: Callable[..., str], x: str) -> str:
        integers = self._graph.integers
        return op("Slice", x, self._form.length, integers(_TO_THE_END), integers(3))
