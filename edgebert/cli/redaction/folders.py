"""Write a folder of redacted documents, whole or not at all."""

import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack, nullcontext
from pathlib import Path

from edgebert._data import data_files
from edgebert_runtime.atomic import check_not_input, replacing
from edgebert_runtime.errors import InputError


def check_folder(output: Path, source: Path) -> None:
    if output.exists() and not output.is_dir():
        raise InputError(f"{output} is a file. Give --output a folder for the redacted documents.")
    if output.resolve().is_relative_to(source.resolve()):
        raise InputError("--output is in the folder that is being read. Choose one outside it.")
    check_not_input(output, *data_files(source))


def write_folder(
    output: Path, source: Path, documents: Iterable[tuple[str, bytes]], rename: Callable[[str], str]
) -> int:
    """`documents` are each file's path in `source` and its new content. Returns their count.

    Other files that `output` holds already stay. `rename` is called once all have been read.
    """
    exists = output.exists()
    try:
        with (
            nullcontext(output) if exists else replacing(output, folder=True) as root,
            tempfile.TemporaryDirectory(prefix=".", dir=root) as waiting,
            ExitStack() as undo,
        ):
            drafts: dict[str, Path] = {}
            for name, content in documents:
                drafts[name] = draft = Path(waiting, str(len(drafts)))
                draft.write_bytes(content)
                shutil.copymode(source / name, draft)
            for name, draft in drafts.items():
                _move_in(draft, root, rename(name), source / name, undo)
            if not exists:
                root.chmod(_folder_mode(source))
            undo.pop_all()
    except OSError as error:
        raise InputError(
            f"Cannot write {output}: {error.strerror}. Nothing there was changed."
        ) from error
    return len(drafts)


def _move_in(draft: Path, root: Path, name: str, original: Path, undo: ExitStack) -> None:
    """It follows no link, which might lead out of `root` and onto an input."""
    target = root / name
    folders = zip(Path(name).parents[:-1], original.parents, strict=False)
    for folder, own in reversed(list(folders)):
        if (root / folder).is_symlink():
            raise InputError(f"{root / folder} is a link. Remove it, or choose another --output.")
        if not (root / folder).exists():
            (root / folder).mkdir(_folder_mode(own))
            undo.callback((root / folder).rmdir)
    if target.is_dir() and not target.is_symlink():
        raise InputError(f"{target} is a folder. Remove it, or choose another --output.")
    if target.is_symlink() or target.exists():
        undo.callback(target.rename(draft.with_suffix(".earlier")).replace, target)
    undo.callback(draft.rename(target).unlink)


def _folder_mode(original: Path) -> int:
    """Its owner must be able to fill it."""
    return original.stat().st_mode & 0o777 | 0o700
