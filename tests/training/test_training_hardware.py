import os

import pytest
import torch

import edgebert
from edgebert_converters.training.pytorch.hardware import choose_hardware, using

CPU = choose_hardware("cpu")


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory."),
        RuntimeError("MPS backend out of memory (MPS allocated: 9.1 GB, other allocations: 1 GB)"),
    ],
)
def test_a_gpu_that_is_full_gets_advice(error):
    with pytest.raises(edgebert.DeviceError, match="batch_size="), using(CPU, None):
        raise error


def test_other_errors_pass():
    with pytest.raises(RuntimeError, match="shape"), using(CPU, None):
        raise RuntimeError("shape mismatch")


def test_threads_are_capped():
    with using(CPU, 100_000):
        assert torch.get_num_threads() == os.cpu_count()
