"""`fit` on all-MiniLM-L6-v2."""

import json
from collections import Counter

import numpy as np
import pytest

import edgebert
from edgebert_converters.data import read_examples
from edgebert_runtime.encoder.pooling import unit_length
from edgebert_runtime.format.modelfile import ModelFile
from resources import hub_folder, shared_data

pytestmark = pytest.mark.slow


def case(name):
    return shared_data(f"../cases/{name}")


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    path = tmp_path_factory.mktemp("minilm") / "minilm.ebert"
    edgebert.convert(hub_folder("sentence-transformers/all-MiniLM-L6-v2", weights=True), path)
    return path


@pytest.fixture(scope="module")
def router(embedder):
    edgebert.fit(
        embedder, path := embedder.with_name("router.ebert"), data=case("routing-train.csv")
    )
    return path


def test_a_rare_label_is_found(embedder, tmp_path):
    report = edgebert.fit(embedder, tmp_path / "m.ebert", data=case("rare-label-train.jsonl"))
    classify = edgebert.Classifier(tmp_path / "m.ebert")
    examples = read_examples(case("rare-label-test.jsonl"), labelled=True)
    right = Counter(one.label for one in examples if classify(one.text).label == one.label)
    assert right["safety"] >= 7
    assert right["routine"] >= 19
    assert set(report.recalls) == {"routine", "safety"}


def test_a_request_is_found_in_small_talk_and_unrelated_text_is_refused(router):
    classify = edgebert.Classifier(router)
    messages = list(read_examples(case("routing-long.csv"), labelled=True))
    found = classify.batch(one.text for one in messages)
    assert np.mean([a.label == b.label for a, b in zip(found, messages, strict=True)]) >= 0.85
    assert np.mean([one.out_of_scope for one in found]) <= 0.1
    articles = shared_data("text/xquad_contexts.txt").read_text("utf-8").splitlines()[:10]
    assert all(one.out_of_scope for one in classify.batch(filter(None, articles)))


def test_the_file_holds_no_examples_vector(embedder, router):
    texts = [one.text for one in read_examples(case("routing-train.csv"), labelled=True)]
    anchors = unit_length(ModelFile.read(router).network().weights["head.anchors.weight"].T)
    assert (np.array(edgebert.Embedder(embedder).batch(texts)) @ anchors.T).max() < 0.98


def test_its_export_has_cases_that_are_no_close_calls(router, tmp_path):
    edgebert.export(router, tmp_path / "export")
    cases = json.loads((tmp_path / "export/reference.json").read_text())["cases"]
    assert sum(not one["close_call"] for one in cases) >= 10


def test_it_converts_again_for_a_target_on_texts_unlike_its_examples(router, tmp_path):
    edgebert.convert(router, tmp_path / "again.ebert", targets=["webgpu"])
    texts = [one.text for one in read_examples(case("routing-train.csv"), labelled=True)]
    before, after = (edgebert.Classifier(path) for path in (router, tmp_path / "again.ebert"))
    assert [one.label for one in after.batch(texts)] == [one.label for one in before.batch(texts)]
