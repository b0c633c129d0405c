"""Checkpoint folders give what AutoTokenizer gives, above all where their files disagree."""

import functools
import io
import json

import pytest
import tokenizers
from tokenizer_samples import (
    ALBERT,
    AWKWARD_TEXTS,
    MPNET,
    ROBERTA,
    UNCASED,
    WORDS,
    XLM_ROBERTA,
    assert_same_pieces,
    byte_level_document,
    hub_document,
    small_bpe,
    small_document,
)

from edgebert_converters.built_in import sample_texts
from edgebert_runtime.errors import CheckpointError
from edgebert_runtime.tokenizer import TOKENIZER_FILES, Tokenizer
from resources import hub_folder

SAMPLES = [*AWKWARD_TEXTS, "A é É ab東a (a-b) £5.", "a <new> <NEW>b  <x>  [X] [x] b <mask> a"]
VOCAB_TXT = "\n".join(WORDS) + "\n"
CASED_JSON = small_document(normalizer=small_document()["normalizer"] | {"lowercase": False})
NEW_TOKEN = {"content": "<new>", "lstrip": True, "rstrip": False, "single_word": False}
NEW_IN_JSON = small_document()["added_tokens"] + [
    NEW_TOKEN | {"id": len(WORDS), "normalized": True, "special": False}
]


def write(folder, files):
    for name, content in files.items():
        assert name in TOKENIZER_FILES
        text = json.dumps(content) if isinstance(content, dict) else content
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def assert_same_as_transformers(folder):
    from transformers import AutoTokenizer

    expected_from = AutoTokenizer.from_pretrained(folder)
    tokenizer = Tokenizer.from_pretrained(folder)
    for text in SAMPLES:
        expected = expected_from(
            text, "b A", return_offsets_mapping=True, return_token_type_ids=True
        )
        encoding = tokenizer.encode(text, "b A")
        assert encoding.ids == expected["input_ids"], ascii(text)
        assert encoding.type_ids == expected["token_type_ids"]
        assert encoding.offsets == expected["offset_mapping"], ascii(text)
    assert tokenizer.encode("a").ids == expected_from("a")["input_ids"]
    assert tokenizer.pad_id == expected_from.pad_token_id
    assert tokenizer.mask_id == expected_from.convert_tokens_to_ids(tokenizer.mask_token)
    assert tokenizer.mask_token == expected_from.special_tokens_map.get("mask_token", "[MASK]")
    return tokenizer


@pytest.mark.parametrize(
    ("name", "lowercase"),
    [
        (UNCASED, True),
        (ALBERT, True),
        (ROBERTA, False),
        (MPNET, True),
        ("dslim/bert-base-NER", False),
        ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", True),
        ("sentence-transformers/all-MiniLM-L6-v2", True),
    ],
)
def test_published_checkpoints(name, lowercase):
    assert assert_same_as_transformers(hub_folder(name)).description["lowercase"] == lowercase


def test_xlm_roberta(tmp_path):
    document = hub_document(XLM_ROBERTA)
    # The whole vocabulary takes seconds to load and shows nothing more.
    del document["model"]["vocab"][5000:-1]
    files = {"tokenizer.json": document, "config.json": {"model_type": "xlm-roberta"}}
    assert assert_same_as_transformers(write(tmp_path, files)).special_count(pair=True) == 4


BERT_FOLDERS = {
    "a bare vocabulary": {"vocab.txt": VOCAB_TXT},
    "windows lines and a repeated word": {"vocab.txt": "\r\n".join([*WORDS, "a ", "", "x"])},
    "options": {
        "vocab.txt": VOCAB_TXT,
        "tokenizer_config.json": {"strip_accents": False, "tokenize_chinese_chars": False},
    },
    "a cased configuration beats the file": {
        "tokenizer.json": small_document(),
        "tokenizer_config.json": {"do_lower_case": False},
    },
    "the default beats a cased file": {"tokenizer.json": CASED_JSON},
    "ELECTRA": {"vocab.txt": VOCAB_TXT, "config.json": {"model_type": "electra"}},
    "MPNet": {
        "vocab.txt": "<s>\n<pad>\n</s>\n" + VOCAB_TXT + "<mask>\n",
        "config.json": {"model_type": "mpnet"},
    },
    "a generic class obeys the file": {
        "tokenizer.json": CASED_JSON,
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "do_lower_case": True,
            "pad_token": "[X]",
        },
    },
    "a generic class keeps the options of a token that is named again": {
        "tokenizer.json": small_document(added_tokens=NEW_IN_JSON),
        "tokenizer_config.json": {
            "tokenizer_class": "TokenizersBackend",
            "added_tokens_decoder": {},
            "pad_token": "<new>",
        },
    },
    "tokenizer.json beats vocab.txt": {
        "tokenizer.json": small_document(),
        "vocab.txt": "\n".join(reversed(WORDS)),
    },
    "added_tokens.json": {
        "vocab.txt": VOCAB_TXT,
        "added_tokens.json": {"[X]": len(WORDS) + 1, "<new>": len(WORDS)},
    },
    "special tokens in added_tokens.json": {
        "vocab.txt": VOCAB_TXT,
        "added_tokens.json": {"[X]": len(WORDS), "<x>": len(WORDS) + 1},
        "special_tokens_map.json": {"additional_special_tokens": ["[X]"], "mask_token": "<x>"},
    },
    "special_tokens_map.json": {
        "vocab.txt": VOCAB_TXT,
        "tokenizer_config.json": {"cls_token": "[MASK]", "pad_token": "<x>"},
        "special_tokens_map.json": {
            "cls_token": "[PAD]",
            "mask_token": NEW_TOKEN,
            "additional_special_tokens": ["<mask>"],
        },
    },
    "extra tokens in the configuration": {
        "vocab.txt": VOCAB_TXT,
        "tokenizer_config.json": {
            "additional_special_tokens": ["[X]"],
            "entity_token": "<x>",
            "mask_token": NEW_TOKEN | {"__type": "AddedToken", "normalized": True},
        },
    },
    "tokens added in tokenizer.json": {"tokenizer.json": small_document(added_tokens=NEW_IN_JSON)},
    "added_tokens_decoder beats the older files": {
        "tokenizer.json": small_document(added_tokens=NEW_IN_JSON),
        "special_tokens_map.json": {"cls_token": "<x>"},
        "tokenizer_config.json": {
            "added_tokens_decoder": {len(WORDS): {"content": "[X]", "rstrip": True}}
        },
    },
    "another family that names BERT's class": {
        "vocab.txt": VOCAB_TXT,
        "config.json": {"model_type": "albert", "tokenizer_class": "BertTokenizer"},
    },
}


@pytest.mark.parametrize("case", BERT_FOLDERS)
def test_folders_whose_files_disagree(tmp_path, case):
    files = {"config.json": {"model_type": "bert"}} | BERT_FOLDERS[case]
    assert_same_as_transformers(write(tmp_path, files))


@pytest.mark.parametrize("config", [{}, {"do_lower_case": False, "keep_accents": True}])
def test_spiece_model_alone(tmp_path, config):
    files = {"spiece.model": (hub_folder(ALBERT) / "spiece.model").read_bytes()}
    files |= {"config.json": {"model_type": "albert"}, "tokenizer_config.json": config}
    assert_same_as_transformers(write(tmp_path, files))


@functools.cache
def trained_sentencepiece(family, rules):
    """A small model, with its special pieces where the family's own has them."""
    import sentencepiece

    options = {}
    if family == "deberta-v2":
        options = {"byte_fallback": True, "pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3}
        options |= {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]"}
        options |= {"unk_piece": "[UNK]"}
    written = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sample_texts()[:150]),
        model_writer=written,
        vocab_size=500,
        normalization_rule_name=rules,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return written.getvalue()


@pytest.mark.parametrize(
    ("family", "name", "rules", "config"),
    [
        ("xlm-roberta", "sentencepiece.bpe.model", "nmt_nfkc", {}),
        ("camembert", "sentencepiece.bpe.model", "nmt_nfkc", {}),
        ("deberta-v2", "spm.model", "nmt_nfkc", {}),
        ("deberta-v2", "spm.model", "identity", {"do_lower_case": True}),
    ],
)
def test_a_sentencepiece_file_and_the_json_saved_from_it(tmp_path, family, name, rules, config):
    from transformers import AutoTokenizer

    files = {"config.json": {"model_type": family}, "tokenizer_config.json": config}
    write(tmp_path, files | {name: trained_sentencepiece(family, rules)})
    ids = assert_same_as_transformers(tmp_path).ids("the end")
    AutoTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path / "saved")
    assert assert_same_as_transformers(tmp_path / "saved").ids("the end") == ids


def test_deberta_that_splits_at_punctuation_is_refused(tmp_path):
    files = {"spm.model": trained_sentencepiece("deberta-v2", "nmt_nfkc")}
    write(tmp_path, files | {"tokenizer_config.json": {"split_by_punct": True}})
    with pytest.raises(CheckpointError, match="split_by_punct is not supported"):
        Tokenizer.from_pretrained(tmp_path)


def old_roberta_files(newline="\n"):
    merges = newline.join(["#version: 0.2", *small_bpe()["merges"], ""])
    return {"vocab.json": small_bpe()["vocab"], "merges.txt": merges}


@pytest.mark.parametrize("config", [{}, {"add_prefix_space": True}, {"trim_offsets": False}])
def test_vocab_json_and_merges(tmp_path, config):
    mask = {"content": "<mask>", "lstrip": True, "normalized": False, "__type": "AddedToken"}
    files = {"config.json": {"model_type": "roberta"}}
    files["tokenizer_config.json"] = config | {"mask_token": mask}
    assert_same_as_transformers(write(tmp_path, files | old_roberta_files()))


def test_the_mask_takes_the_space_before_it_in_the_old_layout_too(tmp_path):
    tokenizer = Tokenizer.from_pretrained(write(tmp_path, old_roberta_files("\r\n")))
    expected_from = tokenizers.Tokenizer.from_str(json.dumps(byte_level_document()))
    assert_same_pieces(tokenizer, expected_from, "It is the <mask> of them")


@pytest.mark.parametrize("config", [{}, {"tokenizer_class": "AlbertTokenizer"}])
def test_an_albert_config_beside_a_vocab_txt_gets_wordpiece(tmp_path, config):
    files = {"config.json": {"model_type": "albert"}, "tokenizer_config.json": config}
    tokenizer = Tokenizer.from_pretrained(write(tmp_path, files | {"vocab.txt": VOCAB_TXT}))
    assert tokenizer.description["kind"] == "wordpiece"
    assert tokenizer.encode("A東").ids == [2, 5, len(WORDS) - 1, 3]


def test_a_tokenizer_json_alone_stands_as_it_is(tmp_path):
    tokenizer = Tokenizer.from_pretrained(write(tmp_path, {"tokenizer.json": CASED_JSON}))
    assert_same_pieces(tokenizer, tokenizers.Tokenizer.from_str(json.dumps(CASED_JSON)), "A é a")


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({}, "holds none of tokenizer.json"),
        ({"vocab.txt": "version https://git-lfs.github.com/spec/v1\n"}, "Git LFS pointer"),
        ({"tokenizer.json": "<!DOCTYPE html><html>"}, "web page"),
        ({"tokenizer.json": '{"model": {"vo'}, "tokenizer.json is damaged"),
        ({"vocab.txt": b"\xff\xfe"}, "vocab.txt is damaged"),
        ({"vocab.txt": ""}, "lacks the unknown token"),
        ({"vocab.txt": "[UNK]\n[PAD]\n[CL"}, r"lacks \[CLS\]"),
        ({"vocab.txt": VOCAB_TXT, "added_tokens.json": "[]"}, "added_tokens.json is damaged"),
        ({"vocab.txt": VOCAB_TXT, "tokenizer_config.json": {"do_lower_case": "no"}}, "wrong type"),
        ({"vocab.json": {"a": 0}}, "not the merges.txt"),
        ({"vocab.json": {"a": 0}, "merges.txt": "<html>"}, "web page"),
        ({"vocab.json": {"a": 0}, "merges.txt": ""}, "no token for 242 of the bytes"),
        ({"vocab.json": {"a": 0, "aa": 1}, "merges.txt": ""}, "too short for vocab.json"),
        ({"vocab.json": {"a": 0}, "merges.txt": b"\xff"}, "merges.txt is damaged"),
        ({"spiece.model": b""}, "not a whole SentencePiece model"),
        ({"spiece.model": b"\n\x20abc"}, "cut short"),
        ({"spiece.model": b"\x12\x02\x18\x02"}, "other than Unigram"),
    ],
)
def test_damaged_folders_are_refused(tmp_path, files, reason):
    with pytest.raises(CheckpointError, match=reason):
        Tokenizer.from_pretrained(write(tmp_path, files))


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(CheckpointError, match="is not a folder"):
        Tokenizer.from_pretrained(tmp_path / "absent")


def test_every_reason_gets_a_line(tmp_path):
    files = {
        "tokenizer.json": small_document(
            normalizer={"type": "Nmt"},
            pre_tokenizer={"type": "Digits"},
            post_processor={"type": "Sequence"},
        ),
        "tokenizer_config.json": {"tokenizer_class": "MecabTokenizer", "truncation_side": "top"},
        "added_tokens.json": "{",
    }
    with pytest.raises(CheckpointError) as caught:
        Tokenizer.from_pretrained(write(tmp_path, files))
    reasons = ["added_tokens", "truncation_side", "Mecab", "Nmt", "Digits", "Sequence"]
    for reason, line in zip(reasons, str(caught.value).splitlines()[1:], strict=True):
        assert reason in line
