"""Graphs for export, with the outputs that Hugging Face's model of the same task has."""

import numpy as np
import onnx

from edgebert_converters.graphs.half_range import HalfRangeGraph
from edgebert_converters.graphs.portable import PortableGraph
from edgebert_converters.tasks import task_for
from edgebert_runtime.encoder.forward import forward
from edgebert_runtime.engines.base import ATTENTION_MASK, BATCH, INPUT_IDS, TOKENS


class HubGraph(PortableGraph):
    def build(self) -> onnx.ModelProto:
        for name in (INPUT_IDS, ATTENTION_MASK):  # in the order that Hugging Face's models have
            self.graph.input(name)
        head = self.network.spec.head
        if head.output == "word states":
            return self._word_logits(forward(self, self.network))
        if names := task_for(head).split_logits:
            return self._split_logits(forward(self, self.network), *names)
        return super().build()

    def _word_logits(self, states: str) -> onnx.ModelProto:
        decoder = self.op("Transpose", self.float_weight(self.network.decoder))
        bias = self.graph.weight("head.decoder.bias")
        logits = self.op("Add", self.op("MatMul", states, decoder), bias)
        return self.graph.finish(logits, "logits", [BATCH, TOKENS, len(self.network.weights[bias])])

    def _split_logits(self, both: str, start: str, end: str) -> onnx.ModelProto:
        first, second = (self.graph.constant(index, np.int64) for index in (0, 1))
        model = self.graph.finish(self.op("Gather", both, first, axis=2), start, [BATCH, TOKENS])
        model.graph.node.append(onnx.helper.make_node("Gather", [both, second], [end], axis=2))
        model.graph.output.add(name=end, type=model.graph.output[0].type)
        return model


class HubHalfRangeGraph(HubGraph, HalfRangeGraph):
    """For OpenVINO, which rounds activations itself."""
