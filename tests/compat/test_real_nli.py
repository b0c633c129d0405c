"""DeBERTa and zero-shot labels on real weights, in float, against transformers."""

import pytest
import transformers
from stand_ins import assert_same, in_float

import edgebert
from resources import hub_folder

pytestmark = pytest.mark.slow

NLI = "cross-encoder/nli-deberta-v3-xsmall"
TEXTS = ["The striker scored twice in the final.", "José baked crème brûlée 🙂 for dessert."]
LABELS = ["politics", "sports", "cooking"]


@pytest.fixture(scope="module")
def both():
    folder = hub_folder(NLI, weights=True)
    ours = edgebert.Classifier(in_float(folder), engine="numpy")
    return ours, transformers.pipeline("zero-shot-classification", model=str(folder))


@pytest.mark.parametrize("multi_label", [False, True])
def test_zero_shot_labels(both, multi_label):
    ours, theirs = edgebert.pipeline("zero-shot-classification", both[0]), both[1]
    found = ours(TEXTS, LABELS, multi_label=multi_label)
    assert_same(found, theirs(TEXTS, LABELS, multi_label=multi_label), tolerance=1e-3)
    assert [one["labels"][0] for one in found] == ["sports", "cooking"]


def test_logits_where_far_tokens_share_buckets(both):
    ours = edgebert.pipeline("text-classification", both[0])
    theirs = transformers.pipeline(ours.task, model=both[1].model, tokenizer=both[1].tokenizer)
    pair = {"text": " ".join(TEXTS * 9), "text_pair": "Nobody scored."}
    assert len(ours.tokenizer.ids(pair["text"])) > 160
    raw = {"top_k": None, "function_to_apply": "none"}
    assert_same(ours(pair, **raw), theirs(pair, **raw), tolerance=1e-3)
