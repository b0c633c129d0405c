"""Checkpoint folders give what AutoTokenizer gives, above all where their files disagree."""

import json

import pytest
import tokenizers
from tokenizer_samples import (
    ALBERT,
    AWKWARD_TEXTS,
    UNCASED,
    WORDS,
    assert_same_pieces,
    hub_document,
    small_document,
)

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
    return tokenizer


@pytest.mark.parametrize(
    ("name", "lowercase"),
    [
        (UNCASED, True),
        (ALBERT, True),
        ("dslim/bert-base-NER", False),
        ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", True),
        ("sentence-transformers/all-MiniLM-L6-v2", True),
    ],
)
def test_published_checkpoints(name, lowercase):
    assert assert_same_as_transformers(hub_folder(name)).description["lowercase"] == lowercase


def test_xlm_roberta(tmp_path):
    document = hub_document("FacebookAI/xlm-roberta-base")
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
            normalizer={"type": "NFC"},
            pre_tokenizer={"type": "ByteLevel"},
            post_processor={"type": "RobertaProcessing"},
        ),
        "tokenizer_config.json": {"tokenizer_class": "MecabTokenizer", "truncation_side": "left"},
        "added_tokens.json": "{",
    }
    with pytest.raises(CheckpointError) as caught:
        Tokenizer.from_pretrained(write(tmp_path, files))
    reasons = ["added_tokens", "truncation_side", "Mecab", "NFC", "ByteLevel", "RobertaProcessing"]
    for reason, line in zip(reasons, str(caught.value).splitlines()[1:], strict=True):
        assert reason in line
