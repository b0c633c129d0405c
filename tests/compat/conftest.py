import functools

import pytest
from stand_ins import float_file

import tiny


@pytest.fixture(scope="session")
def exact_file(tiny_checkpoint, tmp_path_factory):
    """`exact_file(head)` is `tiny_checkpoint("bert", head)` in float."""

    @functools.cache
    def written(head):
        path = tmp_path_factory.mktemp("exact") / f"{head}.ebert"
        return float_file(tiny_checkpoint("bert", head), path, tiny.task_of(head))

    return written
