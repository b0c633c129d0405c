"""Tokenizers and texts that the tokenizer tests share."""

import functools
import json

import tokenizers
from hypothesis import strategies as st

from edgebert_runtime.tokenizer import Tokenizer
from resources import hub_folder

UNCASED = "google-bert/bert-base-uncased"
CASED = "google-bert/bert-base-cased"
MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
ALBERT = "albert/albert-base-v2"
ROBERTA = "FacebookAI/roberta-base"
XLM_ROBERTA = "FacebookAI/xlm-roberta-base"
MPNET = "sentence-transformers/all-mpnet-base-v2"
MODELS = [UNCASED, CASED, MULTILINGUAL, ALBERT, ROBERTA]

SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
WORDS = [*SPECIALS, "a", "b", "A", "é", "e", "ab", "##a", "##b", "##ab", ",", "[", "]", "東"]

AWKWARD_TEXTS = [
    "",
    " \t\r\n",
    "Ångström naïve İstanbul ﬁn",
    "ΟΔΟΣ",
    "東京タワー",
    "한국어",
    "a\u200bb",
    "\0",
    "a\0b\x1cc\x7fd\x85e\vf",
    "\x01\x02deleted at the start",
    "a" * 100,
    "a" * 101,
    "one [SEP] two[MASK]three [sep] <unk> <pad>",
    "🙂🙂 José lives in São Paulo",
    "🙂🙂 Jose\u0301 lives in Sa\u0303o Paulo",
    "``Quoted'' and ''' and ▁marked▁▁ words",
    "a\r\nb",
    "x\u0301\u0344\u0323 \U0001d160\U0001d16d\U0001d165",
    "½ ㍿ ｶﾞ ™\u200d ª\u200c",
    " it's 'S we'll've  I'd 'x B52s ²٣ \xa0 \n\n  indented  ",
    "a <mask>b  <mask> \n<mask><s> </s>Ġ",
]

# Characters on which the steps interact: marks, joiners, deletions, expansions, grapheme classes.
_FRAGMENTS = [
    *"abAZeé3 ,.'`▁\t\r\n\0\x01\x1c\x7f\x85\xa0\xadª²¨´İΣßǅﬁ½™‼©東한ｶﾞ\u3000\ufeff\ufffd",
    *"\u0301\u0323\u0334\u0340\u0344\u0345\u0600\u0915\u0958\u093e\u094d\u0e33\u0f73\u1100\u1161",
    *"\u11a8\u200b\u200c\u200d\ufe0f\U0001d160\U0001d165\U0001d16d\U0001f1e6🙂",
    *["[SEP]", "[MASK]", "<unk>", "<mask>", "ab", "the", "ing", "  ", "'s", "'ll", "Ġ", "٣"],
]
texts = st.lists(
    st.one_of(*[st.sampled_from(_FRAGMENTS)] * 2, st.characters(codec="utf-8")), max_size=24
).map("".join)


@functools.cache
def ours(name):
    """As an app has it: read from the checkpoint, then stored and loaded."""
    return Tokenizer.from_bytes(Tokenizer.from_pretrained(hub_folder(name)).to_bytes())


@functools.cache
def reference(name):
    return tokenizers.Tokenizer.from_file(str(hub_folder(name) / "tokenizer.json"))


def hub_document(name):
    return json.loads((hub_folder(name) / "tokenizer.json").read_bytes())


def small_document(**changes):
    """A tokenizer.json for uncased BERT with a handful of words."""
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    built = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
    built.normalizer = tokenizers.normalizers.BertNormalizer()
    built.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    built.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    built.add_special_tokens(SPECIALS)
    return json.loads(built.to_str()) | changes


@functools.cache
def small_bpe():
    """The vocabulary and merges of RoBERTa, cut down to the first merges."""
    model = hub_document(ROBERTA)["model"]
    merges = ["Ġ Ġ", "Ċ Ċ", "ĠĠ Ġ", *model["merges"][:1500]]
    letters = [token for token in model["vocab"] if len(token) == 1]
    joined = [merge.replace(" ", "") for merge in merges]
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *letters, *joined, "unreached", "<mask>"]
    return {"type": "BPE", "vocab": {t: at for at, t in enumerate(tokens)}, "merges": merges}


def byte_level_document(*, add_prefix_space=False, trim_offsets=True, **changes):
    options = {"add_prefix_space": add_prefix_space, "trim_offsets": trim_offsets}
    framing = {"type": "RobertaProcessing", "sep": ["</s>", 2], "cls": ["<s>", 0]}
    mask = {"id": len(small_bpe()["vocab"]) - 1, "content": "<mask>", "lstrip": True}
    mask |= {"rstrip": False, "single_word": False, "normalized": False, "special": True}
    parts = {
        "added_tokens": [mask],
        "normalizer": None,
        "pre_tokenizer": {"type": "ByteLevel", **options},
        "post_processor": framing | options,
        "model": small_bpe(),
    }
    return small_document(**parts | changes)


def both_from(document):
    text = json.dumps(document)
    return Tokenizer.from_json(text), tokenizers.Tokenizer.from_str(text)


def assert_same_pieces(tokenizer, expected_from, text):
    expected = expected_from.encode(text, add_special_tokens=False)
    assert tokenizer.pieces(text) == (expected.ids, expected.offsets, expected.word_ids), ascii(
        text
    )
    assert tokenizer.ids(text) == expected.ids, ascii(text)


def assert_same_encoding(encoding, expected):
    assert encoding.ids == expected.ids
    assert encoding.type_ids == expected.type_ids
    assert encoding.offsets == expected.offsets
