"""Each instruction set that this processor has, against the portable one and NumPy."""

import os

import pytest
from kernel_properties import PROPERTIES, check

from edgebert_runtime.engines.native.library import supported_sets


@pytest.mark.parametrize("holds", PROPERTIES)
@pytest.mark.parametrize("kernels", supported_sets())
def test_kernels(kernels, holds):
    check(holds, kernels, draws=5 if "EDGEBERT_TEST_LIBRARY" in os.environ else 16)
