import pytest

from edgebert.cli.commands import parse
from edgebert_runtime import errors


@pytest.fixture(autouse=True)
def under_a_command(monkeypatch):
    """Messages then name flags, not keywords."""
    flags = parse(["train", "model", "--data", "file", "-o", "output"]).flags
    monkeypatch.setattr(errors, "command_flags", flags)
