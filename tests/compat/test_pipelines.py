"""`edgebert.pipeline`, against transformers' own."""

import functools
import logging
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from stand_ins import assert_same, float_file

import edgebert
import tiny
from edgebert import InputError, ModelFileError
from edgebert.compat.pipelines.pieces import continues_word, decoded, piece_of
from edgebert_converters.checkpoint.source import Source
from resources import hub_folder

TEXT, OTHER = "Ada loves the old city, 🙂 truly.", "It was not good"
PAIR = {"text": TEXT, "text_pair": OTHER}
LONG = "the old city was not good to Ada. " * 12
HEADS = {
    "text-classification": "single_label",
    "ner": "tagging",
    "fill-mask": "fill-mask",
    "feature-extraction": "bare",
    "question-answering": "answering",
}


@pytest.fixture(scope="module")
def ours(exact_file):
    return functools.cache(lambda task: edgebert.pipeline(task, model=exact_file(HEADS[task])))


@pytest.fixture(scope="module")
def theirs(tiny_checkpoint):
    return functools.cache(lambda task: original(task, tiny_checkpoint("bert", HEADS[task])))


def original(task, folder, **arguments):
    pipe = transformers.pipeline(task, model=str(folder), **arguments)
    pipe.tokenizer.model_max_length = tiny.MAX_LENGTH
    return pipe


def test_classifying_nests_its_results_as_transformers_does(exact_file, tiny_checkpoint):
    top_ks = [{}, {"top_k": None}, {"top_k": 1}, {"top_k": 2}]
    for first in top_ks:
        ours = edgebert.pipeline("sentiment-analysis", exact_file("single_label"), **first)
        theirs = original("sentiment-analysis", tiny_checkpoint(), **first)
        for inputs in (TEXT, [TEXT], [TEXT, OTHER], PAIR, [PAIR, OTHER], {"text": TEXT}, ""):
            for second in top_ks:
                assert_same(ours(inputs, **second), theirs(inputs, **second))


@pytest.mark.parametrize(
    ("task", "inputs", "arguments"),
    [
        *(
            ("text-classification", TEXT, {"function_to_apply": name, "top_k": 9})
            for name in ("sigmoid", "SOFTMAX", "none")
        ),
        ("text-classification", [LONG, TEXT], {"truncation": True, "batch_size": 2}),
        ("text-classification", [LONG, PAIR], {"truncation": True, "max_length": 12}),
        ("text-classification", TEXT, {"padding": "max_length", "max_length": 40}),
        ("text-classification", TEXT, {"truncation": False, "max_length": 8}),
        ("ner", TEXT, {}),
        ("ner", [TEXT], {"ignore_labels": []}),
        ("ner", [TEXT, "", OTHER], {"aggregation_strategy": "none", "ignore_labels": ["B-LOC"]}),
        ("fill-mask", "the [MASK] city", {"top_k": 30}),
        ("fill-mask", ["the [MASK] city"], {}),
        (
            "fill-mask",
            ["[MASK] was", "to the [MASK]"],
            {"targets": ["old", "the", "a"], "top_k": 2},
        ),
        ("fill-mask", "the [MASK]", {"targets": "city", "tokenizer_kwargs": {"truncation": True}}),
        ("feature-extraction", TEXT, {}),
        ("feature-extraction", [TEXT, LONG], {"truncation": True}),
        ("feature-extraction", LONG, {"tokenize_kwargs": {"truncation": True, "max_length": 9}}),
    ],
)
def test_the_same_results(ours, theirs, task, inputs, arguments):
    but = ["sequence"] if arguments.get("top_k") == 30 else []  # theirs is spaced anew
    assert_same(ours(task)(inputs, **arguments), theirs(task)(inputs, **arguments), but)


@pytest.mark.parametrize(
    ("head", "problem"),
    [
        ("multi_label", "multi_label_classification"),
        ("regression", None),
        ("regression", "regression"),
    ],
)
def test_the_checkpoint_decides_on_a_sigmoid(tmp_path, head, problem):
    tiny.save_checkpoint(tmp_path, "bert", head, problem_type=problem)
    ours = edgebert.pipeline(model=float_file(tmp_path, tmp_path / "model.ebert"))
    assert_same(ours(TEXT, top_k=None), original(ours.task, tmp_path)(TEXT, top_k=None))


@pytest.mark.parametrize("strategy", ["simple", "first", "average", "max"])
@pytest.mark.parametrize("ignored", [None, []])
def test_entities_are_grouped_alike_and_quote_the_text(ours, theirs, strategy, ignored):
    texts = [TEXT, "Wojciech O'Brien-Lee flew to Zürich"]
    arguments = {"aggregation_strategy": strategy, "ignore_labels": ignored}
    found = ours("ner")(texts, **arguments)
    assert_same(found, theirs("ner")(texts, **arguments), but=["word"])
    assert len(found[1]) > 1
    assert all(one["word"] == texts[1][one["start"] : one["end"]] for one in found[1])


@pytest.mark.parametrize("stride", [None, 0, 21, 45])
def test_a_long_text_is_tagged_to_its_end(ours, theirs, stride):
    found = ours("ner")(LONG, ignore_labels=[], stride=stride)
    assert [(one["start"], one["end"]) for one in found] == ours("ner").tokenizer.pieces(LONG)[1]
    assert_same(found[:20], theirs("ner")(LONG, ignore_labels=[])[:20])


def test_several_masks_are_filled_each_in_the_text_as_typed(ours, theirs):
    text = "It  was [MASK], the [MASK] city"
    found = ours("fill-mask")(text, targets=["old"])
    assert_same(found, theirs("fill-mask")(text, targets=["old"]), but=["sequence"])
    assert found[1][0]["sequence"] == "It  was [MASK], the old city"
    pieces = [one for one in ours("fill-mask")(text, top_k=99)[0] if "##" in one["token_str"]]
    assert pieces[0]["sequence"] == f"It  was{pieces[0]['token_str'][2:]}, the [MASK] city"


@pytest.mark.parametrize("name", ["FacebookAI/roberta-base", "albert/albert-base-v2"])
def test_tokens_of_other_vocabularies_are_spelt_alike(name):
    folder = hub_folder(name)
    theirs = transformers.AutoTokenizer.from_pretrained(folder)
    ours = edgebert.Tokenizer.from_pretrained(folder)
    for token in [*range(5, 30_000, 97), ours.mask_id]:
        assert piece_of(ours, token) == theirs.convert_ids_to_tokens(token)
        assert decoded(ours, token) == theirs.decode([token])
    assert [continues_word(ours, token) for token in ours.ids(" in Paris.")] == [0, 0, 1]


def test_zero_shot_labels(tmp_path):
    names = dict(enumerate(["contradiction", "neutral", "entailment"]))
    tiny.save_checkpoint(tmp_path, id2label=names, label2id={v: k for k, v in names.items()})
    ours = edgebert.pipeline("zero-shot-classification", float_file(tmp_path, tmp_path / "m.ebert"))
    theirs = original(ours.task, tmp_path)
    for inputs, labels, arguments in [
        (TEXT, ["old", "not_good", "city", "old"], {}),
        ([TEXT, LONG], "old, city ,", {"multi_label": True}),
        ([TEXT], ["old"], {"hypothesis_template": "It was {0}!"}),
    ]:
        found = ours(inputs, labels, truncation=True, **arguments)  # as theirs always does
        assert_same(found, theirs(inputs, labels, **arguments))
    fixed = edgebert.pipeline(ours.task, ours.model, candidate_labels=["a", "b"])
    assert fixed(TEXT) == ours(sequences=TEXT, candidate_labels="a,b")
    with pytest.raises(InputError, match="Give candidate_labels"):
        ours(TEXT)
    for template in ("It was.", "{name}", "{} and {}"):
        with pytest.raises(InputError, match=r"\{\} for the label"):
            ours(TEXT, ["a"], hypothesis_template=template)


def test_questions_take_each_form_of_version_4(ours):
    ask = ours("question-answering")
    best = ask.model("Who?", TEXT, max_words=15)
    expected = {"score": best.score, "start": best.start, "end": best.end, "answer": best.text}
    row = {"question": "Who?", "context": TEXT}
    assert ask(**row) == ask("Who?", TEXT) == ask(row) == ask([{**row, "id": 1}]) == expected
    assert ask([row, row]) == ask(question=["Who?"] * 2, context=TEXT) == [expected] * 2
    assert ask(question=["Who?"] * 2, context=[OTHER, TEXT])[1] == expected
    assert ask(row, top_k=3)[0] == expected
    assert all(" " not in one["answer"] for one in ask(row, top_k=9, max_answer_len=1))
    assert ask("Who?", LONG, max_seq_len=16) != ask("Who?", LONG)
    assert ask("Who?", "")["answer"] == ""


def test_no_answer_scores_as_the_first_token_does(ours):
    ask = ours("question-answering")
    row = ask.tokenizer.encode("Who?", OTHER)
    logits = tiny.torch_output(tiny.build_model("bert", "answering"), row.ids, row.type_ids)
    allowed = torch.tensor(logits[[0, *np.flatnonzero(row.type_ids)[:-1]]])
    found = ask("Who?", OTHER, top_k=99, handle_impossible_answer=True)
    (empty,) = (one for one in found if not one["answer"])
    assert_same(empty["score"], allowed.softmax(0)[0].prod().item(), tolerance=1e-5)
    assert found == sorted(found, key=lambda one: -one["score"])


def test_any_collection_of_texts_serves_and_a_generator_is_read_lazily(ours):
    classify, texts = ours("text-classification"), [TEXT, OTHER, TEXT]
    expected = classify(texts)
    rows = transformers.pipelines.pt_utils.KeyDataset([{"text": text} for text in texts], "text")
    for inputs in (tuple(texts), np.array(texts), rows):
        assert classify(inputs) == expected
    assert classify([]) == []
    source = (text for text in texts)
    assert next(classify(source, batch_size=2)) == expected[0]
    assert list(source) == [TEXT]
    assert pickle.loads(pickle.dumps(classify))(texts) == expected


@pytest.mark.parametrize("task", ["text-classification", "feature-extraction"])
def test_a_text_is_cut_only_when_that_is_asked(ours, task):
    other_end = f"{LONG} again"
    assert ours(task)(LONG, truncation=True) == ours(task)(other_end, truncation=True)
    assert ours(task)(LONG) == ours(task)(LONG, truncation=False) != ours(task)(other_end)
    beyond = {"truncation": True, "max_length": 512}
    assert ours(task)(TEXT, **beyond) == ours(task)(TEXT)
    with pytest.raises(InputError, match="longer than the 48 tokens"):
        ours(task)(LONG, **beyond)


@pytest.mark.parametrize("task", ["text-classification", "feature-extraction"])
def test_a_length_that_only_sentence_transformers_reads_cuts_no_text(task, tmp_path):
    tiny.save_checkpoint(tmp_path, "bert", HEADS[task])
    (tmp_path / "sentence_bert_config.json").write_text('{"max_seq_length": 16}')
    ours = edgebert.pipeline(task, float_file(tmp_path, tmp_path / "m.ebert"))
    theirs = original(task, tmp_path)
    cut = {"truncation": True, "max_length": 16}
    cut = {"tokenize_kwargs": cut} if task == "feature-extraction" else cut
    for text, arguments in ((OTHER, {}), (LONG, cut)):
        assert_same(ours(text, **arguments), theirs(text, **arguments))
    with pytest.raises(InputError, match="max_length=16"):
        ours(LONG, truncation=True)
    if task == "feature-extraction":  # zero-shot labels from an embedder are our own
        assert edgebert.pipeline("zero-shot-classification", ours.model)(LONG, ["a", "b"])["labels"]


def test_a_prompt_that_only_sentence_transformers_reads_changes_no_result(tmp_path):
    settings = '{"prompts": {"usual": "in the "}, "default_prompt_name": "usual"}'
    for task in ("text-classification", "feature-extraction"):
        tiny.save_checkpoint(tmp_path / task, "bert", HEADS[task])
        (tmp_path / task / "config_sentence_transformers.json").write_text(settings)
        float_file(tmp_path / task, tmp_path / f"{task}.ebert")
    with pytest.raises(InputError, match="transformers would not"):
        edgebert.pipeline(model=tmp_path / "text-classification.ebert")
    ours = edgebert.pipeline(model=tmp_path / "feature-extraction.ebert")
    assert_same(ours(TEXT), original(ours.task, tmp_path / ours.task)(TEXT))


@pytest.mark.parametrize(
    ("task", "arguments", "message"),
    [
        ("text-classification", {"return_all_scores": True}, "top_k=None"),
        ("text-classification", {"topk": 2}, "cannot honour this topk="),
        ("text-classification", {"top_k": 0}, "top_k must be"),
        ("text-classification", {"function_to_apply": "tanh"}, "function_to_apply must be"),
        ("text-classification", {"truncation": "only_second"}, "truncation must be"),
        ("text-classification", {"add_special_tokens": False}, "add_special_tokens="),
        ("text-classification", {"max_length": 3}, "max_length must be"),
        ("ner", {"aggregation_strategy": "best"}, "aggregation_strategy must be"),
        ("ner", {"is_split_into_words": True}, "tag_words"),
        ("ner", {"stride": 46}, "stride must be less"),
        ("fill-mask", {"tokenizer_kwargs": {"max_length": 9}}, "max_length="),
        ("feature-extraction", {"return_tensors": True}, "torch.tensor"),
        ("feature-extraction", {"tokenize_kwargs": {"padding": "max_length"}}, "padding="),
        ("question-answering", {"max_seq_len": 512}, "Leave max_seq_len out"),
    ],
)
def test_what_cannot_be_honoured_is_refused_when_made_or_called(ours, task, arguments, message):
    with pytest.raises(InputError, match=message):
        edgebert.pipeline(task, ours(task).model, **arguments)
    with pytest.raises(InputError, match=message):
        ours(task)("the [MASK]", **arguments)


@pytest.mark.parametrize("task", HEADS)
@pytest.mark.parametrize("inputs", [None, b"the", [[TEXT, OTHER]], {"sentence": TEXT}, [1.5]])
def test_what_is_no_input_is_refused(ours, task, inputs):
    with pytest.raises(InputError):
        ours(task)(inputs)


def test_how_a_model_is_loaded(exact_file, ours):
    path = exact_file("single_label")
    make = functools.partial(edgebert.pipeline, "text-classification", model=path)
    for arguments in (
        {"device": -1, "tokenizer": path, "dtype": "auto", "use_fast": True, "batch_size": 8},
        {"device": torch.device("cpu"), "model": path.read_bytes()},
    ):
        assert make(engine="numpy", **arguments).model.engine == "numpy"
    for arguments, message in [
        ({"device": 0}, "torch's device 0"),
        ({"device": "cuda"}, "torch's device 'cuda'"),
        ({"device_map": {"": 0}}, "torch's device"),
        ({"dtype": torch.float16}, "--precision"),
        ({"tokenizer": "other"}, "holds its own"),
        ({"revision": "main"}, "applies to a Hub name"),
        ({"model": None}, "no default model"),
        ({"model": tiny.build_model("bert", "single_label")}, "not the torch model"),
        ({"model": ours("ner").model}, "runs edgebert.Classifier"),
        ({"model": ours("text-classification").model, "threads": 1}, "keeps its device"),
    ]:
        with pytest.raises(InputError, match=message):
            make(**arguments)
    with pytest.raises(InputError, match="no pipeline for 'summarization'"):
        edgebert.pipeline("summarization", path)
    with pytest.raises(ModelFileError, match="holds a tagger"):
        make(model=exact_file("tagging"))


def test_a_hub_name_is_converted_once_for_each_revision(
    tiny_checkpoint, monkeypatch, caplog, capfd
):
    folder, asked = tiny_checkpoint("bert", "fill-mask"), []

    def find(name, revision):
        asked.append((name, revision))
        if revision:
            raise edgebert.CheckpointError("no such revision")
        return Source(name, folder)

    monkeypatch.setattr(Source, "find", find)
    with pytest.raises(InputError, match="HF_TOKEN") as refusal:
        edgebert.pipeline("fill-mask", "some/bert", token="secret")
    assert "secret" not in str(refusal.value)
    capfd.readouterr()
    with caplog.at_level(logging.INFO, "edgebert"):
        first, second = (edgebert.pipeline("fill-mask", "some/bert")("a [MASK]") for _ in "12")
    assert first == second
    assert caplog.text.count("Converting some/bert once") == 1
    assert capfd.readouterr().out == ""
    with pytest.raises(edgebert.CheckpointError):
        edgebert.pipeline("fill-mask", "some/bert", revision="v2")
    assert set(asked) == {("some/bert", None), ("some/bert", "v2")}


def test_a_pipeline_imports_neither_the_converters_nor_the_commands(exact_file):
    code = (
        "import sys, edgebert; assert 'edgebert.compat' not in sys.modules;"
        "edgebert.pipeline(model=sys.argv[1])('a');"
        "assert not {'edgebert_converters', 'edgebert.cli', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, exact_file("single_label")], check=True)
