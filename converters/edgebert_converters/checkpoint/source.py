"""Find a checkpoint's files, in a folder or on the Hub, fetching only those that are needed."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from huggingface_hub import (
    _CACHED_NO_EXIST,
    get_cached_repo_tree,
    hf_hub_download,
    metadata_load,
    model_info,
    snapshot_download,
    try_to_load_from_cache,
)
from huggingface_hub import errors as hub_errors
from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT
from huggingface_hub.utils.tqdm import disable_progress_bars

from edgebert_converters.checkpoint.files import SMALL_FILES, WEIGHT_FILES, check_source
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
        check_source(source)
        folder = _download(source, revision, SMALL_FILES, offline=not _hub_answers(source))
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
        if (name := self.first_of(names)) is None:
            raise CheckpointError(
                f"{subfolder or self.name} has no model.safetensors or pytorch_model.bin. "
                "Save it with transformers' save_pretrained."
            )
        return self._shards(name) if name.endswith(".json") else [self.folder / name]

    def first_of(self, forms: Sequence[str]) -> str | None:
        """Fetch the first of these forms of one content that the checkpoint has, and name it."""
        for tried, name in enumerate(forms, start=1):
            try:
                if self.fetch(name):
                    return name
            except CheckpointError:
                # With the Hub out of reach, a later form may be cached.
                if not (self.commit and self.has(*forms[tried:])):
                    raise
        return None

    def _shards(self, index: str) -> list[Path]:
        weight_map = self.json(index).get("weight_map")
        if not isinstance(weight_map, dict):
            raise CheckpointError(f"{index} has no weight_map. Export the checkpoint again.")
        shards = {name: self.fetch(name) for name in sorted({*map(str, weight_map.values())})}
        if missing := [name for name, path in shards.items() if path is None]:
            raise CheckpointError(f"{index} lists shards that are missing: {missing}. Add them.")
        return [path for path in shards.values() if path]

    def fetch(self, name: str) -> Path | None:
        """None only if the checkpoint is known to lack it. Otherwise the Hub has to answer."""
        path = self.folder / _inside(name)
        if path.is_file():
            return path
        inside = str(PurePosixPath(self.path, name))
        if self.commit is None or self._is_known_absent(inside):
            return None
        with _downloading(f"{inside} of {self.name}"):
            try:
                return Path(hf_hub_download(self.name, inside, revision=self.commit))
            except hub_errors.RemoteEntryNotFoundError:
                return None

    def settle(self, name: str) -> bool:
        """Whether it has a file of settings. Another library's cache may have passed that over."""
        try:
            return self.fetch(name) is not None
        except CheckpointError as error:
            raise CheckpointError(
                f"{error} That file would change the answers. If the model has none, give its "
                f"cached folder, {self.folder}."
            ) from error

    def _is_known_absent(self, name: str) -> bool:
        if files := self._hub_files():
            return name not in files
        return try_to_load_from_cache(self.name, name, revision=self.commit) is _CACHED_NO_EXIST


def _hub_answers(name: str) -> bool:
    """A download would wait for minutes on a network that drops what is sent."""
    try:
        model_info(name, timeout=HF_HUB_ETAG_TIMEOUT)
    except Exception as error:  # the HTTP client's errors have no common base with the Hub's
        return isinstance(error, hub_errors.HfHubHTTPError)
    return True


def _download(name: str, revision: str | None, patterns: list[str], offline: bool = False) -> Path:
    # Only the weights take long enough to need a progress bar.
    with _downloading(name), disable_progress_bars():
        folder = snapshot_download(
            name, revision=revision, allow_patterns=patterns, local_files_only=offline
        )
    return Path(folder)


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
        return "there is no such file or folder, and it is not a Hub name like owner/model."
    if isinstance(error, hub_errors.GatedRepoError):
        return f"the model is gated. Accept its terms on the Hub, then {login}."
    if isinstance(error, hub_errors.RevisionNotFoundError):
        return f"it has no such revision. Check {option('revision')}."
    status = getattr(response, "status_code", None)
    if isinstance(error, hub_errors.RepositoryNotFoundError) or status == 404:
        return f"there is no such file, folder or Hub model. Check the name; if private, {login}."
    if status in (401, 403):
        return f"the Hub refused access (HTTP {status}). Check the name, then {login}."
    if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
        return f"the download cannot be saved ({error.strerror}). Point HF_HOME at another place."
    return (
        f"the Hub cannot be reached ({type(error).__name__}) and it is not cached. "
        "Check the network, or give a local folder."
    )
