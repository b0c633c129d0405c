"""Very short, very long and upper-case texts, in calibration and in verification."""

from dataclasses import replace

import pytest
from judging import folds_of, model_of

import edgebert
import tiny
from edgebert_converters.built_in import sample_texts
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.verify import verifier
from edgebert_converters.verify.samples import Text, all_texts, verified_rows
from edgebert_runtime.tokenizer import Tokenizer

KINDS = {
    "very short": lambda sample, rows: len(sample.text.replace("[MASK]", "").split()) == 1,
    "very long": lambda sample, rows: len(rows[0].ids) == tiny.MAX_LENGTH,
    "upper-case": lambda sample, rows: sample.text == sample.text.upper(),
}


@pytest.mark.parametrize("own_texts", [False, True])
@pytest.mark.parametrize("head", ["tagging", "reranking", "answering", "fill-mask"])
def test_every_fold_holds_every_kind(tiny_checkpoint, head, own_texts):
    model = load_checkpoint(str(tiny_checkpoint("bert", head)), task=tiny.task_of(head))
    given = map(Text, sample_texts()[:200], sample_texts()[200:]) if own_texts else None
    folds = folds_of(model, given)
    for fold in (folds.calibration, folds.check, folds.reserve):
        for kind, is_of_kind in KINDS.items():
            # A built-in passage already fills the tiny model, so no longer one is made.
            full = (head, kind, own_texts) == ("answering", "very long", False)
            for sample in fold["ordinary" if full else kind]:
                assert is_of_kind(sample, verified_rows(model_of(model), [sample]))
        assert head != "fill-mask" or all("[MASK]" in sample.text for sample in all_texts(fold))


def test_a_long_model_is_checked_on_the_start_of_long_documents(tmp_path):
    tiny.save_checkpoint(tmp_path, "modernbert", max_position_embeddings=8192)
    model = load_checkpoint(str(tmp_path))
    documents = [Text(" ".join(sample_texts()[start:])) for start in range(3)]
    folds = folds_of(model, documents)
    ordinary = [*folds.calibration["ordinary"], *folds.check_and_reserve["ordinary"]]
    assert max(len(row.ids) for row in verified_rows(model_of(model), ordinary)) == 1024


def test_an_uncased_model_gets_no_upper_case(tiny_checkpoint, tmp_path):
    tiny.save_tokenizer(tmp_path)
    tiny.edit_json(tmp_path / "tokenizer_config.json", do_lower_case=True)
    model = load_checkpoint(str(tiny_checkpoint()))
    folds = folds_of(replace(model, tokenizer=Tokenizer.from_pretrained(tmp_path)))
    assert set(folds.check) == {"ordinary", "very short", "very long"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_that_is_wrong_on_one_kind_alone_is_refused(
    tiny_checkpoint, tmp_path, monkeypatch, kind
):
    checkpoint, run_on = tiny_checkpoint("bert", "bare"), verifier.run_on
    model = load_checkpoint(str(checkpoint))
    check = folds_of(model, None).check

    def wrong_on_the_kind(engine, path, rows):
        ran, wrong = run_on(engine, path, rows), verified_rows(model_of(model), check[kind])
        for row, output in zip(rows, ran.outputs, strict=True):
            output *= -1 if row in wrong else 1
        return ran

    monkeypatch.setattr(verifier, "run_on", wrong_on_the_kind)
    with pytest.raises(edgebert.VerificationError, match=f"agreement is -1.* for {kind} texts"):
        edgebert.convert(checkpoint, tmp_path / "m.ebert", precision="fp32")


def test_the_report_gives_each_kind(tiny_file):
    kinds = edgebert.load(tiny_file()).info["report"]["kinds"]
    assert {found["kind"] for found in kinds} == set(KINDS)
    assert all(found["agreement"] >= found["min_agreement"] for found in kinds)
