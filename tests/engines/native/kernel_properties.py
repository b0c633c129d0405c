"""What every instruction set must do. `python kernel_properties.py DRAWS SET...` checks them all,
with no need of pytest, for processors that are emulated.

Each set is held to the portable one, and both to NumPy.
"""

import sys
from dataclasses import replace

import native_cases as cases
import numpy as np
from native_cases import normal, pick, size

from edgebert_runtime.engines.base import Row
from edgebert_runtime.engines.batching import NotFiniteError
from edgebert_runtime.format.spec import Layer


def agree(kernels, x, weights, steps, tolerance, precisions=None, expected=None, **settings):
    """Run `steps` on the rows of `x`, as one text. The tolerance is a share of the largest."""
    network = cases.bare_network({"embeddings.words.weight": x, **weights}, precisions, **settings)
    rows = [Row(list(range(len(x))), [0] * len(x))]
    if expected is None:
        with np.errstate(over="ignore"):
            (expected,) = cases.with_numpy(network, rows, steps)
    found, reference = (
        cases.native(network, name, steps).run(rows, 1)[0].reshape(expected.shape)
        for name in (kernels, "portable")
    )
    limit = tolerance * np.abs(expected).max() + 1e-20
    for ours, theirs in ((found, reference), (found, expected), (reference, expected)):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=limit)


def linear(operations):
    return operations.linear(operations.embed(), "m")


def precise(kernels):
    """The tolerance of `int8-weights`. x86 without VNNI multiplies them as it does fp16."""
    return 4e-4 if kernels in ("avx2", "avx512") else 1e-4


def int8_products_are_exact(kernels, random):
    """Whole numbers 254 apart are rounded to themselves. The extremes would saturate 16 bits."""
    rows, inputs, outputs = size(random, 30), 2 * size(random, 200), size(random, 150)
    lowest = -random.integers(255, size=(rows, 1))
    extreme = random.random() < 0.5
    x = lowest + (254 if extreme else random.integers(255, size=(rows, inputs)))
    x = np.hstack([x + np.zeros(inputs, int), lowest, lowest + 254]).astype(np.float32)
    pairs = np.array([(127, 1), (-127, -1), (64, 64), (-128, 0), (127, -128), (0, 127), (3, -9)])
    chosen = random.integers(len(pairs), size=(1 if extreme else inputs // 2 + 1, outputs))
    weight = np.broadcast_to(pairs[chosen], (inputs // 2 + 1, outputs, 2)).transpose(0, 2, 1)
    weights = {
        "m.weight": weight.reshape(-1, outputs).astype(np.int8),
        "m.scale": np.ones(outputs, np.float32),
        "m.bias": np.zeros(outputs, np.float32),
    }
    expected = x.astype(np.float64) @ weights["m.weight"]
    agree(kernels, x, weights, linear, 0, {"m": "int8"}, expected)


def words_that_share_a_sum_cannot_overflow_it(kernels, random):
    """AVX2 adds two words' products in 16 bits. Few columns let words pair up to the very limit."""
    inputs, outputs = 4 * size(random, 100), pick(random, (1, 2, 20))
    x = np.where(random.random((4, inputs)) < [[1], [0.9], [0.5], [0.1]], 254, 0).astype("f")
    x[:, -1] = 0
    sizes = pick(random, ((31, 32, 33), (0, 1, 63, 64), range(50)))
    signs = random.choice(pick(random, ((1,), (-1,), (1, 1, -1))), (inputs, outputs))
    weight = (random.choice(sizes, (inputs, outputs)) * signs).astype(np.int8)
    weights = {"m.weight": weight, "m.bias": np.zeros(outputs, np.float32)}
    agree(kernels, x, weights, linear, 0, {"m": "int8"}, x.astype(np.float64) @ weight)


def products_are_as_exact_as_their_precision(kernels, random):
    rows, inputs, outputs = size(random, 30), size(random, 400), 8 + size(random, 150)
    x = normal(random, rows, inputs, scale=pick(random, (1e-6, 1, 1e6)))
    x[random.integers(rows)] = 0
    tolerances = 2e-6, 4e-4, precise(kernels), 3e-2
    for precision, tolerance in zip(cases.PRECISIONS, tolerances, strict=True):
        weights = cases.matrix(random, "m", inputs, outputs, precision)
        agree(kernels, x, weights, linear, tolerance, {"m": precision})


def a_large_matrix_is_packed_in_pieces(kernels, random):
    """The loader reads half a megabyte at a time."""
    inputs, outputs = 700 + size(random, 130), 800 + size(random, 130)
    precision, tolerance = pick(
        random, (("fp32", 4e-6), ("fp16", 4e-4), ("int8-weights", precise(kernels)))
    )
    weights = cases.matrix(random, "m", inputs, outputs, precision)
    agree(kernels, normal(random, 1, inputs), weights, linear, tolerance, {"m": precision})


def int16_sums_cannot_overflow(kernels, random):
    """The worst case is a row that points the same way as a column."""
    inputs = size(random, 3000)
    x = pick(random, (np.ones((1, inputs)), np.eye(1, inputs), random.standard_normal((1, inputs))))
    weights = {"m.weight": np.hstack([x.T, -x.T]).astype(np.float16), "m.bias": np.zeros(2, "f")}
    agree(kernels, x.astype(np.float32), weights, linear, 2e-3, {"m": "fp16"})


def activations_hold_far_from_zero(kernels, random):
    width = size(random, 70)
    weights = {"m.weight": np.eye(width, dtype=np.float32), "m.bias": np.zeros(width, np.float32)}
    for kind in cases.ACTIVATIONS:
        for scale in (0.5, 3, 200, 1e12):
            x = normal(random, 8, width, scale=scale)
            x[0, 0] = 3 * scale
            agree(kernels, x, weights, lambda ops, k=kind: ops.activation(linear(ops), k), 1e-6)


def gelu_is_rough_only_before_an_int8_input(kernels, random):
    """A row of one number is quantized exactly, so the only error is GELU's."""
    x = np.append(random.uniform(-6, 1, cases.LONGEST - 2), (-1e6, 1)).astype(np.float32)[:, None]

    def steps(operations):
        return operations.linear(operations.activation(linear(operations), "gelu"), "n")

    for precision, tolerance in (("int8", 2e-4 / 0.84), ("int8-weights", 2e-6), ("fp16", 2e-6)):
        weights = {"m.weight": np.eye(1, dtype="f"), "m.bias": np.zeros(1, "f")}
        one = np.eye(1, dtype=np.float16 if precision == "fp16" else np.int8)
        weights |= {"n.weight": one, "n.bias": np.zeros(1, "f")}
        agree(kernels, x, weights, steps, tolerance, {"n": precision})


def norms_hold_for_any_mean_and_scale(kernels, random):
    rows, width = size(random, 5), 3 + size(random, 300)
    x = normal(random, rows, width) + pick(random, (0, 30))
    x *= pick(random, (1e-4, 1, 1e8))
    weights = cases.norm(random, "n", width)
    agree(kernels, x, weights, lambda ops: ops.norm(ops.embed(), "n"), 3e-5, norm_epsilon=1e-7)


def tables_are_read_exactly(kernels, random):
    halves = random.integers(1 << 16, size=(20, size(random, 130))).astype(np.uint16)
    table = np.nan_to_num(halves.view(np.float16))
    table[0, 0] = 6e-8  # subnormal
    agree(kernels, table, {}, lambda operations: operations.embed(), 0)


def attention_holds_when_flat_and_when_sharp(kernels, random):
    tokens, heads, head_size = size(random, cases.LONGEST), size(random, 3), size(random, 70)
    window, theta = pick(random, (0, size(random, 70))), pick(random, (0, 1e4))
    layer = Layer("b", heads, head_size, window=window, rope_theta=0 if head_size % 2 else theta)
    width, first_only = heads * head_size, random.random() < 0.3
    for precision, sharpness, tolerance in (
        ("fp32", 0, 1e-5),
        ("fp32", 6, 1e-4),
        ("fp16", 0, 3e-3),
        ("fp16", 1, 3e-3),
        ("fp16", 3, 2e-2),
    ):
        x = normal(random, tokens, 3 * width)
        x[:, : 2 * width] *= sharpness
        x[:, 2 * width :] += 1
        identity = np.eye(3 * width, dtype=precision.replace("fp", "float"))
        weights = {"m.weight": identity, "m.bias": np.zeros(3 * width, np.float32)}
        agree(
            kernels,
            x,
            weights,
            lambda operations: operations.attention(linear(operations), layer, first_only),
            tolerance,
            {"m": precision},
        )


def the_first_token_attends_without_keys_or_values(kernels, random):
    tokens, width = size(random, cases.LONGEST), 8 + size(random, 130)
    layer = Layer("b", size(random, 3), 4 + size(random, 70))
    x = normal(random, tokens, width, scale=pick(random, (0.1, 1, 2)))
    weights = cases.matrix(random, "b.qkv", width, 3 * layer.heads * layer.head_size, "int8")

    def steps(operations):
        return operations.attention(operations.linear(operations.embed(), "b.qkv"), layer, True)

    # Attention in int16 is further off.
    agree(kernels, x, weights, steps, 2 * precise(kernels), {"b.qkv": "int8-weights"})


def attention_sums_cannot_overflow(kernels, random):
    """Every query, key and value at its largest, and of one sign."""
    head_size = size(random, 130)
    x = np.full((cases.LONGEST, 3 * head_size), pick(random, (-2, 2)), np.float32)
    x[::2, head_size : 2 * head_size] *= 0.98
    x[::2, 2 * head_size :] *= pick(random, (1, 0.5))
    weights = {"m.weight": np.eye(3 * head_size, dtype=np.float16), "m.bias": 0 * x[0]}
    layer = Layer("b", 1, head_size)
    agree(
        kernels,
        x,
        weights,
        lambda ops: ops.attention(linear(ops), layer, False),
        5e-3,
        {"m": "fp16"},
    )


def whole_networks_match_numpy(kernels, random):
    for precision, tolerance in zip(cases.PRECISIONS, (1e-5, 2e-3, 2e-3, 4e-2), strict=True):
        network, rows = cases.random_network(random, precision), cases.random_rows(random, 2, 70)
        expected = np.concatenate(cases.with_numpy(network, rows))
        found = np.concatenate(cases.native(network, kernels).run(rows, 1))
        assert found.shape == expected.shape
        assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected), precision


def no_batch_or_thread_changes_a_bit(kernels, random):
    runner = cases.native(cases.random_network(random, pick(random, cases.PRECISIONS)), kernels)
    rows = cases.random_rows(random, int(random.integers(1, 7)), pick(random, (12, cases.LONGEST)))
    alone = [runner.run([row], 1)[0].tobytes() for row in rows]
    for threads in (1, 2, 5, 8):
        assert [output.tobytes() for output in runner.run(rows, threads)] == alone
        assert runner.run(rows[:1], threads)[0].tobytes() == alone[0]


def packed_weights_change_no_bit(kernels, random):
    network = cases.random_network(random, pick(random, ("int8", "int8-weights")))
    packed, rows = cases.with_packed_weights(random, network), cases.random_rows(random, 2, 20)
    found, expected = (
        cases.native(x, kernels).run(rows, 1) for x in (packed, replace(packed, packed={}))
    )
    assert np.array_equal(np.concatenate(found), np.concatenate(expected))


def rounding_never_hides_a_nan(kernels, random):
    network = cases.random_network(random, pick(random, cases.PRECISIONS))
    name = pick(random, ("embeddings.words.weight", "block0.qkv.bias", "block0.expand.bias"))
    if network.weights[name].dtype == np.int8:
        name = "embeddings.words.scale"
    network.weights[name][..., -1] = pick(random, (np.nan, np.inf))
    try:
        cases.native(network, kernels).run(cases.random_rows(random, 1, 20), 1)
    except NotFiniteError:
        return
    raise AssertionError(f"a NaN in {name} gave an answer")


PROPERTIES = (
    int8_products_are_exact,
    words_that_share_a_sum_cannot_overflow_it,
    products_are_as_exact_as_their_precision,
    a_large_matrix_is_packed_in_pieces,
    int16_sums_cannot_overflow,
    activations_hold_far_from_zero,
    gelu_is_rough_only_before_an_int8_input,
    norms_hold_for_any_mean_and_scale,
    tables_are_read_exactly,
    attention_holds_when_flat_and_when_sharp,
    the_first_token_attends_without_keys_or_values,
    attention_sums_cannot_overflow,
    whole_networks_match_numpy,
    no_batch_or_thread_changes_a_bit,
    packed_weights_change_no_bit,
    rounding_never_hides_a_nan,
)


def check(holds, kernels, draws):
    for seed in range(draws):
        try:
            holds(kernels, np.random.default_rng(seed))
        except Exception as error:
            error.add_note(f"{holds.__name__} on {kernels}, with seed {seed}")
            raise


if __name__ == "__main__":
    for name in sys.argv[2:]:
        for each in PROPERTIES:
            check(each, name, int(sys.argv[1]))
        print(name)
