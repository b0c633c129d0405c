"""Where edgebert keeps what it can make again."""

import os
import sys
from pathlib import Path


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
