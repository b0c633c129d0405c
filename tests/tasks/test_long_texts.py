"""By default every task reads all of a text."""

import numpy as np
import pytest

import edgebert
import tiny
from edgebert import InputError

ROOM = tiny.MAX_LENGTH - 2
START, END = "a " * ROOM, "It was in the car."


def test_an_embedder_pools_over_all_the_tokens(task_file):
    embed = edgebert.Embedder(task_file("bare"))
    states = np.concatenate([embed.tokens(part).vectors for part in (START, START, END)])
    found = embed(2 * START + END)
    assert not found.truncated
    np.testing.assert_allclose(found.vector, states.mean(axis=0), atol=1e-5)
    assert embed.encode(2 * START + END).tolist() == embed(START).vector.tolist()


def test_every_token_of_a_long_text_has_a_state(task_file):
    embed, text = edgebert.Embedder(task_file("bare")), 2 * START + END
    found = embed.tokens(text)
    assert (found.offsets, found.truncated) == (embed.tokenizer.encode(text).offsets, False)
    assert len(found.vectors) == len(found.offsets)
    np.testing.assert_allclose(found.vectors[:20], embed.tokens(START).vectors[:20], atol=1e-5)


def test_a_reranker_takes_its_best_window(task_file):
    rerank, text = edgebert.load(task_file("reranking")), 2 * START + END
    logits = rerank._engine.run([row for row, _ in rerank.rows("Who?", text)])
    (found,) = rerank("Who?", [text])
    assert len(logits) > 2
    assert (found.score, found.truncated) == (pytest.approx(np.max(logits)), False)


@pytest.mark.parametrize("multi_label", [False, True])
def test_zero_shot_labels_see_the_end_of_a_text(tiny_checkpoint, tmp_path, multi_label):
    path, names = tmp_path / "nli.ebert", ["contradiction", "neutral", "entailment"]
    edgebert.convert(tiny_checkpoint(), path, labels=names, precision="fp32")
    label = edgebert.ZeroShot(path)

    def logits(text, **options):
        return label(text, ["car", "city"], multi_label=multi_label, **options).logits

    ends = [logits(START + 8 * end) for end in (END, " No way.", " Ada left.")]
    assert len(set(ends)) > 1
    assert logits(START + END, windows=False) == logits(START + "No.", windows=False)


def test_a_corpus_splits_only_the_texts_that_do_not_fit(task_file):
    embed = edgebert.Embedder(task_file("bare"))
    texts = ["No.\n\nThe shop is closed.", f"{START[:80]}\n\n{2 * END}"]
    corpus = edgebert.Corpus(embed, texts)
    best, other = corpus.search(2 * END)
    assert (best.index, best.text[best.start : best.end], best.truncated) == (1, 2 * END, False)
    assert (other.start, other.end) == (0, len(texts[0]))
    assert (
        edgebert.Corpus(embed, texts, vectors=corpus.vectors).search(2 * END)[0].start == best.start
    )
    with pytest.raises(InputError, match="Leave them out to embed the texts again"):
        edgebert.Corpus(embed, texts, vectors=edgebert.Corpus(embed, texts, windows=False).vectors)
