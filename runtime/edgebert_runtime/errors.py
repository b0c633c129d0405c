"""The errors that edgebert raises. Messages name the cause and the way out."""

on_command_line = False  # set while a command runs


def option(keyword: str, value: object = None) -> str:
    """An option as the caller writes it: `--text-column body`, or `text_column="body"`."""
    if on_command_line:
        flag = "--" + keyword.replace("_", "-")
        return flag if value is None or value is True else f"{flag} {value}"
    written = f'"{value}"' if isinstance(value, str) else value
    return f"{keyword}={'' if value is None else written}"


class EdgeBertError(Exception):
    """Base of every error that edgebert raises."""


class ModelFileError(EdgeBertError):
    """A model file is missing, damaged, too new, or made for another task."""


class CheckpointError(EdgeBertError):
    """A checkpoint cannot be fetched, read or run."""


class VerificationError(CheckpointError):
    """A converted model strays too far from the float model, so nothing was written."""


class UnstatedProblemError(CheckpointError):
    """A classifier's checkpoint looks multi-label, and does not say."""


class DeviceError(EdgeBertError):
    """A device or engine is missing, fails, or answers wrongly."""


class InputError(EdgeBertError):
    """A text, data file or option cannot be used."""


class MissingExtraError(EdgeBertError, ImportError):
    """A feature needs an extra that is not installed."""

    @classmethod
    def needed_by(cls, feature: str, extra: str, cause: ImportError) -> "MissingExtraError":
        return cls(
            f"{feature} needs the '{extra}' extra ({cause}). "
            f'In the edgebert folder, run: pip install ".[{extra}]"'
        )
