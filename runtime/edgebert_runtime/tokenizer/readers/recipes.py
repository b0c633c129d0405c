"""What each tokenizer class of transformers builds around a vocabulary.

Those classes take the vocabulary from tokenizer.json but ignore most of its pipeline: they
rebuild it from tokenizer_config.json and their own defaults.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from .problems import UnsupportedError, field

Settings = dict[str, Any]
Scored = list[tuple[str, float]]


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
    mask_takes_space: bool = False
    # From the configuration to the options of RobertaProcessing, for the classes that use it.
    trimming: Callable[[Settings], dict[str, bool] | None] = lambda _: None
    # From the pieces of a SentencePiece file to the vocabulary that the model was trained with.
    renumber: Callable[[Scored], Scored] = list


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


def _deberta(
    config: Settings, precompiled: list[Settings]
) -> tuple[list[Settings], list[Settings]]:
    def to_one_space(pattern: str) -> Settings:
        return {"type": "Replace", "pattern": {"Regex": pattern}, "content": " "}

    strip = {"type": "Strip", "strip_left": False, "strip_right": True}
    steps: list[Settings] = [{"type": "Lowercase"}] if _flag(config, "do_lower_case", False) else []
    if precompiled:
        steps += [*precompiled, strip, to_one_space(" {2,}")]
    else:
        steps += [to_one_space(r"\s{2,}|[\n\r\t]"), {"type": "NFC"}, strip]
    if _flag(config, "split_by_punct", False):
        raise UnsupportedError("split_by_punct")
    scheme = "always" if _flag(config, "add_prefix_space", True) else "first"
    return steps, [{"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme}]


def _roberta(config: Settings, _: list[Settings]) -> tuple[list[Settings], list[Settings]]:
    adds_space = bool(_flag(config, "add_prefix_space", False))
    return [], [{"type": "ByteLevel", "add_prefix_space": adds_space}]


def _roberta_trimming(config: Settings) -> dict[str, bool] | None:
    adds_space = bool(_flag(config, "add_prefix_space", False))
    trims = _flag(config, "trim_offsets", True)
    return {"trim_offsets": True, "add_prefix_space": adds_space} if trims else None


# fairseq put four tokens of its own first, and the mask last.
def _as_in_xlm_roberta(pieces: Scored) -> Scored:
    first = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>")]
    return [*first, *pieces[3:], ("<mask>", 0.0)]


def _as_in_camembert(pieces: Scored) -> Scored:
    first = [(token, 0.0) for token in ("<s>NOTUSED", "<pad>", "</s>NOTUSED", "<unk>")]
    return [*first, ("<unk>NOTUSED", -100.0), *pieces[1:], ("<mask>", 0.0)]


_BRACKETED = {"sep": "[SEP]", "cls": "[CLS]", "mask": "[MASK]"}
_ANGLED = {"unk": "<unk>", "pad": "<pad>"}
_BERT_PAIR = (("cls", 0), ("A", 0), ("sep", 0), ("B", 1), ("sep", 1))
_ROBERTA_PAIR = (("cls", 0), ("A", 0), ("sep", 0), ("sep", 0), ("B", 0), ("sep", 0))
_FAIRSEQ = _ANGLED | {"bos": "<s>", "eos": "</s>", "sep": "</s>", "cls": "<s>", "mask": "<mask>"}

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
    special_tokens=_FAIRSEQ,
    pair=(("bos", 0), ("A", 0), ("eos", 0), ("eos", 0), ("B", 0), ("eos", 0)),
    pipeline=_sentencepiece,
    renumber=_as_in_xlm_roberta,
)
CAMEMBERT = XLM_ROBERTA._replace(
    classes=("Camembert",),
    model_types=("camembert",),
    mask_takes_space=True,
    renumber=_as_in_camembert,
)
DEBERTA = Recipe(
    model_kind="Unigram",
    classes=("DebertaV2",),
    model_types=("deberta-v2",),
    special_tokens={"bos": "[CLS]", "eos": "[SEP]", **BERT.special_tokens},
    pair=_BERT_PAIR,
    pipeline=_deberta,
)
ROBERTA = Recipe(
    model_kind="BPE",
    classes=("Roberta",),
    model_types=("roberta",),
    special_tokens=_FAIRSEQ,
    pair=_ROBERTA_PAIR,
    pipeline=_roberta,
    mask_takes_space=True,
    trimming=_roberta_trimming,
)
MPNET = Recipe(
    model_kind="WordPiece",
    classes=("MPNet",),
    model_types=("mpnet",),
    special_tokens=_FAIRSEQ | {"unk": "[UNK]"},
    pair=_ROBERTA_PAIR,
    pipeline=_bert,
    mask_takes_space=True,
    trimming=lambda _: {"trim_offsets": True, "add_prefix_space": False},
)
RECIPES = (BERT, ALBERT, XLM_ROBERTA, CAMEMBERT, DEBERTA, ROBERTA, MPNET)
