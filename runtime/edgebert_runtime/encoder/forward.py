"""The encoder, written once. NumPy evaluates these operations; converters emit nodes for them."""

from typing import Protocol, TypeVar

from edgebert_runtime.format.spec import Activation, Layer, Network

Tensor = TypeVar("Tensor")


class Operations(Protocol[Tensor]):
    """Operations on one batch of inputs. Hidden states are [batch, tokens, width]."""

    def embed(self) -> Tensor:
        """The sum of the word, position and segment embeddings."""

    def linear(self, x: Tensor, name: str) -> Tensor: ...

    def norm(self, x: Tensor, name: str) -> Tensor: ...

    def add(self, x: Tensor, y: Tensor) -> Tensor: ...

    def activation(self, x: Tensor, kind: Activation) -> Tensor: ...

    def attention(self, qkv: Tensor, layer: Layer, first_only: bool) -> Tensor:
        """Self-attention over fused queries, keys and values; for one query if `first_only`."""

    def neighbours(self, x: Tensor, count: int) -> Tensor:
        """The `count` tokens around each, side by side, with zeros past the ends of the text."""

    def first_token(self, x: Tensor) -> Tensor:
        """[batch, 1, width]"""

    def drop_token_axis(self, x: Tensor) -> Tensor: ...


def forward(ops: Operations[Tensor], network: Network) -> Tensor:
    """Logits for each text, logits for each token, or hidden states, as the head requires."""
    spec, head = network.spec, network.spec.head
    x = ops.norm(ops.embed(), "embeddings.norm")
    if network.has("embeddings.projection"):
        x = ops.linear(x, "embeddings.projection")

    for depth, layer in enumerate(spec.layers, start=1):
        # A classifier reads only the first token, so the last layer works out no other.
        first_only = head.reads_first_token and depth == len(spec.layers)
        before, x = x, _layer(ops, x, layer, spec.activation, first_only)
        if spec.convolution and depth == 1:
            near = ops.neighbours(before, network.convolution_size)
            near = ops.linear(ops.first_token(near) if first_only else near, "convolution")
            x = ops.norm(ops.add(x, ops.activation(near, spec.convolution)), "convolution_norm")

    if head.output == "states":
        return x
    if head.output == "word states":  # the runtime decodes just the masked tokens
        x = ops.activation(ops.linear(x, "head.transform"), head.pooler_activation)
        return ops.norm(x, "head.norm")
    if head.output == "token logits":
        return ops.linear(x, "head.output")
    pooled = ops.activation(ops.linear(x, "head.pooler"), head.pooler_activation)
    return ops.drop_token_axis(ops.linear(pooled, "head.output"))


def _layer(
    ops: Operations[Tensor], x: Tensor, layer: Layer, activation: Activation, first_only: bool
) -> Tensor:
    block = layer.block
    context = ops.attention(ops.linear(x, f"{block}.qkv"), layer, first_only)
    if first_only:
        x = ops.first_token(x)
    x = ops.norm(ops.add(x, ops.linear(context, f"{block}.mix")), f"{block}.attention_norm")
    inner = ops.activation(ops.linear(x, f"{block}.expand"), activation)
    return ops.norm(ops.add(x, ops.linear(inner, f"{block}.contract")), f"{block}.output_norm")
