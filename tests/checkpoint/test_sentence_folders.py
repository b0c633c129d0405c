"""Folders that sentence-transformers saved give what it gives, or are refused by name."""

import json
import shutil

import numpy as np
import peft
import pytest
import torch
from saved_folders import (
    LONG,
    TEXTS,
    assert_same,
    notes,
    opened,
    our_logits,
    refusal,
    save,
    sentence_model,
)
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, Router, Transformer

import edgebert
import tiny

ENCODER_SETTINGS, MODEL_SETTINGS = "sentence_bert_config.json", "config_sentence_transformers.json"


@pytest.fixture(scope="module")
def plain(tiny_checkpoint, tmp_path_factory):
    model = sentence_model(tiny_checkpoint(), normalize=True)
    return save(model, tmp_path_factory.mktemp("sentences") / "plain")


@pytest.fixture
def folder(plain, tmp_path):
    return shutil.copytree(plain, tmp_path / "copy")


def theirs(folder, **options):
    return SentenceTransformer(str(folder), device="cpu", **options)


def test_a_plain_one_needs_no_note_and_no_new_format(folder):
    embed = opened(folder)
    assert_same(embed.batch(TEXTS, windows=False), theirs(folder).encode(TEXTS))
    assert (notes(folder), embed.info["format_version"] < 3) == ("", True)


def test_queries_and_documents_have_their_own_lengths(tiny_checkpoint, tmp_path):
    model = sentence_model(tiny_checkpoint(), True, query_length=6, document_length=20)
    model.prompts = {"query": "a: ", "document": ""}
    embed = opened(save(model, tmp_path / "m"))
    assert_same(embed.batch(TEXTS, windows=False), model.encode(TEXTS))
    assert_same(embed.encode_query(TEXTS), model.encode_query(TEXTS))
    assert_same(embed.encode_document(TEXTS), model.encode_document(TEXTS))
    found = {
        match.index: match.score
        for match in edgebert.Corpus(embed, TEXTS, windows=False).search(LONG)
    }
    wanted = model.encode_document(TEXTS) @ model.encode_query(LONG)
    assert_same([found[at] for at in range(3)], wanted)
    assert embed.info["format_version"] == 3


def test_a_document_length_above_the_limit_asks_which_is_meant(folder):
    tiny.edit_json(folder / ENCODER_SETTINGS, max_seq_length=16, document_length=30)
    assert "max_length=30" in refusal(folder)
    wanted = theirs(folder).encode_document(TEXTS)
    assert_same(opened(folder, max_length=30).encode_document(TEXTS), wanted)
    assert opened(folder, max_length=16).max_length == 16


@pytest.mark.parametrize(
    "settings",
    [
        {"processing_kwargs": {"text": {"max_length": 12}}, "query_length": 6},
        {"processing_kwargs": {"text": {"max_length": 12}, "common": {"max_length": 9}}},
        {"processing_kwargs": {"text": {"padding": "max_length"}, "image": {"size": 3}}},
        {"tokenizer_args": {"model_max_length": 10}, "max_seq_length": 20},
        {"unpad_inputs": False},
    ],
)
def test_the_tokenizers_arguments_are_honoured(folder, settings):
    tiny.edit_json(folder / ENCODER_SETTINGS, **settings)
    assert_same(opened(folder).encode_query(TEXTS), theirs(folder).encode_query(TEXTS))
    assert notes(folder) == ""


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"processing_kwargs": {"text": {"add_special_tokens": False}}}, "add_special_tokens"),
        ({"processing_kwargs": {"common": {"truncation": "only_first"}}}, "only_first"),
        ({"query_expansion": {"strategy": "fixed", "length": 8}}, "query_expansion"),
        *(
            (
                {
                    "modality_config": {"text": {"method": "forward", "method_output_name": name}},
                    "module_output_name": "token_embeddings",
                },
                "modality_config",
            )
            for name in ("pooler_output", ["hidden_states", 1])
        ),
    ],
)
def test_another_way_to_call_the_encoder_is_refused(tiny_checkpoint, tmp_path, settings, named):
    save(sentence_model(tiny_checkpoint(), **settings), tmp_path)
    assert named in refusal(tmp_path)
    assert notes(tmp_path, task="embedding", with_pooler=True) == ""  # training has no use for it


def test_unknown_settings_and_weight_files_are_named_and_still_convert(folder):
    files = (ENCODER_SETTINGS, MODEL_SETTINGS, "1_Pooling/config.json", "2_Normalize/config.json")
    for at, file in enumerate(files):
        tiny.edit_json(folder / file, **{f"novel{at}": 1})
    call = {"method": "forward", "method_output_name": "last_hidden_state", "novel4": 1}
    tiny.edit_json(folder / ENCODER_SETTINGS, modality_config={"text": call})
    known = ("training_args.bin", "pytorch_model.bin", "onnx/model.bin", "checkpoint-5/model.bin")
    for file in ("colbert_linear.pt", "lora/adapter_model.safetensors", *known):
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_text("")
    told = notes(folder)
    assert [f"novel{at}" in told for at in range(5)] == [True] * 5
    assert "['colbert_linear.pt', 'lora/adapter_model.safetensors']." in told


def test_the_old_layout_keeps_the_encoder_in_a_folder(folder):
    modules, inner = json.loads((folder / "modules.json").read_text()), folder / "0_Transformer"
    tiny.edit_json(folder / ENCODER_SETTINGS, max_seq_length=10, do_lower_case=True)
    inner.mkdir()
    for file in list(folder.glob("*.*")):
        if file.name not in ("modules.json", MODEL_SETTINGS):
            file.rename(inner / file.name.replace("sentence_bert", "sentence_distilbert"))
    modules[0]["path"] = inner.name
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "config.json").write_text('{"__version__": "0.3.9"}')
    assert_same(opened(folder).batch(TEXTS, windows=False), theirs(folder).encode(TEXTS))
    assert notes(folder) == ""
    assert "holds the encoder alone" in notes(inner)


def test_truncate_dim_shortens_vectors(plain, tmp_path):
    model = theirs(plain, truncate_dim=8)
    embed = opened(save(model, tmp_path / "m"))
    assert_same(embed.batch(TEXTS, windows=False), model.encode(TEXTS))
    assert (embed.info["dimensions"], embed.info["format_version"]) == (8, 3)
    assert opened(tmp_path / "m", dimensions=32).info["format_version"] < 3
    assert "only 32" in refusal(plain, dimensions=33)


def test_dimensions_shortens_them_for_search_and_fitting_too(plain, tmp_path, command):
    output, model = tmp_path / "m.ebert", theirs(plain, truncate_dim=12)
    assert (
        command("convert", plain, "-o", output, "--dimensions", 12, "--precision", "fp32")[0] == 0
    )
    embed, vectors = edgebert.Embedder(output), model.encode(TEXTS)
    assert_same(embed.batch(TEXTS, windows=False), vectors)
    found = sorted(
        match.score for match in edgebert.Corpus(embed, TEXTS, windows=False).search(TEXTS[0])
    )
    assert_same(found, np.sort(model.similarity(vectors[0], vectors)[0].numpy()))

    rows = [(text, label) for text, label in zip(TEXTS, "abc", strict=True)]
    edgebert.fit(output, tmp_path / "fitted.ebert", data=[*rows, *((f"{t}!", x) for t, x in rows)])
    assert edgebert.Classifier(tmp_path / "fitted.ebert")(TEXTS[1]).label == "b"
    assert_same(opened(output, dimensions=4).batch(TEXTS, windows=False), vectors[:, :4])


def test_a_router_is_refused_by_name(tiny_checkpoint, tmp_path):
    query, document = ([Transformer(str(tiny_checkpoint())), Pooling(32)] for _ in range(2))
    router = Router.for_query_document(query, document)
    save(SentenceTransformer(modules=[router], device="cpu"), tmp_path)
    assert "Router" in refusal(tmp_path)


def test_a_cross_encoders_prompt_stands_before_the_query(tiny_checkpoint, tmp_path):
    source, same = str(tiny_checkpoint("bert", "regression")), torch.nn.Identity()
    model = CrossEncoder(source, activation_fn=same, device="cpu")
    folder = save(model, tmp_path / "m")
    assert opened(folder).info["format_version"] == 1
    assert notes(folder, task="reranking") == ""

    model.prompts, model.default_prompt_name = {"ask": "the question is "}, "ask"
    save(model, folder)
    pairs = [(first, second) for first in TEXTS for second in TEXTS]
    rerank, wanted = opened(folder, task="reranking"), model.predict(pairs)
    assert_same(rerank.predict(pairs, windows=False), wanted)
    assert_same(our_logits(opened(folder), *zip(*pairs, strict=True))[:, 0], wanted)
    assert rerank.info["format_version"] == 3

    # An adapter that peft alone saved keeps its base's prompt.
    config = peft.LoraConfig(target_modules=["query"], init_lora_weights=False)
    peft.get_peft_model(model[0].model, config).save_pretrained(tmp_path / "adapter")
    rerank = opened(tmp_path / "adapter", task="reranking", base=str(folder))
    assert_same(rerank.predict(pairs, windows=False), model.predict(pairs))
