"""What tiny checkpoints cannot show: a byte-level tokenizer, and vectors that mean something."""

import numpy as np
import pytest
from scipy.special import softmax

import edgebert
import tiny
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.packaging import package
from resources import hub_folder

pytestmark = pytest.mark.slow


@pytest.fixture
def roberta(tmp_path):
    """Random weights behind RoBERTa's own tokenizer: ours, and transformers' output for a text."""
    from transformers import AutoTokenizer

    def built(task):
        tokenizer = AutoTokenizer.from_pretrained(hub_folder("FacebookAI/roberta-base"))
        model = tiny.build_model("roberta", task, vocab_size=len(tokenizer), pad_token_id=1)
        for part in (model, tokenizer):
            part.save_pretrained(tmp_path)
        checkpoint = load_checkpoint(str(tmp_path), task=task)
        package(checkpoint.network, checkpoint.tokenizer, {}).write(tmp_path / "model.ebert")

        def original(*texts):
            (row,) = tokenizer(*texts).encodings
            return tiny.torch_output(model, row.ids, row.type_ids, task), row

        return edgebert.load(tmp_path / "model.ebert"), original

    return built


def test_a_byte_level_word_takes_the_space_before_its_mask(roberta):
    fill, original = roberta("fill-mask")
    logits, row = original("<mask> is a <mask>.")
    expected = softmax(logits[np.equal(row.ids, fill.tokenizer.mask_id)], axis=1)
    masks = fill("[MASK] is a [MASK].", words=["cat"])
    ids = [*fill.tokenizer.ids("cat"), *fill.tokenizer.ids(" cat")]
    assert [mask.suggestions[0].id for mask in masks] == ids
    assert [mask.score for mask in masks] == pytest.approx(expected[[0, 1], ids], rel=1e-3)


def test_an_answer_lies_after_both_separators_and_holds_no_white_space(roberta):
    answer, original = roberta("answering")
    logits, row = original("Who?", "one two three")
    starts, ends = logits[[at for at, side in enumerate(row.sequence_ids) if side == 1]].T
    words = ["one", "two", "three"]
    sums = {" ".join(words[a : b + 1]): starts[a] + ends[b] for b in range(3) for a in range(b + 1)}
    spans = answer("Who?", "one two three", top_k=9).spans
    assert [span.text for span in spans] == sorted(sums, key=sums.get, reverse=True)
    spans = answer("Who?", " \n Wojciechowski  \n\n🙂 ", top_k=9).spans
    assert {span.text for span in spans} == {"Wojciechowski", "🙂", "Wojciechowski  \n\n🙂"}


def test_minilm_searches_and_labels_by_meaning(tmp_path):
    folder = hub_folder("sentence-transformers/all-MiniLM-L6-v2", weights=True)
    assert edgebert.convert(folder, tmp_path / "model.ebert").sentence_cosine >= 0.998
    embed = edgebert.load(tmp_path / "model.ebert")
    texts = ["Stocks fell sharply.", "The striker scored twice.", "Simmer the onions in butter."]
    assert edgebert.Corpus(embed, texts).search("Who won the football?")[0].index == 1
    found = edgebert.ZeroShot(embed).batch(texts, ["cooking", "finance", "sport"])
    assert [one.label for one in found] == ["finance", "sport", "cooking"]
