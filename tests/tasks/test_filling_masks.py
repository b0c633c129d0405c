import shutil
import tracemalloc

import numpy as np
import pytest
from scipy.special import softmax

import edgebert
import tiny
from edgebert import InputError
from edgebert_runtime.tasks.fill_mask.masks import hide_a_word, word_logits

TEXT = "🙂 The [MASK] was in [MASK]."


@pytest.fixture(scope="module")
def fill(task_file):
    return edgebert.load(task_file("fill-mask"))


@pytest.mark.parametrize("family", ["bert", "albert"])
def test_each_mask_gets_the_words_that_transformers_gives(task_file, original, family):
    logits, row = original("fill-mask", TEXT, family=family)
    expected = softmax(logits[np.equal(row.tokens, "[MASK]")], axis=1)
    masks = edgebert.load(task_file("fill-mask", family=family))(TEXT, top_k=4)
    assert [(m.start, m.end, m.start_utf16, m.truncated) for m in masks] == [
        (6, 12, 7, False),
        (20, 26, 21, False),
    ]
    for mask, chances in zip(masks, expected, strict=True):
        best = np.argsort(-chances)[:4]
        assert [one.id for one in mask.suggestions] == best.tolist()
        assert [one.score for one in mask.suggestions] == pytest.approx(chances[best], rel=1e-3)
        assert mask.word == tiny.vocabulary()[best[0]].removeprefix("##")


def test_both_spellings_are_masks(fill):
    assert fill("a <mask> b")[0].suggestions == fill("a [MASK] b")[0].suggestions


def test_given_words_keep_their_scores(fill):
    (mask,) = fill("a [MASK] b", words=["the", "of", "the"])
    everything = fill("a [MASK] b", top_k=9999)[0].suggestions
    assert list(mask.suggestions) == [one for one in everything if one.word in ("the", "of")]


@pytest.mark.parametrize("filler", ["a ", "東"])
def test_no_mask_is_lost_in_a_long_text(fill, filler):
    text = f"[MASK] {filler * (19_990 // len(filler))}[MASK]{filler * 99}<mask>"
    masks = fill(text)
    assert [text[mask.start : mask.end] for mask in masks] == ["[MASK]", "[MASK]", "<mask>"]
    assert all(mask.truncated for mask in masks)
    last_window = f"{filler * (tiny.MAX_LENGTH - 3)}[MASK]"
    assert masks[-1].suggestions == fill(last_window)[0].suggestions


def test_int8_needs_no_file_after_loading_and_ignores_the_batch(task_file, fill, tmp_path):
    path = shutil.copy(task_file("fill-mask", "int8"), tmp_path)
    rounded = edgebert.MaskFiller(path)
    open(path, "w").close()
    texts = [f"{word} [MASK]" for word in tiny.vocabulary()[-300:]]
    found = rounded.batch(texts)
    assert found[::29] == [rounded(text) for text in texts[::29]]
    exact = [mask.score for (mask,) in fill.batch(texts)]
    assert [mask.score for (mask,) in found] == pytest.approx(exact, rel=0.2)


def test_an_untied_table_is_used_without_a_float_copy():
    table = np.random.default_rng(0).integers(-127, 127, (50_001, 128), np.int8)
    scale, bias = np.full((len(table), 1), 0.5, np.float32), np.ones(len(table), np.float32)
    weights = {"head.decoder.weight": table, "head.decoder.scale": scale, "head.decoder.bias": bias}
    tracemalloc.start()
    (logits,) = word_logits([np.ones(128, np.float32)], weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.nbytes / 4
    np.testing.assert_array_equal(logits, table.sum(axis=1) / 2 + 1)


def test_only_a_whole_word_that_the_model_reads_is_hidden(fill):
    text, token = hide_a_word("Xyzzy, the 42 xyzzy.", fill.tokenizer, 48)
    assert (text, tiny.vocabulary()[token]) == ("Xyzzy, [MASK] 42 xyzzy.", "the")
    assert hide_a_word(f"{'. ' * 46}the", fill.tokenizer, 48) is None


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("secret", {}, "no mask"),
        (b"secret", {}, "must be a str"),
        ("[MASK]", {"words": ["the", "secretxq"]}, "Word 2 is not one token"),
        ("[MASK]", {"words": ["한"]}, "Word 1 is not one token"),
        ("[MASK]", {"words": "secret"}, "must be a list"),
        ("[MASK]", {"words": []}, "Leave it out"),
        ("[MASK]", {"top_k": 1.5}, "top_k"),
    ],
)
def test_mistakes_are_named(fill, text, options, message):
    with pytest.raises(InputError, match=message) as caught:
        fill(text, **options)
    assert "secret" not in str(caught.value)
