import functools
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import edgebert
import tiny
from edgebert.cli import main

# For tools/. It comes last, so that an installed wheel is still the edgebert that is tested.
sys.path.append(str(Path(__file__).parents[1]))

pytest_plugins = ["shadow"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


# These take minutes each. One that started late would run alone at the end.
LONGEST = ("test_native_builds.py", "test_installed.py", "test_real_models.py", "test_real_ner.py")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in LONGEST)


@pytest.fixture(autouse=True)
def _private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEBERT_CACHE_DIR", str(tmp_path / "edgebert-cache"))


@pytest.fixture(scope="session")
def tiny_checkpoint(tmp_path_factory):
    """`tiny_checkpoint(family, head)` is a folder that tests share, and must not change."""

    @functools.cache
    def saved(family, head):
        folder = tmp_path_factory.mktemp("checkpoint") / f"{family}-{head}"
        tiny.save_checkpoint(folder, family, head)
        return folder

    return lambda family="bert", head="single_label": saved(family, head)


@pytest.fixture(scope="session")
def tiny_file(tiny_checkpoint, tmp_path_factory):
    """`tiny_file(family, head, precision)` is that checkpoint, converted."""

    @functools.cache
    def converted(family, head, precision):
        path = tmp_path_factory.mktemp("model") / f"{family}-{head}-{precision}.ebert"
        edgebert.convert(tiny_checkpoint(family, head), path, precision=precision)
        return path

    return lambda family="bert", head="single_label", precision="int8": converted(
        family, head, precision
    )


@pytest.fixture(scope="session")
def task_file(tiny_checkpoint, tmp_path_factory):
    """`task_file(head, precision, family)` is a tiny checkpoint, converted for that task."""

    @functools.cache
    def converted(head, precision, family):
        path = tmp_path_factory.mktemp("task") / f"{head}.ebert"
        folder = tiny_checkpoint(family, head)
        edgebert.convert(folder, path, task=tiny.task_of(head), precision=precision)
        return path

    return lambda head, precision="fp32", family="bert": converted(head, precision, family)


@pytest.fixture
def command(capsys):
    """`command("run", path, ...)` gives the exit status, standard output and standard error."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
