"""What training with transformers leaves behind, and the flags that say what it does not."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import save_file
from saved_folders import LONG, TEXTS, assert_same, notes, opened, our_logits, refusal, their_logits

import edgebert
import tiny
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.checkpoint.save import save_checkpoint


@pytest.fixture
def folder(tiny_checkpoint, tmp_path):
    return shutil.copytree(tiny_checkpoint(), tmp_path / "copy")


@pytest.fixture(scope="module")
def wanted(tiny_checkpoint):
    return their_logits(tiny.build_model("bert", "single_label"), tiny_checkpoint())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    output = tmp_path_factory.mktemp("trainer") / "results"
    rows = [{"input_ids": [2, 50 + at, 3], "labels": at % 3} for at in range(10)]
    arguments = transformers.TrainingArguments(
        output,
        max_steps=10,
        save_steps=5,
        eval_strategy="steps",
        eval_steps=5,
        metric_for_best_model="loss",
        greater_is_better=True,  # so that the best is not the last
        use_cpu=True,
        report_to=[],
        disable_tqdm=True,
    )
    model = tiny.build_model("bert", "single_label")
    transformers.Trainer(model, arguments, train_dataset=rows, eval_dataset=rows).train()
    return output, model


def test_a_trainers_output_folder_names_its_checkpoints(trained):
    message = refusal(trained[0])
    assert "holds checkpoint-5, checkpoint-10. The Trainer found checkpoint-5 the best" in message
    assert str(trained[0] / "checkpoint-5") in message


def test_a_checkpoint_without_a_tokenizer_is_given_one(trained, tiny_checkpoint, tmp_path, command):
    last, output = trained[0] / "checkpoint-10", tmp_path / "m.ebert"
    assert "--tokenizer" in refusal(last)
    flags = "--tokenizer", tiny_checkpoint(), "--precision", "fp32", "--json"
    status, printed, _ = command("convert", last, "-o", output, *flags)
    assert (status, "ignored" in str(json.loads(printed)["notes"])) == (0, False)
    assert_same(our_logits(edgebert.load(output)), their_logits(trained[1], tiny_checkpoint()))
    with pytest.raises(edgebert.InputError):
        edgebert.convert(last, tiny_checkpoint() / "vocab.txt", tokenizer=tiny_checkpoint())


def test_a_given_tokenizer_that_is_far_too_small_is_doubted(tiny_checkpoint, folder):
    (folder / "vocab.txt").write_text("\n".join(tiny.vocabulary()[:-200]), encoding="utf-8")
    assert "200 fewer tokens" in notes(tiny_checkpoint(), tokenizer=str(folder))


@pytest.mark.parametrize("file", ["tokenizer_config.json", "tokenizer.json"])
def test_left_truncation_keeps_the_end(folder, wanted, file):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, truncation_side="left")
    tokenizer("The last call's settings are saved.", truncation=True, max_length=8)
    tokenizer.save_pretrained(folder)
    if file == "tokenizer.json":
        tiny.edit_json(folder / "tokenizer_config.json", truncation_side=None)
    model, classify = tiny.build_model("bert", "single_label"), opened(folder)
    texts = [
        *TEXTS,
        "It was far. " * 1666 + "A good end",
    ]  # read in two parts, the last a short one
    assert abs(their_logits(model, folder) - wanted).max() > 0.05
    assert_same(our_logits(classify, texts), their_logits(model, folder, texts))
    pairs = ["Yes.", LONG, TEXTS[1]]
    assert_same(our_logits(classify, TEXTS, pairs), their_logits(model, folder, TEXTS, pairs))
    assert classify.info["format_version"] == 3

    text = "It was far. " * 4000 + "the end"
    start, end = opened(folder, task="embedding").tokens(text).offsets[-2]
    assert (end, text[start:end] in "end") == (len(text), True)
    save_checkpoint(load_checkpoint(str(folder)), folder / "again")
    assert opened(folder / "again").tokenizer.truncates_left


def test_a_tagger_reads_all_of_a_text_whichever_side_is_cut(tiny_checkpoint, tmp_path):
    folder = shutil.copytree(tiny_checkpoint("bert", "tagging"), tmp_path / "copy")
    before = opened(folder)(LONG)
    tiny.edit_json(folder / "tokenizer_config.json", truncation_side="left")
    assert (opened(folder)(LONG), opened(folder).info["format_version"]) == (before, 1)


@pytest.mark.parametrize("wrap", ["compiled", "encoder compiled", "parallel"])
def test_wrappers_in_tensor_names_are_passed_over(folder, wanted, wrap):
    model = tiny.build_model("bert", "single_label")
    if wrap == "encoder compiled":
        model.bert = torch.compile(model.bert, backend="eager")
    else:
        model = torch.compile(model, backend="eager")
    state = (torch.nn.DataParallel(model) if wrap == "parallel" else model).state_dict()
    assert any("_orig_mod." in name for name in state)
    save_file(state, folder / "model.safetensors")
    assert_same(our_logits(opened(folder)), wanted)


def test_a_subclass_converts_once_its_task_is_named(folder, wanted):
    class WeightedLoss(transformers.BertForSequenceClassification):
        pass

    WeightedLoss.from_pretrained(folder).save_pretrained(folder)
    assert 'task="classification"' in refusal(folder)
    assert_same(our_logits(opened(folder, task="classification")), wanted)
    assert "'WeightedLoss' was read as" in notes(folder, task="classification")


@pytest.mark.parametrize("stale", [["no", "yes"], list("abcde"), ["LABEL_0", "LABEL_1"]])
def test_labels_left_from_an_earlier_head(folder, wanted, stale):
    tiny.edit_json(folder / "config.json", id2label=dict(enumerate(stale)))
    if stale[0] == "LABEL_0":
        assert opened(folder).labels == ("LABEL_0", "LABEL_1", "LABEL_2")
    else:
        assert f"names {len(stale)} labels, and its head has 3 outputs" in refusal(folder)
    classify = opened(folder, labels=list("xyz"))
    assert classify.labels == tuple("xyz")
    assert_same(our_logits(classify), wanted)
    assert "its head has 3 outputs" in refusal(folder, labels=stale)


def test_problem_says_that_labels_are_independent(folder, wanted, tmp_path, command):
    output = tmp_path / "m.ebert"
    flags = "--problem", "multi_label", "--precision", "fp32"
    assert command("convert", folder, "-o", output, *flags)[0] == 0
    found = edgebert.load(output).batch(TEXTS, windows=False)
    assert_same([list(one.scores.values()) for one in found], 1 / (1 + np.exp(-wanted)))
    assert opened(output, problem="single_label").info["problem"] == "single_label"


def test_one_output_as_a_probability(tiny_checkpoint, tmp_path):
    folder = shutil.copytree(tiny_checkpoint("bert", "regression"), tmp_path / "copy")
    assert 'problem="multi_label"' in notes(folder)
    assert notes(folder, problem="regression") == notes(folder, task="reranking") == ""
    edgebert.convert(folder, tmp_path / "m.ebert", problem="multi_label", precision="fp32")
    wanted = transformers.pipeline("text-classification", str(folder), device="cpu")(TEXTS[:2])
    found = edgebert.load(tmp_path / "m.ebert").batch(TEXTS[:2], windows=False)
    assert_same([one.score for one in found], [one["score"] for one in wanted])
    assert "multi_label gives" in refusal(folder, problem="single_label")


def test_flags_that_do_not_apply_are_refused(tiny_checkpoint, tiny_file, tmp_path):
    for head in ("tagging", "bare"):
        assert "text classifiers" in refusal(tiny_checkpoint("bert", head), problem="regression")
    assert "applies to embedders" in refusal(tiny_checkpoint(), dimensions=8)
    assert "not to a model file" in refusal(tiny_file(), tokenizer=str(tiny_checkpoint()))
    for options in ({"problem": "many"}, {"dimensions": 0}, {"base": 3}, {"tokenizer": ""}):
        with pytest.raises(edgebert.InputError):
            edgebert.convert(tiny_checkpoint(), tmp_path / "m.ebert", **options)
