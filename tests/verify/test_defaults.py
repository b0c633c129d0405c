"""What conversion finds out about a model by running it."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from judging import judged, model_of

import edgebert
import tiny
from edgebert_converters import conversion
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.options import FileOptions
from edgebert_converters.scoring.readings import Text
from edgebert_converters.verify.samples import make_folds
from edgebert_runtime.format.head import Head


def test_a_checkpoint_that_looks_multi_label_must_say(tmp_path):
    model, folder = tiny.build_model("bert", "single_label"), tmp_path / "checkpoint"
    model.classifier.bias.data -= 30
    model.config.problem_type = None
    model.save_pretrained(folder)
    tiny.save_tokenizer(folder)
    with pytest.raises(edgebert.CheckpointError, match='problem="multi_label"'):
        edgebert.convert(folder, tmp_path / "m.ebert")
    edgebert.convert(folder, tmp_path / "m.ebert", problem="multi_label", precision="fp32")
    assert edgebert.load(tmp_path / "m.ebert")("a").labels == ()
    scores = edgebert.pipeline("text-classification", str(folder))("a", top_k=None)
    assert sum(one["score"] for one in scores) == pytest.approx(1)


def test_a_default_prompt_is_calibrated_and_verified_with(tiny_checkpoint, tmp_path):
    folder = shutil.copytree(tiny_checkpoint("bert", "bare"), tmp_path / "checkpoint")
    settings = {"prompts": {"query": "in the "}, "default_prompt_name": "query"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(settings))
    model = model_of(load_checkpoint(str(folder)))
    rows = make_folds(model, None).calibration_rows(model)
    assert {tuple(row.ids[1:3]) for row in rows} == {tuple(model.tokenizer.ids("in the"))}


@pytest.mark.parametrize("strays", [1, 2, 3])
def test_a_good_mean_does_not_excuse_more_than_one_vector_in_100(tiny_checkpoint, strays):
    exact = np.ones((200, 3, 4))
    quantized = exact.copy()
    quantized[:strays, :, 0] = 0.3
    checkpoint = load_checkpoint(str(tiny_checkpoint("bert", "bare")))
    found = judged(checkpoint, Head("embedding"), [Text("a")] * 200, exact, quantized)
    assert ["some texts' cosine" in fault for fault in found.faults(0.99)] == [True] * (strays > 1)


def test_x_and_the_special_tokens_tags_are_no_entities(tiny_checkpoint, tmp_path):
    checkpoint, text = load_checkpoint(str(tiny_checkpoint("bert", "tagging"))), "Ada left it. " * 3

    def tagger(*labels):
        network = checkpoint.network.with_head(Head("tagging", labels))
        bias = {"head.output.bias": np.array([0, 0, 0, 0, 99], np.float32)}
        network = replace(network, weights={**network.weights, **bias})
        options = FileOptions(precision="fp32")
        conversion.write_verified(
            replace(checkpoint, network=network), tmp_path / "m", None, options
        )
        return edgebert.Tagger(tmp_path / "m")

    tag = tagger("O", "B-PER", "[CLS]", "[SEP]", "X")
    assert (tag(text), tag.redact(text), tag.tag_words([["Ada"]])) == ([], text, [["O"]])
    assert {entity.label for entity in tagger("NOUN", "VERB", "ADJ", "DET", "X")(text)} == {"X"}


def test_a_question_model_abstains_if_its_file_says_so(tiny_checkpoint, tmp_path):
    checkpoint = load_checkpoint(str(tiny_checkpoint("bert", "answering")))
    for abstains in (False, True):
        network = checkpoint.network.with_head(
            checkpoint.network.spec.head.with_usage(abstains=abstains)
        )
        options = FileOptions(precision="fp32")
        conversion.write_verified(
            replace(checkpoint, network=network), tmp_path / "m", None, options
        )
        answer = edgebert.Answerer(tmp_path / "m")
        assert answer.info["abstains"] is abstains
    assert answer("Who?", "It was Ada.", threshold=0).text == ""
    assert answer("Who?", "It was Ada.", allow_no_answer=False).text
