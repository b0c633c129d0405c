"""What each tokenizer class of transformers builds around a vocabulary.

Those classes take the vocabulary from tokenizer.json but ignore most of its pipeline: they
rebuild it from tokenizer_config.json and their own defaults.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from .problems import field

Settings = dict[str, Any]


class Recipe(NamedTuple):
    model_kind: str
    # Class names without "Tokenizer", and the model types that imply them.
    classes: tuple[str, ...]
    model_types: tuple[str, ...]
    special_tokens: dict[str, str]
    # The pair template: a special token's role, or "A" or "B", with a type id.
    pair: tuple[tuple[str, int], ...]
    # From the configuration and the Precompiled step, if any, to normalizers and pre-tokenizers.
    pipeline: Callable[[Settings, list[Settings]], tuple[list[Settings], list[Settings]]]
    keeps_template_of_file: bool = False


def _flag(config: Settings, name: str, default: bool | None) -> bool | None:
    value = field(config, name, bool, int, None, default=default)
    return None if value is None else bool(value)


def _bert(config: Settings, _: list[Settings]) -> tuple[list[Settings], list[Settings]]:
    normalizer = {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": _flag(config, "tokenize_chinese_chars", True),
        "strip_accents": _flag(config, "strip_accents", None),
        "lowercase": _flag(config, "do_lower_case", True),
    }
    return [normalizer], [{"type": "BertPreTokenizer"}]


def _sentencepiece(
    config: Settings, precompiled: list[Settings]
) -> tuple[list[Settings], list[Settings]]:
    scheme = "always" if _flag(config, "add_prefix_space", True) else "never"
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme}
    return precompiled, [{"type": "WhitespaceSplit"}, metaspace]


def _albert(config: Settings, precompiled: list[Settings]) -> tuple[list[Settings], list[Settings]]:
    steps: list[Settings] = [
        {"type": "Replace", "pattern": {"String": quotes}, "content": '"'}
        for quotes in ("``", "''")
    ]
    if not _flag(config, "keep_accents", False):
        steps += [{"type": "NFKD"}, {"type": "StripAccents"}]
    if _flag(config, "do_lower_case", True):
        steps.append({"type": "Lowercase"})
    return _sentencepiece(config, steps + precompiled)


_BRACKETED = {"sep": "[SEP]", "cls": "[CLS]", "mask": "[MASK]"}
_ANGLED = {"unk": "<unk>", "pad": "<pad>"}
_BERT_PAIR = (("cls", 0), ("A", 0), ("sep", 0), ("B", 1), ("sep", 1))

BERT = Recipe(
    model_kind="WordPiece",
    classes=("Bert", "ConvBert", "DistilBert", "Electra", "MobileBert", "SqueezeBert"),
    model_types=(
        *("bert", "convbert", "distilbert", "electra", "ernie", "megatron-bert", "mobilebert"),
        *("nomic_bert", "squeezebert"),
    ),
    special_tokens={"unk": "[UNK]", "pad": "[PAD]", **_BRACKETED},
    pair=_BERT_PAIR,
    pipeline=_bert,
)
ALBERT = Recipe(
    model_kind="Unigram",
    classes=("Albert",),
    model_types=("albert",),
    special_tokens={"bos": "[CLS]", "eos": "[SEP]", **_ANGLED, **_BRACKETED},
    pair=_BERT_PAIR,
    pipeline=_albert,
    keeps_template_of_file=True,
)
XLM_ROBERTA = Recipe(
    model_kind="Unigram",
    classes=("XLMRoberta",),
    model_types=("xlm-roberta",),
    special_tokens=_ANGLED
    | {"bos": "<s>", "eos": "</s>", "sep": "</s>", "cls": "<s>", "mask": "<mask>"},
    pair=(("bos", 0), ("A", 0), ("eos", 0), ("eos", 0), ("B", 0), ("eos", 0)),
    pipeline=_sentencepiece,
)
RECIPES = (BERT, ALBERT, XLM_ROBERTA)
