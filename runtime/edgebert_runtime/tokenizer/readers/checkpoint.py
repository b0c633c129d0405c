"""From the files of a checkpoint folder to one definition, as AutoTokenizer combines them."""

import base64
import os
from pathlib import Path
from typing import Any

from ..characters import WHITESPACE
from ..definition import Definition
from ..files import SENTENCEPIECE_FILES, SETTINGS_FILES, VOCABULARY_FILES
from .json_model import model_kind
from .json_reader import flatten, parse_object, read_document
from .problems import Problems, UnsupportedError, field
from .recipes import ALBERT, BERT, DEBERTA, RECIPES, ROBERTA, XLM_ROBERTA, Recipe
from .special_tokens import SpecialTokens, merge_special_tokens
from .spiece import read_spiece

Settings = dict[str, Any]

_RECIPES_BY_FILE = {
    "vocab.txt": BERT,
    "vocab.json": ROBERTA,
    "spiece.model": ALBERT,
    "sentencepiece.bpe.model": XLM_ROBERTA,
    "spm.model": DEBERTA,
}
_CLASSES_THAT_OBEY_THE_FILE = ("PreTrainedTokenizer", "TokenizersBackend")


def read_folder(folder: str | os.PathLike[str]) -> Definition:
    problems = Problems()
    files = _read_files(Path(folder), problems)
    source = next(name for name in VOCABULARY_FILES if name in files)
    document, config = files[source], files.get("tokenizer_config.json", {})
    _note_unsupported_options(config, source, problems)
    truncates_left = _truncates_left(config, document, problems)
    recipe, specials = None, SpecialTokens({}, [], set())
    with problems.reading("tokenizer_config.json"):
        recipe = _choose_recipe(files, source)
    with problems.reading("the list of special tokens"):
        specials = merge_special_tokens(
            files,
            recipe.special_tokens if recipe else {},
            document.get("control_tokens", []),
            mask_takes_space=bool(recipe and recipe.mask_takes_space),
        )
    trimming, is_rebuilt = None, False
    with problems.reading("the tokenizer's configuration"):
        if recipe:
            if source in SENTENCEPIECE_FILES:
                document = _renumbered(document, recipe)
            document = _rebuilt(document, recipe, config, specials)
            trimming, is_rebuilt = recipe.trimming(config), True
        else:
            document = _with_more_added_tokens(document, specials)
    if source != "tokenizer.json" and not is_rebuilt:
        raise problems.error()
    definition = read_document(document, problems)._replace(truncates_left=truncates_left)

    ids = {token.content: token.id for token in definition.added}
    if "pad" in specials.roles:
        definition = definition._replace(pad_id=ids.get(specials.roles["pad"], definition.pad_id))
    if "mask" in specials.roles:
        definition = definition._replace(mask_id=ids.get(specials.roles["mask"]))
    if recipe and not document.get("post_processor"):
        definition = _with_templates(definition, recipe, specials, problems)
        definition = definition._replace(trimming=trimming)
    return definition


def _read_files(folder: Path, problems: Problems) -> dict[str, Settings]:
    """The settings files, and the first vocabulary file in the shape of a tokenizer.json."""
    sources = [name for name in VOCABULARY_FILES if os.path.isfile(folder / name)]
    if not os.path.isdir(folder):
        problems.add(f"{folder} is not a folder")
    elif not sources:
        problems.add(f"{folder} holds none of {', '.join(VOCABULARY_FILES)}")
    needed = sources[:1]
    if needed == ["vocab.json"]:
        needed.append("merges.txt")
        if not os.path.isfile(folder / "merges.txt"):
            problems.add(f"{folder} holds vocab.json but not the merges.txt that belongs with it")
    files = {}
    for name in [*needed, *SETTINGS_FILES]:
        if os.path.isfile(folder / name):
            with problems.reading(name):
                files[name] = _parse(name, (folder / name).read_bytes())
    if not needed or not files.keys() >= set(needed):
        raise problems.error()
    if "merges.txt" in files:
        model = files["vocab.json"]["model"]
        model |= files.pop("merges.txt")
        # Nearly every longer token has its merge, and without them text is spelled out in bytes.
        if 2 * len(model["merges"]) < sum(len(token) > 1 for token in model["vocab"]):
            problems.add("merges.txt is damaged: it is too short for vocab.json")
    return files


def _parse(name: str, data: bytes) -> Settings:
    start = data[:200].lstrip().lower()
    if start.startswith(b"version https://git-lfs"):
        raise ValueError("it is a Git LFS pointer, so run `git lfs pull`")
    if start.startswith((b"<!doctype html", b"<html")):
        raise ValueError("it is a web page")
    if name in SENTENCEPIECE_FILES:
        return _from_spiece(data)
    if name == "vocab.txt":
        lines = data.decode().removesuffix("\n").split("\n")
        vocabulary = {line.rstrip(WHITESPACE): index for index, line in enumerate(lines)}
        return {"model": {"type": "WordPiece", "vocab": vocabulary}}
    text = data.decode("utf-8-sig")
    if name == "merges.txt":
        lines = [line.strip() for line in text.splitlines() if not line.startswith("#version")]
        return {"merges": list(filter(None, lines))}
    document = parse_object(text)
    if name == "vocab.json":
        return {"model": {"type": "BPE", "vocab": document}}
    if name == "tokenizer.json":
        field(document, "model", dict)
    return document


def _from_spiece(data: bytes) -> Settings:
    spiece = read_spiece(data)
    charsmap = base64.b64encode(spiece.charsmap).decode()
    precompiled = {"type": "Precompiled", "precompiled_charsmap": charsmap}
    return {
        "model": {"type": "Unigram", "vocab": spiece.vocabulary, "unk_id": spiece.unk_id},
        "normalizer": precompiled if charsmap else None,
        "control_tokens": spiece.control_tokens,
    }


def _note_unsupported_options(config: Settings, source: str, problems: Problems) -> None:
    names = ["split_special_tokens", "auto_map"]
    if source in SENTENCEPIECE_FILES:
        names += ["add_bos_token", "add_eos_token"]
    for name in names:
        if config.get(name):
            problems.add(f"tokenizer_config.json: {name} is not supported")


def _truncates_left(config: Settings, document: Settings, problems: Problems) -> bool:
    stored = document.get("truncation")
    direction = stored.get("direction", "Right") if isinstance(stored, dict) else "Right"
    side = config.get("truncation_side", "left" if direction == "Left" else "right")
    if side not in ("left", "right"):
        problems.add(f"tokenizer_config.json: truncation_side is {side!r}, not 'left' or 'right'")
    return bool(side == "left")


def _choose_recipe(files: dict[str, Settings], source: str) -> Recipe | None:
    """None means that tokenizer.json stands as it is."""
    model_config = files.get("config.json", {})
    stated = files.get("tokenizer_config.json", {}).get("tokenizer_class")
    name = str(stated or model_config.get("tokenizer_class") or "").removesuffix("Fast")
    if name:
        named = [recipe for recipe in RECIPES if name.removesuffix("Tokenizer") in recipe.classes]
        if not named and name not in _CLASSES_THAT_OBEY_THE_FILE:
            raise UnsupportedError(f"the class {name}")
    else:
        named = [r for r in RECIPES if model_config.get("model_type") in r.model_types]
    # A class that cannot read this kind of vocabulary is overruled by the files.
    if named and named[0].model_kind == model_kind(files[source]["model"]):
        return named[0]
    return _RECIPES_BY_FILE.get(source)


def _renumbered(document: Settings, recipe: Recipe) -> Settings:
    pieces, unk_id = document["model"]["vocab"], document["model"]["unk_id"]
    vocabulary = recipe.renumber(pieces)
    unk_id = [piece for piece, _ in vocabulary].index(pieces[unk_id][0])
    return document | {"model": {"type": "Unigram", "vocab": vocabulary, "unk_id": unk_id}}


def _rebuilt(
    document: Settings, recipe: Recipe, config: Settings, specials: SpecialTokens
) -> Settings:
    own_steps = flatten(document.get("normalizer"), "normalizers")
    precompiled = [step for step in own_steps if step["type"] == "Precompiled"]
    normalizers, pre_tokenizers = recipe.pipeline(config, precompiled[:1])
    kept = {k: v for k, v in document["model"].items() if k in ("vocab", "merges", "unk_id")}
    model = kept | {"type": recipe.model_kind}
    if recipe.model_kind == "WordPiece":
        model |= {
            "unk_token": specials.roles["unk"],
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        }
    return {
        "added_tokens": specials.added,
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": pre_tokenizers},
        "post_processor": document.get("post_processor") if recipe.keeps_template_of_file else None,
        "model": model,
    }


def _with_more_added_tokens(document: Settings, specials: SpecialTokens) -> Settings:
    """A token that is merely named elsewhere keeps the options that tokenizer.json gives it."""
    own = field(document, "added_tokens", list, default=[])
    settled = {field(token, "content", str) for token in own} - specials.listed
    more = [token for token in specials.added if token["content"] not in settled]
    return document | {"added_tokens": own + more}


def _with_templates(
    definition: Definition, recipe: Recipe, specials: SpecialTokens, problems: Problems
) -> Definition:
    ids = {token.content: token.id for token in definition.added}
    texts: dict[str, int | str] = {"A": "A", "B": "B"}
    slots = texts | {role: ids[token] for role, token in specials.roles.items() if token in ids}
    # transformers would invent an id for a missing one, and the model would answer nonsense.
    stated = set(definition.tokens) | specials.listed
    for role in dict.fromkeys(role for role, _ in recipe.pair if role not in texts):
        if role not in slots or specials.roles[role] not in stated:
            problems.add(f"the vocabulary lacks {specials.roles.get(role, f'a {role} token')}")
    problems.raise_any()
    pair = [(slots[role], type_id) for role, type_id in recipe.pair]
    return definition._replace(single=pair[:3], pair=pair)
