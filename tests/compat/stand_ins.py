"""Helpers to compare our calls with those that they stand in for."""

from numbers import Real
from unittest import mock

import pytest

from edgebert_converters import packaging
from edgebert_converters.checkpoint.load import load_checkpoint


def in_float(folder, task=None):
    """A checkpoint as a model, exact and quick to make: unverified, with no graph for OpenVINO."""
    checkpoint = load_checkpoint(str(folder), task=task)
    with mock.patch.object(packaging, "import_openvino", side_effect=ImportError):
        return packaging.package(checkpoint.network, checkpoint.tokenizer, checkpoint.origin)


def float_file(folder, path, task=None):
    in_float(folder, task).write(path)
    return path


def assert_same(ours, theirs, but=(), tolerance=1e-4):
    """The same nesting, keys and values. The keys in `but` may differ in value."""
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        for key in theirs.keys() - set(but):
            assert_same(ours[key], theirs[key], but, tolerance)
    elif isinstance(theirs, list):
        assert type(ours) is list
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, but, tolerance)
    elif isinstance(theirs, Real):
        assert type(ours) in (int, float)  # unlike NumPy's, these go into JSON
        assert ours == pytest.approx(theirs, abs=tolerance)
    else:
        assert ours == theirs
