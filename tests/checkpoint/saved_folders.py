"""What the tests of other libraries' folders share."""

import numpy as np
import pytest
import torch
import transformers

import edgebert
import tiny
from edgebert import CheckpointError
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.packaging import package

LONG = "The first words are few. " + "Then it was a day in the city, and a good one. " * 8 + "End"
TEXTS = ["Is it far?", "The shop was closed, so we went home.", LONG]


def opened(folder, kind=edgebert.load, **options):
    """The float model of a folder, without the seconds that verifying it takes."""
    checkpoint = load_checkpoint(str(folder), **options)
    file = package(checkpoint.network, checkpoint.tokenizer, checkpoint.origin)
    path = folder.with_name(f"{folder.name}.ebert")
    file.write(path)
    return kind(path, engine="numpy")


def refusal(folder, **options):
    with pytest.raises(CheckpointError) as caught:
        load_checkpoint(str(folder), **options)
    return str(caught.value)


def notes(folder, **options):
    return "\n".join(load_checkpoint(str(folder), **options).notes)


def their_logits(model, tokenizer_folder, texts=TEXTS, pairs=None):
    tokenizer = transformers.BertTokenizer.from_pretrained(tokenizer_folder)
    limit = {"truncation": True, "max_length": tiny.MAX_LENGTH, "padding": True}
    inputs = tokenizer(texts, pairs, return_tensors="pt", **limit)
    if getattr(model.config, "type_vocab_size", 0) < 2:
        inputs.pop("token_type_ids", None)
    with torch.no_grad():
        return model.eval()(**inputs).logits.numpy()


def our_logits(classify, texts=TEXTS, pairs=None):
    """Of texts that are cut as the other libraries cut them."""
    return np.array([found.logits for found in classify.batch(texts, pairs=pairs, windows=False)])


def assert_same(ours, theirs):
    np.testing.assert_allclose(np.array(ours), theirs, atol=2e-4)


def sentence_model(encoder, normalize=False, **settings):
    """`settings` are those of the Transformer module."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Normalize, Pooling, Transformer

    modules = [Transformer(str(encoder), **settings), Pooling(32), *[Normalize()] * normalize]
    return SentenceTransformer(modules=modules, device="cpu")


def save(model, folder):
    model.save(str(folder), create_model_card=False)
    return folder
