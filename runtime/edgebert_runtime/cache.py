"""Where edgebert keeps what it can make again."""

import os
import sys
from pathlib import Path
from typing import Literal

from edgebert_runtime.errors import InputError

# None is the default folder, and False keeps nothing.
CacheDir = str | os.PathLike[str] | Literal[False] | None


def cache_folder(cache_dir: CacheDir) -> Path | None:
    if cache_dir is None:
        return default_cache_dir()
    if cache_dir is False:
        return None
    if not isinstance(cache_dir, str | os.PathLike) or not cache_dir:
        raise InputError("cache_dir must be a folder, None for the default one, or False for none.")
    return Path(os.path.abspath(os.path.expanduser(cache_dir)))


def default_cache_dir() -> Path:
    """The folder is not created here, and may be unwritable."""
    if chosen := os.environ.get("EDGEBERT_CACHE_DIR"):
        return Path(chosen)
    home = Path(os.path.expanduser("~"))
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or home / "AppData" / "Local") / "edgebert"
    if sys.platform in ("darwin", "ios"):
        return home / "Library" / "Caches" / "edgebert"
    return Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache") / "edgebert"
