"""The files in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from edgebert_runtime.errors import InputError

_SYSTEM_FILES = ("thumbs.db", "desktop.ini")


def folder_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Those of its subfolders too, linked or not. One that cannot be listed is an error.

    Hidden files and folders, and those that Windows leaves about, are passed over.
    """
    if (real := folder.resolve()) in above:
        raise InputError(f"{str(folder)!r} links to a folder that holds it. Remove the link.")
    try:
        names = [name for name in sorted(os.listdir(folder)) if not name.startswith(".")]
        is_folder = {name: (folder / name).is_dir() for name in names}
    except OSError as error:
        raise InputError(
            f"{str(folder)!r} cannot be read: {error.strerror}. Change its permissions, or move it."
        ) from None
    for name in names:
        path = folder / name
        if is_folder[name]:
            yield from folder_files(path, (*above, real))
        elif name.lower() not in _SYSTEM_FILES and (path.is_file() or not path.exists()):
            yield path  # a broken link too, so that opening it names it
