import pytest

from edgebert_runtime import errors


@pytest.fixture(autouse=True)
def under_a_command(monkeypatch):
    """Messages then name flags, not keywords."""
    monkeypatch.setattr(errors, "on_command_line", True)
