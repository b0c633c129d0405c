"""`edgebert.export`."""

import os
from pathlib import Path

from edgebert_converters.options import EXPORT_FORMATS
from edgebert_runtime.errors import InputError, MissingExtraError
from edgebert_runtime.format.modelfile import ModelFile, ModelSource


def export(
    model: ModelSource, output: str | os.PathLike[str], *, format: str = "onnx"
) -> list[Path]:
    """Write a model file as a folder for ONNX Runtime or OpenVINO. Returns the files written."""
    if format not in EXPORT_FORMATS:
        raise InputError(f"format must be {' or '.join(EXPORT_FORMATS)}, not {format!r}.")
    from edgebert_converters.export.folder import write_export

    try:
        return write_export(ModelFile.read(model), Path(output), format)
    except ImportError as error:
        extra = "convert" if format == "onnx" else "openvino"
        raise MissingExtraError.needed_by(f"Exporting to {format}", extra, error) from error
