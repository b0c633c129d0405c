"""A model file may say anything. It gets an answer or an error, and the kernels stay in bounds."""

import copy
from dataclasses import replace
from pathlib import Path

import native_cases as cases
import numpy as np
import pytest
from native_cases import pick

import edgebert
from edgebert_runtime.engines.native.engine import NativeEngine
from edgebert_runtime.format.modelfile import ModelFile

FIXTURES = sorted((Path(__file__).parents[2] / "fixtures").glob("*.ebert"))
ODD = (0, 1, -1, 2, 3, 63, 65, 1 << 16, 1 << 33, 0.5, None, True, "gelu", "int8", "keys", [], {})
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, on random floats


def places(node):
    """Every (container, key) in a piece of JSON."""
    for key in node if isinstance(node, dict) else range(len(node)):
        if isinstance(node[key], tuple):
            node[key] = list(node[key])
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def mutated(file, random):
    manifest, weights = copy.deepcopy(dict(file.manifest)), file.weights.copy()
    manifest["known_answers"] = []  # or they would turn nearly every file away
    for _ in range(random.integers(1, 3)):
        choice, tensors = random.integers(5), manifest["tensors"]
        if choice == 0:
            start = random.integers(len(weights))
            noise = weights[start : start + 300]
            noise[:] = random.integers(256, size=len(noise))
        elif choice == 1:
            tensors[pick(random, list(tensors))] = copy.deepcopy(pick(random, [*tensors.values()]))
        else:
            node, key = pick(random, list(places(manifest["spec" if choice < 4 else "tensors"])))
            old = node[key]
            near = (old + 1, old - 1, old * 2, old // 2) * 4 if type(old) is int else ()
            if random.random() < 0.1:
                del node[key]
            else:
                node[key] = copy.deepcopy(pick(random, ODD + near))
    return replace(file, manifest=manifest, weights=weights)


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_a_changed_file_answers_or_raises_our_own_error(fixture, tmp_path):
    file, random, answered = ModelFile.read(fixture), np.random.default_rng(0), 0
    for _ in range(150):
        try:
            mutated(file, random).write(tmp_path / "fuzzed.ebert")
        except Exception:  # too broken to write
            continue
        try:
            model = edgebert.load(tmp_path / "fuzzed.ebert", engine="native")
            model.batch(["Ada loves Paris.", "", "word " * 100])
            answered += 1
        except edgebert.EdgeBertError:
            pass
    assert 10 < answered < 140


@pytest.mark.parametrize("precision", cases.PRECISIONS)
def test_the_engine_checks_for_itself_what_reading_a_file_would_have(precision):
    random, answered = np.random.default_rng(1), 0
    for _ in range(15):
        file = cases.file_of(cases.random_network(random, precision))
        for _ in range(20):
            try:
                NativeEngine(mutated(file, random), 2).run(cases.random_rows(random, 2))
                answered += 1
            except Exception:  # what matters is that the process lives
                pass
    assert 20 < answered < 280
