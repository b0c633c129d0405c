"""`convert --vocab-size`."""

import random

import numpy as np
import pytest

import edgebert
import tiny
from edgebert import CheckpointError, InputError, VerificationError

WORDS = tiny.vocabulary()[-400:]
SIZE = len(tiny.vocabulary()) - 300


def sentences(words, count=200):
    chooser = random.Random(0)
    return [" ".join(chooser.choices(words, k=5)) for _ in range(count)]


NARROW = sentences(WORDS[-40:])


@pytest.mark.parametrize("head", ["single_label", "regression", "tagging", "bare", "fill-mask"])
def test_the_datas_texts_keep_their_answers(tiny_checkpoint, tmp_path, head):
    paths, task = (tmp_path / "whole.ebert", tmp_path / "small.ebert"), tiny.task_of(head)
    for path, size in zip(paths, (None, SIZE), strict=True):
        options = {"vocab_size": size, "precision": "fp32", "min_agreement": 0, "task": task}
        report = edgebert.convert(tiny_checkpoint("bert", head), path, data=NARROW, **options)
    whole, small = map(edgebert.load, paths)
    assert small.tokenizer.vocab_size == SIZE
    assert paths[1].stat().st_size < paths[0].stat().st_size
    assert "spells 0% of 20 held-out texts differently" in report.notes[-1]
    assert small.tokenizer.unk_id not in small.tokenizer.ids(WORDS[200])
    if head == "bare":
        np.testing.assert_allclose(small(NARROW[0]), whole(NARROW[0]), atol=1e-6)
    elif head == "fill-mask":  # its best word may be gone, and the report must count that
        assert small.info["trimmed"]["agreement"] < 1
    else:
        assert small(NARROW[0]) == whole(NARROW[0])
        assert small.info["trimmed"]["agreement"] == 1


@pytest.mark.parametrize("head", ["single_label", "regression", "tagging", "bare"])
def test_a_trim_that_changes_answers_is_refused(tiny_checkpoint, tmp_path, head):
    source, path = tiny_checkpoint("bert", head), tmp_path / "small.ebert"
    with pytest.raises(VerificationError, match="larger vocab_size="):
        edgebert.convert(source, path, data=sentences(WORDS, 1000), vocab_size=SIZE)
    assert not path.exists()


def test_the_command_trims_and_says_so(tiny_checkpoint, tmp_path, command):
    data, path = tmp_path / "texts.txt", tmp_path / "small.ebert"
    data.write_text("\n".join(NARROW))
    arguments = ("convert", tiny_checkpoint(), "-o", path, "--data", data, "--vocab-size")
    status, output, _ = command(*arguments, SIZE)
    assert (status, edgebert.load(path).tokenizer.vocab_size) == (0, SIZE)
    assert f"With {SIZE} of its" in output


def test_mistakes_are_named(tiny_checkpoint, tiny_file, tmp_path):
    path = tmp_path / "small.ebert"
    for options, message in [
        ({"vocab_size": SIZE}, "give data= too"),
        ({"vocab_size": 0, "data": NARROW}, "whole number"),
        ({"vocab_size": 10, "data": NARROW}, "must be at least"),
        ({"vocab_size": SIZE, "data": NARROW[:5]}, "at least 50 different texts"),
    ]:
        with pytest.raises(InputError, match=message):
            edgebert.convert(tiny_checkpoint(), path, **options)
    with pytest.raises(CheckpointError, match="Convert its source"):
        edgebert.convert(tiny_file(), path, data=NARROW, vocab_size=SIZE)
