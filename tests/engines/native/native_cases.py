"""Random networks of awkward sizes, and ways to run them. NumPy is all that this needs."""

import numpy as np

from edgebert_runtime.encoder.forward import forward
from edgebert_runtime.encoder.numpy_ops import NumpyOperations
from edgebert_runtime.engines.base import Row
from edgebert_runtime.engines.native.library import supported_sets
from edgebert_runtime.engines.native.recorder import Recorder
from edgebert_runtime.engines.native.runner import Runner
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.packed import Packed, groups_in, row_bytes
from edgebert_runtime.format.spec import Head, Layer, Network, Relative, Spec

PRECISIONS = ("fp32", "fp16", "int8-weights", "int8")
ACTIVATIONS = ("gelu", "gelu_tanh", "relu", "silu", "tanh")
RELATIVES = (
    None,
    Relative(("bias",), 8, 20),
    Relative(("keys", "queries"), 8, 20),
    Relative(("keys",), 0, 9),
    Relative(("queries",), 32, 70),
)
LONGEST = 140
WORDS = 50


def pick(random, options):
    return options[random.integers(len(options))]


def size(random, most):
    """Often on the edge of a vector or a tile."""
    edge = pick(random, (4, 8, 16, 32, 64, 128)) + pick(random, (-1, 0, 1))
    return edge if edge <= most and random.random() < 0.5 else int(random.integers(1, most + 1))


def normal(random, *shape, scale=1.0):
    return (random.standard_normal(shape) * scale).astype(np.float32)


def matrix(random, name, inputs, outputs, precision):
    weight = normal(random, inputs, outputs, scale=inputs**-0.5)
    tensors = {"weight": weight, "bias": normal(random, outputs, scale=0.1)}
    if precision == "fp16":
        tensors["weight"] = weight.astype(np.float16)
    elif precision != "fp32":
        scale = np.abs(weight).max(axis=0) / 63  # so that neighbours add up to less than 128
        tensors |= {"weight": np.rint(weight / scale).astype(np.int8), "scale": scale}
    if precision != "fp32":
        tensors["shift"] = normal(random, inputs, scale=0.1)
        tensors["smooth"] = np.exp(normal(random, inputs, scale=0.1))
    return {f"{name}.{part}": tensor for part, tensor in tensors.items()}


def norm(random, name, width):
    gain, bias = normal(random, 2, width, scale=0.1)
    return {f"{name}.gain": gain + 1, f"{name}.bias": bias}


def bare_network(weights, precisions=None, **settings):
    """Only what a step or two need. Its rows are those of `embeddings.words`."""
    spec = {
        "family": "bert",
        "layers": (),
        "activation": "gelu",
        "norm_epsilon": 1e-12,
        "max_length": LONGEST,
        "head": Head("embedding"),
        "precisions": precisions or {},
        "positions": LONGEST,
    }
    return Network(Spec(**spec | settings), weights)


def random_network(random, precision):
    """Every option of the forward pass turns up in a few draws."""
    width, relative = 8 + size(random, 130), pick(random, RELATIVES)
    embedding = pick(random, (width, width, 8 + size(random, 40)))
    words = matrix(random, "words", embedding, WORDS, precision)
    weights = {"embeddings.words.weight": words["words.weight"].T.copy()}
    if "words.scale" in words:
        weights["embeddings.words.scale"] = words["words.scale"][:, None]
    weights |= norm(random, "embeddings.norm", embedding)
    precisions = {"embeddings.words": precision.removesuffix("-weights")}
    unplaced = pick(random, (None, 1))
    if unplaced or not relative:
        positions = normal(random, LONGEST + bool(unplaced), embedding, scale=0.1)
        weights["embeddings.positions.weight"] = positions
    if random.random() < 0.5:
        weights["embeddings.segments.weight"] = normal(random, 2, embedding, scale=0.1)

    def add(name, inputs, outputs):
        weights.update(matrix(random, name, inputs, outputs, precision))
        precisions[name] = precision

    if embedding != width:
        add("embeddings.projection", embedding, width)
    if relative:
        columns = 4 if "bias" in relative.terms else width
        weights["embeddings.relative.weight"] = normal(random, relative.rows, columns)
    layers, gated = [], pick(random, (False, True))
    for block in ("block0", "block1")[: random.integers(1, 3)]:
        heads, head_size, inner = size(random, 3), size(random, 70), size(random, 200)
        window = 0 if relative else pick(random, (0, size(random, 70)))
        theta = 0 if relative or head_size % 2 else pick(random, (0, 100.0, 1e4))
        layer = Layer(block, heads, head_size, (3, 0, 2)[:heads], window, theta)
        layers += [layer] * pick(random, (1, 1, 2))
        add(f"{block}.qkv", width, 3 * heads * head_size)
        add(f"{block}.mix", heads * head_size, width)
        add(f"{block}.expand", width, inner * (1 + gated))
        add(f"{block}.contract", inner, width)
        if relative and "keys" in relative.terms and random.random() < 0.5:
            add(f"{block}.position_keys", width, heads * head_size)
        for name in ("attention_norm", "output_norm"):
            weights |= norm(random, f"{block}.{name}", width)
    if convolution := pick(random, (None, None, "tanh")):
        add("convolution", pick(random, (1, 3, 5)) * width, width)
        weights |= norm(random, "convolution_norm", width)

    labels = tuple(map(str, range(2 + size(random, 70))))
    head = pick(
        random, (Head("embedding"), Head("tagging", labels), Head("classification", labels))
    )
    if head.labels and random.random() < 0.5:
        head = head.with_readout(transforms=True, mean_pooled=head.per_text)
        add("head.transform", width, width)
        weights |= norm(random, "head.norm", width)
    elif head.per_text:
        add("head.pooler", width, width)
    if head.labels:
        add("head.output", width, len(labels))
    return bare_network(
        weights,
        precisions if precision != "fp32" else {},
        layers=tuple(layers),
        activation=pick(random, ACTIVATIONS),
        head=head,
        relative=relative,
        convolution=convolution,
        unplaced_token=unplaced,
        gated=gated,
        pre_norm=pick(random, (False, True)),
    )


def with_packed_weights(random, network):
    """Its int8 weights become random ones in few bits, too small for any pair to overflow."""
    weights, packed = dict(network.weights), {}
    for name in [name for name, tensor in weights.items() if tensor.dtype == np.int8]:
        bits, (rows, columns) = int(random.integers(3, 7)), weights[name].shape
        stored = random.integers(256, size=(rows, row_bytes(bits, columns)), dtype=np.uint8)
        stored[:, : groups_in(columns)] //= 3
        packed[name] = Packed(bits, columns, stored)
        weights[name] = packed[name].widened()
    return Network(network.spec, weights, packed)


def random_rows(random, count, longest=LONGEST):
    lengths = [size(random, longest) for _ in range(count)]
    return [
        Row(random.integers(WORDS, size=n).tolist(), random.integers(2, size=n).tolist())
        for n in lengths
    ]


def file_of(network):
    tensors, content = {}, b""
    for name, tensor in network.weights.items():
        tensors[name] = [tensor.dtype.name, list(tensor.shape), len(content)]
        if packed := network.packed.get(name):
            tensors[name][0], tensor = f"int{packed.bits}", packed.rows
        content += tensor.tobytes() + bytes(-tensor.nbytes % 64)
    manifest = {"spec": network.spec.to_json(), "tensors": tensors, "known_answers": []}
    return ModelFile(manifest, {}, np.frombuffer(content, np.uint8))


def program_of(file, steps=None):
    """For `steps(operations)`, by default the whole forward pass."""
    recorder = Recorder(file)
    return recorder.program(steps(recorder) if steps else forward(recorder, file.network()))


def native(network, kernels, steps=None):
    file = file_of(network)
    return Runner(file, program_of(file, steps), supported_sets()[kernels])


def with_numpy(network, rows, steps=None):
    outputs = []
    for row in rows:
        operations = NumpyOperations(network, np.array([row.ids]), np.array([row.type_ids]))
        outputs.append((steps(operations) if steps else forward(operations, network))[0])
    return outputs
