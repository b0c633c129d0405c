"""Trimming a vocabulary and giving it capitals, for each kind of tokenizer."""

import json
from dataclasses import replace

import numpy as np
import pytest
import tokenizers
from tokenizer_samples import (
    ALBERT,
    CASED,
    MPNET,
    MULTILINGUAL,
    ROBERTA,
    UNCASED,
    byte_level_document,
    ours,
)

from edgebert_converters.built_in import sample_texts
from edgebert_converters.passes.casing import (
    CAPITALISED,
    LOWER,
    UPPER,
    restore_case,
    token_shapes,
)
from edgebert_converters.passes.vocabulary import trim_vocabulary
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Head, Network, Spec
from edgebert_runtime.tokenizer import Tokenizer

WORDS = "embeddings.words.weight"
SPEC = Spec("bert", (), "gelu", 1e-12, 8, Head("embedding"))
AWKWARD = ["McDonald's ÉCOLE in São Paulo [MASK] iPhone", "ΟΔΟΣ Москва 東京 naïve Straße"]


def numbered(tokenizer):
    """The tokenizer, and a network whose rows hold their own ids."""
    return Network(SPEC, {WORDS: np.arange(tokenizer.vocab_size)[:, None]}), tokenizer


def old_ids(network, tokenizer, text):
    return network.weights[WORDS][tokenizer.encode(text, text).ids, 0].tolist()


def assert_standard(tokenizer, texts):
    reference = tokenizers.Tokenizer.from_str(tokenizer.to_json())
    stored = Tokenizer.from_bytes(tokenizer.to_bytes())
    for text in texts:
        assert stored.encode(text, text).ids == reference.encode(text, text).ids


@pytest.mark.parametrize("model", [UNCASED, ALBERT, ROBERTA, MPNET])
def test_the_data_keeps_its_pieces_and_other_text_is_spelled_out(model):
    whole = ours(model)
    data = [f"the Leicestershire wicket {whole.mask_token}", *sample_texts()[:10]]
    network, trimmed = trim_vocabulary(*numbered(whole), 2600, data)
    assert trimmed.vocab_size == len(network.weights[WORDS]) == 2600
    for text in data:
        assert old_ids(network, trimmed, text) == whole.encode(text, text).ids
    moved = network.weights[WORDS][[trimmed.mask_id, trimmed.pad_id, trimmed.unk_id], 0]
    assert moved.tolist() == [whole.mask_id, whole.pad_id, whole.unk_id]

    texts = [*sample_texts(), *AWKWARD]
    spelled = [text for text in texts if whole.unk_id not in whole.ids(text)]
    assert len(spelled) > 300
    assert not any(trimmed.unk_id in trimmed.ids(text) for text in spelled)
    assert_standard(trimmed, texts[-20:])


def test_spare_room_goes_to_the_script_of_the_data():
    russian = "съешь же ещё этих мягких французских булок, да выпей чаю"
    _, trimmed = trim_vocabulary(*numbered(ours(MULTILINGUAL)), 22_000, [russian])
    assert len(trimmed.ids("года")) == 1 < len(trimmed.ids("the"))


def test_a_piece_used_once_can_be_made_to_earn_no_place():
    data = ["wicket leicestershire wicket"]
    _, trimmed = trim_vocabulary(*numbered(ours(UNCASED)), 2100, data, least_uses=2)
    assert len(trimmed.ids("wicket")) == 1 < len(trimmed.ids("leicestershire"))


def test_all_that_is_numbered_by_token_follows():
    network, whole = numbered(ours(UNCASED))
    rows = network.weights[WORDS]
    others = {"head.decoder.weight": rows, "head.decoder.scale": rows}
    others |= {"head.decoder.bias": rows[:, 0], "embeddings.words.scale": rows}
    network = Network(replace(SPEC, unplaced_token=29_000), network.weights | others)
    network, _ = trim_vocabulary(network, whole, 2100, [])
    assert network.weights[WORDS][network.spec.unplaced_token] == 29_000
    for name in others:
        assert network.weights[name].ravel().tolist() == network.weights[WORDS].ravel().tolist()


def test_a_size_below_the_alphabet_is_refused():
    with pytest.raises(InputError, match="at least 261"):
        trim_vocabulary(*numbered(ours(ROBERTA)), 260, [])


@pytest.mark.parametrize(("model", "teacher"), [(UNCASED, ROBERTA), (ALBERT, CASED)])
def test_restored_case_splits_words_as_before(model, teacher):
    network, cased = restore_case(*numbered(ours(model)), ours(teacher))
    text = "Wojciechowski flew to OUAGADOUGOU with José [SEP]"
    assert old_ids(network, cased, text) == ours(model).encode(text, text).ids

    network, cased = trim_vocabulary(network, cased, 20_000, [])
    assert len({tuple(cased.ids(word)) for word in ("bill", "Bill", "BILL")}) == 3
    assert len(cased.ids("Germany")) == 1
    assert cased.unk_id not in cased.ids(AWKWARD[0])
    assert_standard(cased, AWKWARD)


def test_restored_case_merges_bytes_as_before():
    document = byte_level_document(normalizer={"type": "Lowercase"})
    uncased = Tokenizer.from_json(json.dumps(document))
    network, cased = restore_case(*numbered(uncased), ours(CASED))
    text = "The Government flew to OUAGADOUGOU with José 東"
    assert old_ids(network, cased, text) == uncased.encode(text, text).ids
    assert len({tuple(cased.ids(word)) for word in (" there", " There", " THERE")}) == 3
    assert_standard(cased, AWKWARD)


def test_shapes_come_from_the_text_that_bytes_spell():
    tokenizer = ours(ROBERTA)
    shapes = token_shapes(tokenizer, tokenizer.vocab_size)
    assert shapes[tokenizer.ids(" the The THE é")].tolist() == [LOWER, CAPITALISED, UPPER, LOWER]
