"""The calls that docs/export.md gives for Transformers.js, run as they are written there."""

import json
import re

import pytest

import edgebert
import emulators

EXAMPLES = re.findall(
    r"```js\n(.*?)```", (emulators.ROOT / "docs/export.md").read_text("utf-8"), re.S
)


def run_example(name, model, tmp_path):
    folder = tmp_path / name
    edgebert.export(model, folder)
    (example,) = (code for code in EXAMPLES if f"/path/to/{name}" in code)
    example = re.sub(r"import (.*) from (.*);", r"const \1 = require(\2);", example)
    offline = 'require("@huggingface/transformers").env.allowRemoteModels = false;'
    code = example.replace(f"/path/to/{name}", folder.as_posix())
    (tmp_path / "example.cjs").write_text(f"{offline}\n(async () => {{\n{code}}})();")
    return json.loads(emulators.node(tmp_path / "example.cjs"))


def test_a_model_with_one_logit_gives_that_logit(tiny_file, tmp_path):
    path = tiny_file("bert", "regression")
    (expected,) = edgebert.Classifier(path)("Where is Rome?", pair="Rome is in Italy.").logits
    assert run_example("reranker-onnx", path, tmp_path) == pytest.approx(expected, abs=0.1)


def test_an_albert_tagger_gives_our_tags(tiny_file, tmp_path):
    path = tiny_file("albert", "tagging")
    found = run_example("albert-onnx", path, tmp_path)
    ours = {
        word: one.label for one in edgebert.load(path)("the old city") for word in one.text.split()
    }
    assert ours
    assert {token["word"]: token["entity"][2:] for token in found} == ours
