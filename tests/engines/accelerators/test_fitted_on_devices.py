"""A file that `fit` wrote, and `fit` itself, on the emulated GPU and NPU."""

import json

import pytest

import edgebert
import emulators

ROWS = [
    (f"{start} {word}", label)
    for word, label in [("wonderful film", "praise"), ("money back", "refund"), ("rain", "weather")]
    for start in ("the", "a", "some", "more", "no", "that")
]
TEXTS = ["this wonderful film", "my money back", "rain", "Ada flew to Paris " * 9]
ON_DEVICE = """
import json, sys, edgebert
path, device, job = sys.argv[1:]
rows, texts = json.loads(job)
edgebert.fit(path, path + ".again", data=rows, device=device, engine="onnxruntime")
for name in (path, path + ".again"):
    with edgebert.Classifier(name, device=device, engine="onnxruntime") as classify:
        found = [[one.scores, one.familiarity] for one in classify.batch(texts)]
        print("\\nfound", json.dumps([classify.device, found]))
"""


@pytest.fixture(scope="module")
def fitted(tiny_checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    edgebert.convert(tiny_checkpoint("bert", "bare"), folder / "e.ebert", targets=["qnn", "webgpu"])
    edgebert.fit(folder / "e.ebert", folder / "fitted.ebert", data=ROWS)
    return folder / "fitted.ebert"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("device", "python"), [("npu", emulators.qnn_python), ("gpu", emulators.webgpu_python)]
)
def test_a_fitted_file_answers_and_learns_there_as_on_the_cpu(fitted, device, python):
    expected = edgebert.Classifier(fitted).batch(TEXTS)
    assert [one.label for one in expected[:3]] == ["praise", "refund", "weather"]
    printed = python("-c", ON_DEVICE, fitted, device, json.dumps([ROWS, TEXTS]))
    answers = [line[6:] for line in printed.splitlines() if line.startswith("found ")]
    assert len(answers) == 2  # the emulators print too
    for ran_on, found in map(json.loads, answers):
        assert ran_on == f"emulated {device}"
        for (scores, familiarity), wanted in zip(found, expected, strict=True):
            assert scores == pytest.approx(wanted.scores, abs=0.03)
            assert familiarity == pytest.approx(wanted.familiarity, abs=2.5 / len(ROWS))
