"""A command's MODEL as a file, with any conversion shown on the terminal."""

from pathlib import Path

from edgebert._conversion_cache import converted_once
from edgebert.cli import terminal
from edgebert_runtime import errors


def model_path(name: str, task: str | None = None) -> Path:
    # This command's --data and --labels are not the conversion's, so its messages name `convert`.
    flags, errors.command_flags = errors.command_flags, {}
    try:
        return converted_once(
            name, task, progress=terminal.tell, note=lambda text: terminal.tell(f"note: {text}")
        )
    finally:
        errors.command_flags = flags
