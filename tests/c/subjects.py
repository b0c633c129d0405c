"""Small random models around any tokenizer, made with numpy alone, and texts that try the rules."""

import json
import struct

import numpy as np
import tokenizers

from edgebert_runtime.format.modelfile import TOKENIZER
from edgebert_runtime.format.schema import modules
from edgebert_runtime.format.spec import Layer, Network, Spec
from edgebert_runtime.format.stored_head import read_head
from edgebert_runtime.format.writing import WeightStore, assemble
from edgebert_runtime.tokenizer import Tokenizer

WIDTH = 8
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC", "S-ORG", "E-PER", "B-DATE"]
FAMILIAR = {"held_out": np.linspace(-2, 1, 40).tolist(), "example_tokens": 6}
HEADS = {
    "tagger": {"task": "tagging", "labels": TAGS, "usage": {"recase": True}},
    "parts of speech": {"task": "tagging", "labels": ["NOUN", "VERB", "X"]},
    "classifier": {
        "task": "classification",
        "labels": ["a", "b"],
        "familiarity": {**FAMILIAR, "known_tokens": "qlWq" * 400, "token_weight": 1.5},
    },
    "multi-label": {"task": "classification", "labels": ["a", "b", "c"], "problem": "multi_label"},
    "regressor": {"task": "classification", "labels": ["a"], "problem": "regression"},
    "fitted": {
        "task": "classification", "labels": ["a", "b", "c"], "fitted": True, "normalize": True,
        "familiarity": FAMILIAR,
    },
    "setfit": {
        "task": "classification", "labels": ["a", "b"], "fitted": True, "linear": "one_vs_rest",
        "prompts": {"p": "So: "}, "default_prompt": "p", "include_prompt": False, "pooling": "max",
    },
    "embedder": {
        "task": "embedding", "dense": ["gelu", "gelu_tanh", "silu", "relu", None], "dimensions": 5,
        "prompts": {"query": "Q: ", "passage": "a b "}, "query_length": 12, "normalize": True,
        "pooling": "weighted_mean",
    },
}  # fmt: skip

# Pieces of text on which the rules for sentences, words, spellings and identifiers turn.
FRAGMENTS = [
    *" \n\t.,:;!?-'\"()[]/@#$%&+_\\>|aAzZ059éÉßİǅﬁΣς東タ한٣²€🙂❤",
    *"\ufe0f\u0301\u0323\u00ad\u200b\u2019\u2013\u201c\u201d\u3002\xa0\x85\x1c\0",
    ". ", ", ", "\r\n", "\n\n", "\n> ", "  ", "-\n", "- ", "'s", "Mr. ", "ST. ", "U.N.", "A. He ",
    r"\n", r"\u00e9", r"\ud83d\ude42", r"\ud83d", r"C:\new\x", "&amp;", "&#233;", "&#x1F642;",
    "&no;", "&#150;", "&#1;", "&nbsp;", "ＡＤＡ", "𝐀𝐝𝐚", "\u1112\u1161\u11ab", "<td>", "</b>",
    "[SEP]", "<mask>", "Ada", "ada", "ADA", "Lovelace", "okafor", "mokafor", "McDonald", "Will",
    "will", "Paris", "Tel", "the ", "of ", "it is ", "The ", "Hi ", "Best,\n", "WE MET IN ROME",
    "cv_", ".pdf", "myFile", "ada@example.org", " at ", " dot ", "com", "https://", "www.",
    "example.it", "t.me/", "version ", "555-0101", "+44 7700 900123", "(415) ",
    "4111 1111 1111 1111", "12345", "81,000", "1.25", "2024", "GB82 WEST 1234 5698 7654 32",
    "192.0.2.44", "2001:db8::1", "14/03/1988", "March 14th, ", " usd", "password is ", "Hunter22",
    "pin: ", "token=", "a1b2c3d4e5f6g7h8i9j0k1", "account number ", "42 ", "Larkspur Lane",
    "Flat 3B", "BS8 4QT", "rue de la ", "Hauptstraße ", "NY 10118", "lives at ",
    "[PER_1]", "per_2", r"\[LOC\_1\]", "[text 1]", "[OLD_3]",
]  # fmt: skip


def random_text(random, most=40):
    gaps = random.choice(["", " "], most, p=(0.55, 0.45))
    picks = random.integers(len(FRAGMENTS), size=random.integers(most))
    text = "".join(FRAGMENTS[at] + gap for at, gap in zip(picks, gaps, strict=False))
    return (text, text, text.lower(), text.upper())[random.integers(4)]


def random_file(tokenizer, name, max_length=32, seed=0):
    """A tagger says O to most words, and is sure of some of the others."""
    settings, random = dict(HEADS[name]), np.random.default_rng(seed)
    beside = {key: settings.pop(key) for key in ("usage", "familiarity") if key in settings}
    head = read_head({"spec": {"head": settings}, **beside})
    spec = Spec("bert", (Layer("block0", 2, WIDTH // 2),), "gelu", 1e-12, max_length, head)
    sizes = {"words": tokenizer.vocab_size, "positions": max_length, "segments": 2, "one": 1}
    sizes |= {"labels": len(head.labels), "dimensions": 5}
    optional = dict.fromkeys(("embeddings.positions.weight", "embeddings.segments.weight"))
    weights = {}
    for part, module in modules(Network(spec, optional)).items():
        *inputs, outputs = (sizes.get(axis, WIDTH) for axis in module.shape)
        outputs *= len(module.fused) or 1
        scale = {"embeddings.words": 1, "head.output": 2}.get(part, 0.3)
        main = random.normal(module.role == "norm", scale, (*inputs, outputs))
        weights[f"{part}.{module.main}"] = np.float32(main)
        if module.role != "table":
            weights[f"{part}.bias"] = np.float32(random.normal(0, 0.1, outputs))
    if head.labels[:1] == ("O",):
        weights["head.output.bias"][0] = 12
    store = WeightStore()
    tensors, members = store.add(weights), {TOKENIZER: tokenizer.to_bytes()}
    facts = {"origin": {}, "precision": "fp32", "known_answers": [], "report": None}
    return assemble(spec, json.loads(json.dumps(tensors)), members, store.to_bytes(), facts)


def small_tokenizers():
    """One of each kind, with every normalizer among them."""
    steps, splitters, models = tokenizers.normalizers, tokenizers.pre_tokenizers, tokenizers.models
    words = ["Ada", "ada", "the", "The", "of", "will", "Will", "Paris", "an", "in", "er", "12"]
    letters = [*map(chr, range(33, 127)), *"éß東"]
    specials = ["[UNK]", "[CLS]", "[SEP]"]

    def numbered(tokens):
        return {token: at for at, token in enumerate(dict.fromkeys(tokens))}

    # SentencePiece's rules, which turn "!" into "ab".
    units = [256 << 10, *[0] * 1023]
    units[256 ^ 33], units[512] = (256 ^ 33 ^ 512) << 10 | 1 << 8 | 33, 1 << 31
    charsmap = steps.Precompiled(struct.pack("<1025I", 4096, *units) + b"ab\0")
    scored = [*specials, "▁", *letters, *words, *(f"▁{word}" for word in words)]
    merges = [
        ("t", "h"),
        ("th", "e"),
        ("Ġ", "the"),
        ("a", "n"),
        ("Ġ", "Ġ"),
        ("d", "a"),
        ("A", "da"),
    ]
    spelled = [*specials, *sorted(splitters.ByteLevel.alphabet()), *map("".join, merges)]
    parts = {
        "wordpiece": (
            models.WordPiece(numbered([*specials, *letters, *words, *(f"##{x}" for x in letters)])),
            [steps.BertNormalizer(lowercase=False, strip_accents=True)],
            splitters.BertPreTokenizer(),
        ),
        "unigram": (
            models.Unigram([(piece, -1.0 - at % 7) for at, piece in enumerate(scored)], 0),
            [
                steps.Replace("``", '"'),
                steps.NFKD(),
                steps.StripAccents(),
                steps.Lowercase(),
                charsmap,
            ],
            splitters.Metaspace(),
        ),
        "bpe": (
            models.BPE(numbered(spelled), merges),
            [
                steps.NFKC(),
                steps.Replace(tokenizers.Regex(" {2,}"), " "),
                steps.Strip(),
                steps.NFC(),
            ],
            splitters.ByteLevel(add_prefix_space=True),
        ),
    }
    for name, (model, normalizers, splitter) in parts.items():
        built = tokenizers.Tokenizer(model)
        built.normalizer, built.pre_tokenizer = steps.Sequence(normalizers), splitter
        framing = tokenizers.processors
        kind = framing.RobertaProcessing if name == "bpe" else framing.BertProcessing
        built.post_processor = kind(("[SEP]", 2), ("[CLS]", 1))
        built.add_special_tokens([*specials, tokenizers.AddedToken("<mask>", lstrip=True)])
        built.add_tokens([tokenizers.AddedToken("okafor", single_word=True, rstrip=True)])
        yield name, Tokenizer.from_json(built.to_str())
