"""Which tensors a network holds, with their roles and shapes.

A module is the tensors that share a name: "block0.expand" has "block0.expand.weight" and
"block0.expand.bias". Its shape names each axis, and axes of one name have one size.
Where a checkpoint has no biases they are zeros, since smoothing needs a bias to add to.
"""

from typing import Literal, NamedTuple

from edgebert_runtime.format.head import Dense, FittedHead, Truncate
from edgebert_runtime.format.spec import Array, Layer, Network, Precision, Spec
from edgebert_runtime.format.tasks import Output

_DTYPES = {"int8": "int8", "int8-weights": "int8", "fp16": "float16", "fp32": "float32"}


class Module(NamedTuple):
    """A table is [rows, size], a matrix [inputs, outputs], and a norm [size]."""

    role: Literal["table", "matrix", "norm"]
    shape: tuple[str, ...]
    precision: Precision = "fp32"  # in an int8 file. What is left in fp32 is small
    optional: bool = False
    fused: tuple[str, ...] = ()  # matrices of this shape, whose outputs lie side by side

    @property
    def main(self) -> str:
        """The name of the tensor that has the module's shape."""
        return "gain" if self.role == "norm" else "weight"


EMBEDDINGS = {
    "embeddings.words": Module("table", ("words", "embedding"), "int8"),
    "embeddings.norm": Module("norm", ("embedding",)),
    "embeddings.positions": Module("table", ("positions", "embedding"), "fp16", optional=True),
    "embeddings.segments": Module("table", ("segments", "embedding"), optional=True),
    "embeddings.projection": Module("matrix", ("embedding", "width"), optional=True),
}
# "attention" is the heads side by side, and "inner" the feed-forward units. Each block has its own.
_BLOCK = {
    "qkv": Module("matrix", ("width", "attention"), "int8", fused=("query", "key", "value")),
    "mix": Module("matrix", ("attention", "width"), "int8"),
    "attention_norm": Module("norm", ("width",)),
    "expand": Module("matrix", ("width", "inner"), "int8"),
    "contract": Module("matrix", ("inner", "width"), "int8"),
    "output_norm": Module("norm", ("width",)),
    "position_keys": Module("matrix", ("width", "attention"), "int8", optional=True),
    "position_queries": Module("matrix", ("width", "attention"), "int8", optional=True),
}
_GATED = {"expand": _BLOCK["expand"]._replace(fused=("unit", "gate"))}
_CONVOLUTION = {
    "convolution": Module("matrix", ("neighbours", "width"), "int8"),
    "convolution_norm": Module("norm", ("width",)),
}
_OUTPUT = {"head.output": Module("matrix", ("width", "labels"))}
_TRANSFORM = {
    "head.transform": Module("matrix", ("width", "width"), "int8"),
    "head.norm": Module("norm", ("width",)),
}
# `fit`'s head, after pooling and the dense layers. An anchor is an example's vector.
_FITTED = {
    "head.anchors": Module("matrix", ("vector", "anchors")),
    "head.output": Module("matrix", ("anchors", "labels")),
    "head.outside": Module("matrix", ("anchors", "one")),
}
_READOUTS: dict[Output, dict[str, Module]] = {
    "text logits": {"head.pooler": Module("matrix", ("width", "width"), "int8"), **_OUTPUT},
    "token logits": _OUTPUT,
    "states": {},
    "word states": {
        "head.transform": Module("matrix", ("width", "embedding")),
        "head.norm": Module("norm", ("embedding",)),
        # Its bias is always there; its table only if that differs from the embeddings'.
        "head.decoder": Module("table", ("words", "embedding"), "int8", optional=True),
    },
}


def declared_block(spec: Spec) -> dict[str, Module]:
    """The modules that each of a spec's blocks may hold."""
    return _BLOCK | _GATED if spec.gated else _BLOCK


def modules(network: Network) -> dict[str, Module]:
    """The modules that a network holds, by their full names."""
    return {
        name: module
        for name, module in _declared(network.spec).items()
        if not module.optional or network.has(name)
    }


def block_modules(network: Network, layer: Layer) -> dict[str, Module]:
    prefix = f"{layer.block}."
    return {name: module for name, module in modules(network).items() if name.startswith(prefix)}


def _declared(spec: Spec) -> dict[str, Module]:
    declared = dict(EMBEDDINGS)
    if spec.relative:
        size = "heads" if "bias" in spec.relative.terms else "width"
        declared["embeddings.relative"] = Module("table", ("distances", size))
    for block in dict.fromkeys(layer.block for layer in spec.layers):
        declared |= {f"{block}.{name}": module for name, module in declared_block(spec).items()}
    if spec.convolution:
        declared |= _CONVOLUTION
    vector = "width"
    for step in spec.head.steps:
        match step:
            case Dense():
                declared[step.name] = Module("matrix", (vector, step.name))
                vector = step.name
            case Truncate():
                vector = "dimensions"
            case FittedHead(linear=None):
                declared |= {**_FITTED, "head.anchors": Module("matrix", (vector, "anchors"))}
            case FittedHead():
                declared["head.output"] = Module("matrix", (vector, "labels"))
    transforms = spec.head.readout.transforms
    return declared | (_TRANSFORM | _OUTPUT if transforms else _READOUTS[spec.head.output])


def after_graph(network: Network) -> list[str]:
    """The tensors that the runtime applies to the graph's output."""
    prefixes: tuple[str, ...] = ()
    if network.spec.head.output == "word states":
        prefixes = f"{network.decoder}.", "head.decoder."
    elif network.spec.head.output == "states":
        prefixes = ("head.",)
    return [name for name in network.weights if name.startswith(prefixes)]


def fitted_tensors(network: Network) -> dict[str, Array]:
    if not network.spec.head.step(FittedHead):
        return {}
    return {name: t for name, t in network.weights.items() if name.rpartition(".")[0] in _FITTED}


def check_tensors(network: Network) -> None:
    """Raises ValueError, and names the first tensor that is missing, misshapen or unknown."""
    spec, left, held = network.spec, dict(network.weights), modules(network)

    def take(name: str, shape: tuple[int, ...], dtype: str = "float32") -> None:
        if (tensor := left.pop(name, None)) is None:
            raise ValueError(f"it lacks {name}")
        if tensor.shape != shape or tensor.dtype != dtype or not tensor.size:
            found = f"{tensor.dtype} {list(tensor.shape)}"
            raise ValueError(f"its {name} is {found}, where {dtype} {list(shape)} belongs")

    # Sizes that the spec does not state are taken from the first tensor that has them.
    sizes = {"labels": len(spec.head.labels), "one": 1}
    if cut := spec.head.step(Truncate):
        sizes["dimensions"] = cut.dimensions
    sizes |= {f"{layer.block}attention": layer.heads * layer.head_size for layer in spec.layers}
    for name, module in held.items():
        block, main = name.partition(".")[0], f"{name}.{module.main}"
        found = [*(left[main].shape if main in left else ()), 0, 0]
        parts = len(module.fused) or 1
        found[1] //= parts
        *rest, last = (
            sizes.setdefault(block + axis if axis in ("attention", "inner") else axis, size)
            for axis, size in zip(module.shape, found, strict=False)
        )
        last *= parts
        dtype = _DTYPES[network.precision(name)]
        take(main, (*rest, last), dtype)
        if dtype == "int8":
            take(f"{name}.scale", (*rest, 1) if module.role == "table" else (last,))
        if module.role != "table":
            take(f"{name}.bias", (last,))
        for part in (f"{name}.shift", f"{name}.smooth"):
            if module.role == "matrix" and part in left:
                take(part, tuple(rest))
    if spec.head.output == "word states":
        take("head.decoder.bias", (sizes["words"],))
    if "embeddings.projection" not in held and sizes["embedding"] != sizes["width"]:
        raise ValueError("it lacks embeddings.projection.weight")
    if unknown := [*left, *(spec.precisions.keys() - held.keys())]:
        raise ValueError(f"its {unknown[0]} has no place in this model")
