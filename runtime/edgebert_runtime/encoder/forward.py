"""The encoder, written once. NumPy evaluates these operations; converters emit nodes for them."""

from typing import Protocol, TypeVar

from edgebert_runtime.format.spec import Activation, Layer, Network, Spec

Tensor = TypeVar("Tensor")


class Operations(Protocol[Tensor]):
    """Operations on one batch of inputs. Hidden states are [batch, tokens, width]."""

    def embed(self) -> Tensor:
        """The sum of the word, position and segment embeddings."""

    def linear(self, x: Tensor, name: str) -> Tensor: ...

    def gated(self, x: Tensor, name: str, kind: Activation) -> Tensor:
        """The activation of the first half of a matrix's outputs, times the second half."""

    def norm(self, x: Tensor, name: str) -> Tensor: ...

    def add(self, x: Tensor, y: Tensor) -> Tensor: ...

    def activation(self, x: Tensor, kind: Activation) -> Tensor: ...

    def attention(self, qkv: Tensor, layer: Layer, first_only: bool) -> Tensor:
        """Self-attention over fused queries, keys and values; for one query if `first_only`."""

    def neighbours(self, x: Tensor, count: int) -> Tensor:
        """The `count` tokens around each, side by side, with zeros past the ends of the text."""

    def first_token(self, x: Tensor) -> Tensor:
        """[batch, 1, width]"""

    def mean_token(self, x: Tensor) -> Tensor:
        """[batch, 1, width]"""

    def drop_token_axis(self, x: Tensor) -> Tensor: ...


def forward(ops: Operations[Tensor], network: Network) -> Tensor:
    """Logits for each text, logits for each token, or hidden states, as the head requires."""
    spec, head, readout = network.spec, network.spec.head, network.spec.head.readout
    x = ops.norm(ops.embed(), "embeddings.norm")
    if network.has("embeddings.projection"):
        x = ops.linear(x, "embeddings.projection")

    residual = x
    # Such a classifier reads only the first token, so the last layer works out no other.
    reads_first = head.per_text and not readout.mean_pooled
    for depth, layer in enumerate(spec.layers, start=1):
        before, first_only = x, reads_first and depth == len(spec.layers)
        x, residual = _layer(ops, x, residual, layer, spec, first_only)
        if spec.convolution and depth == 1:
            near = ops.neighbours(before, network.convolution_size)
            near = ops.linear(ops.first_token(near) if first_only else near, "convolution")
            x = ops.add(x, ops.activation(near, spec.convolution))
            x = residual = ops.norm(x, "convolution_norm")

    if head.output == "states":
        return x
    if readout.mean_pooled:
        x = ops.mean_token(x)
    if readout.transforms or head.output == "word states":
        x = ops.activation(ops.linear(x, "head.transform"), readout.activation)
        x = ops.norm(x, "head.norm")
    elif head.per_text:
        x = ops.activation(ops.linear(x, "head.pooler"), readout.activation)
    if head.output == "word states":  # the runtime decodes just the masked tokens
        return x
    logits = ops.linear(x, "head.output")
    return ops.drop_token_axis(logits) if head.per_text else logits


def _layer(
    ops: Operations[Tensor], x: Tensor, residual: Tensor, layer: Layer, spec: Spec, first_only: bool
) -> tuple[Tensor, Tensor]:
    """What the next layer reads, and what its attention is added to."""
    block = layer.block

    def add_and_norm(residual: Tensor, y: Tensor, norm: str) -> tuple[Tensor, Tensor]:
        total = ops.add(residual, y)
        normed = ops.norm(total, f"{block}.{norm}")
        return normed, total if spec.pre_norm else normed

    context = ops.attention(ops.linear(x, f"{block}.qkv"), layer, first_only)
    if first_only:
        residual = ops.first_token(residual)
    x, residual = add_and_norm(residual, ops.linear(context, f"{block}.mix"), "attention_norm")
    if spec.gated:
        inner = ops.gated(x, f"{block}.expand", spec.activation)
    else:
        inner = ops.activation(ops.linear(x, f"{block}.expand"), spec.activation)
    return add_and_norm(residual, ops.linear(inner, f"{block}.contract"), "output_norm")
