"""The errors that edgebert raises. Messages name the cause and the way out."""

from collections.abc import Collection, Mapping

# While a command runs: each of its flags, with the values that it takes if those are listed.
command_flags: Mapping[str, Collection[object] | None] | None = None


def option(keyword: str, value: object = None) -> str:
    """An option as the caller writes it: `--text-column body`, or `text_column="body"`.

    Any command may convert a checkpoint, so a flag that it lacks is named as `convert`'s.
    """
    if command_flags is not None:
        flag = _flag(keyword)
        typed = flag if value is None or value is True else f"{flag} {value}"
        choices = command_flags.get(flag, ())
        is_own = choices is None or value in choices or (value is None and bool(choices))
        return typed if is_own else f"`edgebert convert {typed}`"
    written = f'"{value}"' if isinstance(value, str) else value
    return f"{keyword}={'' if value is None else written}"


def any_option(*keywords: str) -> str:
    """Those of them that the running command has. Only some commands read labels."""
    own = (name for name in keywords if command_flags is None or _flag(name) in command_flags)
    return " or ".join(map(option, own))


def _flag(keyword: str) -> str:
    return "--target" if keyword == "targets" else "--" + keyword.replace("_", "-")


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
