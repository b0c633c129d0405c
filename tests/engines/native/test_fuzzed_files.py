"""A file or a program may say anything. It gets an answer or our error, and C stays in bounds."""

import copy
from dataclasses import replace
from pathlib import Path

import native_cases as cases
import numpy as np
import pytest
from native_cases import pick

import edgebert
from edgebert_runtime.engines.native.library import supported_sets
from edgebert_runtime.engines.native.recorder import Recorder
from edgebert_runtime.engines.native.runner import Runner
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Layer

FIXTURES = sorted((Path(__file__).parents[2] / "fixtures").glob("format*.ebert"))
ODD = (0, 1, -1, 2, 3, 63, 65, 1 << 16, 1 << 33, 0.5, None, True, "gelu", "int8", "keys", [], {})
ODD_WORDS = (0, 1, 2, 3, 5, 8, -1, 65, 1 << 16, 1 << 24, (1 << 32) - 1, 1 << 32, 1 << 62)
pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),  # NumPy's, on random floats
]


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
        mutated(file, random).write(tmp_path / "fuzzed.ebert")
        try:
            model = edgebert.load(tmp_path / "fuzzed.ebert", engine="native")
            model.batch(["Ada loves Paris.", "", "word " * 100])
            answered += 1
        except edgebert.EdgeBertError:
            pass
    assert 10 < answered < 140


def changed_program(program, random):
    """Mostly a step's words. Sometimes the constants, or where the program ends."""
    words = program.view(np.int64).copy()
    steps = words[: words[2] // 8]
    for _ in range(random.integers(1, 3)):
        part = pick(random, (steps, steps, steps, steps[:6], words.view(np.int32)))
        at = pick(random, np.flatnonzero(part)) if random.random() < 0.7 else None
        at = random.integers(len(part)) if at is None else at
        old = int(part[at])
        near = (old + 1, old - 1, old + 4, old - 64, old * 2, old // 2, int(pick(random, steps)))
        part[at] = np.array(pick(random, 2 * near + ODD_WORDS) % (1 << 64), np.uint64).astype(
            part.dtype
        )
    program = words.view(np.uint8)
    return program[: random.integers(len(program))] if random.random() < 0.05 else program


def answers(file, program, random):
    try:
        runner = Runner(file, program, pick(random, list(supported_sets().values())))
        runner.run(cases.random_rows(random, int(random.integers(1, 4))), pick(random, (1, 3)))
    except edgebert.EdgeBertError:
        return False
    return True


@pytest.mark.parametrize("precision", cases.PRECISIONS)
def test_a_changed_program_answers_or_is_refused(precision):
    random, answered = np.random.default_rng(1), 0
    for _ in range(15):
        file = cases.file_of(cases.random_network(random, precision))
        program = cases.program_of(file)
        answered += sum(answers(file, changed_program(program, random), random) for _ in range(60))
    assert 50 < answered < 500


def test_a_changed_program_of_a_classifiers_last_layer_answers_or_is_refused():
    random = np.random.default_rng(4)
    weights = {"embeddings.words.weight": cases.normal(random, cases.WORDS, 20)}
    weights |= cases.matrix(random, "b.qkv", 20, 72, "int8")
    file = cases.file_of(cases.bare_network(weights, {"b.qkv": "int8"}))
    program = cases.program_of(
        file, lambda ops: ops.attention(ops.linear(ops.embed(), "b.qkv"), Layer("b", 3, 8), True)
    )
    assert (
        20 < sum(answers(file, changed_program(program, random), random) for _ in range(600)) < 400
    )


def test_steps_in_any_order_answer_or_are_refused():
    """Programs that no forward pass gives: values that nothing reads, or that are read late."""
    random, answered = np.random.default_rng(2), 0
    weights = {"embeddings.words.weight": cases.normal(random, cases.WORDS, 24)}
    weights |= cases.matrix(random, "m", 24, 24, "int8") | cases.matrix(random, "n", 8, 24, "fp16")
    weights |= cases.matrix(random, "b.qkv", 24, 72, "int8")
    file = cases.file_of(cases.bare_network(weights, {"m": "int8", "n": "fp16", "b.qkv": "int8"}))

    def extended(ops, x, other):
        match random.integers(10):
            case 0:
                return ops.attention(x, Layer("b", 2, 4), random.random() < 0.3)
            case 1:
                return ops.linear(ops.attention(x, Layer("b", 1, 8), False), "n")
            case 2 | 3 | 4:
                total = ops.add(other, ops.linear(x, "m"))
                total.gates = random.random() < 0.5
                return total
            case 5:
                return ops.neighbours(x, pick(random, (1, 1, 3)))
            case 6:
                return pick(random, (ops.first_token, ops.mean_token))(x)
            case 7:
                return ops.attention(ops.linear(x, "b.qkv"), Layer("b", 3, 8), True)
        return ops.norm(x, "absent")

    for _ in range(400):
        recorder = Recorder(file)
        values = [recorder.embed()]
        for _ in range(random.integers(1, 7)):
            values.append(extended(recorder, pick(random, values), pick(random, values)))
        answered += answers(file, recorder.program(pick(random, values)), random)
    assert 100 < answered < 380
