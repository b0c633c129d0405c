"""Run a program in a Python of its own."""

import subprocess
import sys


def python(code, *arguments, before=(), env=None, status=0):
    command = [*before, sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=env, timeout=600)
    assert done.returncode == status, done.stderr
    return done
