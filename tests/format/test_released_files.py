"""A file of each task, as a release wrote it, still opens and gives the answers that it gave."""

import dataclasses
import json
import pickle
from pathlib import Path

import pytest

import edgebert
from edgebert_runtime.engines.registry import ENGINES

RELEASE = Path(__file__).parents[1] / "fixtures" / "release1"  # commit 4297ed9
RESULTS = json.loads((RELEASE / "results.json").read_text())
TEXT, OTHER = "Ada loves the old city", "Rome is old"
CALLS = {
    "Classifier": lambda model: model(TEXT),
    "Tagger": lambda model: model(TEXT),
    "Embedder": lambda model: [model(TEXT), model.tokens(OTHER)],
    "Reranker": lambda model: model(TEXT, [OTHER]),
    "Answerer": lambda model: model("Who?", TEXT),
    "MaskFiller": lambda model: model("Ada [MASK]", words=["the"]),
    "Chooser": lambda model: model(TEXT, [OTHER, TEXT]),
}


def assert_holds(found, expected, path="result"):
    """`found` may have gained fields."""
    if dataclasses.is_dataclass(found):
        found = {name: getattr(found, name) for name in expected}
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value, f"{path}.{name}")
    elif isinstance(expected, list):
        for place, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{path}[{place}]")
    else:
        assert found == pytest.approx(expected, abs=0.1), path


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", CALLS)
def test_a_file_of_each_task_gives_the_same_results(name, engine):
    model = edgebert.load(RELEASE / f"{name}.ebert", engine=engine)
    assert model.info["format_version"] == 2
    assert_holds(CALLS[name](model), RESULTS[name])


@pytest.mark.parametrize("name", CALLS)
def test_it_loads_and_unpickles_as_the_public_class(name):
    model = edgebert.load(RELEASE / f"{name}.ebert", engine="numpy")
    assert type(model) is type(pickle.loads(pickle.dumps(model))) is getattr(edgebert, name)
