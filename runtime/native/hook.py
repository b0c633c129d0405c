"""Put the kernels into a wheel. EDGEBERT_WHEEL names another platform to build for."""

import os
import runpy
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUILD = runpy.run_path(str(Path(__file__).with_name("build.py")))


class KernelsHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.TemporaryDirectory()
        editable, tag = version == "editable", os.environ.get("EDGEBERT_WHEEL")
        folder = BUILD["IN_PLACE"] if editable else Path(self._folder.name)
        if tag:
            library = BUILD["build"](BUILD["TARGETS"][tag], folder)
        else:
            try:
                library = BUILD["build"](BUILD["this_target"](), folder)
            except (OSError, subprocess.CalledProcessError) as error:
                self.app.display_warning(f"The native engine is left out: {error}")
                return
        if not editable:
            tag = tag or BUILD["this_tag"]()
            build_data.update(pure_python=False, tag=f"py3-none-{tag}")
            name = BUILD["INTERFACE"]["ANDROID_LIBRARY"] if "android" in tag else library.name
            build_data["force_include"][str(library)] = f"{BUILD['PACKAGE']}/{name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
