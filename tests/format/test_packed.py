import json
from pathlib import Path

import numpy as np
import pytest

import edgebert
from edgebert_runtime.engines.registry import ENGINES
from edgebert_runtime.format.packed import BITS, Packed, pack, row_bytes, values

FIXTURES = Path(__file__).parents[1] / "fixtures"


def as_documented(bits, row, column, groups):
    """docs/file-format.md, a weight at a time."""
    group, place = divmod(column, 64)
    planes = [row[groups + 8 * (group * bits + bit) + place % 8] for bit in range(bits)]
    code = sum((byte >> place // 8 & 1) << bit for bit, byte in enumerate(planes))
    u = (2 * code + 1 - 2**bits) * 2 ** (6 - bits)
    level = (u * (80 + 3 * u * u // 256) + 32) // 64
    return (level * row[group] + 128) // 256


@pytest.mark.parametrize("bits", BITS.values())
@pytest.mark.parametrize("columns", [1, 64, 150])
def test_any_bytes_widen_as_documented(bits, columns):
    rows = np.random.default_rng(0).integers(256, size=(20, row_bytes(bits, columns)), dtype="u1")
    rows[0], groups = 255, -(-columns // 64)
    expected = [
        [as_documented(bits, row, at, groups) for at in range(columns)] for row in rows.tolist()
    ]
    assert Packed(bits, columns, rows).widened().tolist() == expected


@pytest.mark.parametrize("bits", BITS.values())
def test_packing_keeps_every_code(bits):
    random = np.random.default_rng(0)
    codes = random.integers(1 << bits, size=(1500, 2, 64), dtype="u1")
    scales = random.integers(256, size=(1500, 2), dtype="u1")
    expected = values(bits, codes, scales[..., None]).reshape(1500, -1)[:, :100]
    assert np.array_equal(pack(bits, 100, codes, scales).widened(), expected)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_file_of_format_4_still_answers_the_same(engine):
    """It was written by the first release that packed weights. Never write it again."""
    expected = json.loads((FIXTURES / "format4.json").read_text())
    classify = edgebert.Classifier(FIXTURES / "format4-classifier.ebert", engine=engine)
    assert classify(expected["text"]).scores == pytest.approx(expected["scores"], abs=0.02)
