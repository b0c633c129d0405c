"""Find a checkpoint's files, in a folder or on the Hub, fetching only those that are needed."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from huggingface_hub import errors as hub_errors
from huggingface_hub import get_cached_repo_tree, hf_hub_download, metadata_load, snapshot_download
from huggingface_hub.utils.tqdm import disable_progress_bars

from edgebert_converters.checkpoint.files import SMALL_FILES, WEIGHT_FILES
from edgebert_runtime.errors import CheckpointError, option


@dataclass(frozen=True)
class Source:
    """A checkpoint whose small files are at hand. Its weights are fetched on request."""

    name: str
    folder: Path
    commit: str | None = None  # set for the Hub
    path: str = ""  # of `folder`, where that lies inside the checkpoint

    @classmethod
    def find(cls, source: str, revision: str | None = None) -> "Source":
        path = Path(source).expanduser()
        if path.is_dir():
            if revision is not None:
                raise CheckpointError(
                    f"{option('revision')} applies to the Hub, and {source} is a folder."
                )
            return cls(path.resolve().name, path)
        folder = _download(source, revision, SMALL_FILES)
        return cls(source, folder, commit=folder.name)

    def inner(self, path: str) -> "Source":
        """A folder inside it."""
        path = str(PurePosixPath(_inside(path)))
        if self.commit:
            _download(self.name, self.commit, [f"{path}/{file}" for file in SMALL_FILES])
        return replace(self, folder=self.folder / path, path=path)

    def has(self, *names: str) -> bool:
        """Whether any of these files is at hand."""
        return any(os.path.isfile(self.folder / name) for name in names)

    def listing(self) -> list[str]:
        """Its files and those of the folders in it. Failing the Hub's list, the cached ones."""
        names = self._hub_files() or [
            path.relative_to(self.folder).as_posix()
            for path in (*self.folder.glob("*"), *self.folder.glob("*/*"))
            if os.path.isfile(path)
        ]
        return sorted(name for name in names if name.count("/") < 2 and "/." not in f"/{name}")

    def _hub_files(self) -> list[str]:
        """All of the commit's files, if the Hub has ever listed them to this machine."""
        if self.commit:
            with suppress(hub_errors.CachedRepoTreeNotFoundError):
                return [file.path for file in get_cached_repo_tree(self.name, revision=self.commit)]
        return []

    def json(self, name: str, kind: type = dict) -> Any:
        """A JSON file's content; empty where the checkpoint has no such file."""
        path = self.folder / _inside(name)
        if not path.is_file():
            return kind()
        try:
            content = json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise CheckpointError(f"{name} cannot be read ({error}). Download it again.") from error
        if not isinstance(content, kind):
            raise CheckpointError(f"{name} does not hold a JSON {kind.__name__}. Export it again.")
        return content

    def licence(self) -> str | None:
        try:
            stated = (metadata_load(self.folder / "README.md") or {}).get("license")
        except Exception:  # there is no card, or its YAML does not parse
            return None
        return ", ".join(map(str, stated)) if isinstance(stated, list) else stated and str(stated)

    def weight_files(self, subfolder: str = "") -> list[Path]:
        names = [f"{subfolder}/{file}" if subfolder else file for file in WEIGHT_FILES]
        for tried, name in enumerate(names, start=1):
            try:
                if (path := self.fetch(name)) is not None:
                    return self._shards(name) if name.endswith(".json") else [path]
            except CheckpointError:
                # With the Hub out of reach, the weights may be cached in a later form.
                if not (self.commit and any((self.folder / n).is_file() for n in names[tried:])):
                    raise
        raise CheckpointError(
            f"{subfolder or self.name} has no model.safetensors or pytorch_model.bin. "
            "Save it with transformers' save_pretrained."
        )

    def _shards(self, index: str) -> list[Path]:
        weight_map = self.json(index).get("weight_map")
        if not isinstance(weight_map, dict):
            raise CheckpointError(f"{index} has no weight_map. Export the checkpoint again.")
        shards = {name: self.fetch(name) for name in sorted({*map(str, weight_map.values())})}
        if missing := [name for name, path in shards.items() if path is None]:
            raise CheckpointError(f"{index} lists shards that are missing: {missing}. Add them.")
        return [path for path in shards.values() if path]

    def fetch(self, name: str) -> Path | None:
        path = self.folder / _inside(name)
        if path.is_file():
            return path
        if self.commit is None:
            return None
        with _downloading(self.name):
            try:
                inside = str(PurePosixPath(self.path, name))
                return Path(hf_hub_download(self.name, inside, revision=self.commit))
            except hub_errors.RemoteEntryNotFoundError:
                return None


def _download(name: str, revision: str | None, patterns: list[str]) -> Path:
    # Only the weights take long enough to need a progress bar.
    with _downloading(name), disable_progress_bars():
        return Path(snapshot_download(name, revision=revision, allow_patterns=patterns))


def _inside(name: str) -> str:
    if name.startswith("/") or ".." in name.split("/") or re.search(r"[\\:\0]", name):
        raise CheckpointError(f"The checkpoint names a file outside its folder: {name!r}.")
    return name


@contextmanager
def _downloading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the HTTP client's errors have no common base with the Hub's
        raise CheckpointError(f"Cannot get {name}: {_download_fault(error)}") from error


def _download_fault(error: BaseException) -> str:
    login = "log in with `hf auth login` or set HF_TOKEN"
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    if isinstance(error, hub_errors.HFValidationError):
        return "there is no such folder, and it is not a Hub name like owner/model."
    if isinstance(error, hub_errors.GatedRepoError):
        return f"the model is gated. Accept its terms on the Hub, then {login}."
    if isinstance(error, hub_errors.RevisionNotFoundError):
        return f"it has no such revision. Check {option('revision')}."
    status = getattr(response, "status_code", None)
    if isinstance(error, hub_errors.RepositoryNotFoundError) or status == 404:
        return f"there is no such folder or Hub model. Check the name; if it is private, {login}."
    if status in (401, 403):
        return f"the Hub refused access (HTTP {status}). Check the name, then {login}."
    if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
        return f"the download cannot be saved ({error.strerror}). Point HF_HOME at another place."
    return (
        f"the Hub cannot be reached ({type(error).__name__}) and the model is not cached. "
        "Check the network, or give a local folder."
    )
