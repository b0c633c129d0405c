"""Hooks that PyInstaller finds by itself, so an app freezes with no flags added."""

import os


def hook_dirs() -> list[str]:
    return [os.path.dirname(__file__)]
