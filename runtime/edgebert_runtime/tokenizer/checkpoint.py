"""From the files of a checkpoint folder to one definition, as AutoTokenizer combines them."""

import base64
import os
from pathlib import Path
from typing import Any

from .characters import WHITESPACE
from .definition import Definition
from .json_reader import flatten, model_kind, parse_object, read_document
from .problems import Problems, UnsupportedError, field
from .recipes import ALBERT, BERT, RECIPES, Recipe
from .special_tokens import SpecialTokens, merge_special_tokens
from .spiece import read_spiece

Settings = dict[str, Any]

_VOCABULARY_FILES = ("tokenizer.json", "vocab.txt", "spiece.model")
_SETTINGS_FILES = (
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "config.json",
)
_CLASSES_THAT_OBEY_THE_FILE = ("PreTrainedTokenizer", "TokenizersBackend")


def read_folder(folder: str | os.PathLike[str]) -> Definition:
    problems = Problems()
    files = _read_files(Path(folder), problems)
    source = next(name for name in _VOCABULARY_FILES if name in files)
    document, config = files[source], files.get("tokenizer_config.json", {})
    _note_unsupported_options(config, source, problems)
    recipe, specials = None, SpecialTokens({}, [], set())
    with problems.reading("tokenizer_config.json"):
        recipe = _choose_recipe(files, source)
    with problems.reading("the list of special tokens"):
        defaults = recipe.special_tokens if recipe else {}
        specials = merge_special_tokens(files, defaults, document.get("control_tokens", []))
    with problems.reading("the tokenizer's configuration"):
        if recipe:
            document = _rebuilt(document, recipe, config, specials)
        else:
            document = _with_more_added_tokens(document, specials)
    if source != "tokenizer.json" and not recipe:
        raise problems.error()
    definition = read_document(document, problems)

    ids = {token.content: token.id for token in definition.added}
    if "pad" in specials.roles:
        definition = definition._replace(pad_id=ids.get(specials.roles["pad"], definition.pad_id))
    if recipe and not document.get("post_processor"):
        definition = _with_templates(definition, recipe, specials, problems)
    return definition


def _read_files(folder: Path, problems: Problems) -> dict[str, Settings]:
    """The settings files, and the first vocabulary file in the shape of a tokenizer.json."""
    sources = [name for name in _VOCABULARY_FILES if os.path.isfile(folder / name)]
    if not os.path.isdir(folder):
        problems.add(f"{folder} is not a folder")
    elif not sources:
        problems.add(f"{folder} holds none of {', '.join(_VOCABULARY_FILES)}")
    files = {}
    for name in [*sources[:1], *_SETTINGS_FILES]:
        if os.path.isfile(folder / name):
            with problems.reading(name):
                files[name] = _parse(name, (folder / name).read_bytes())
    if not sources or sources[0] not in files:
        raise problems.error()
    return files


def _parse(name: str, data: bytes) -> Settings:
    start = data[:200].lstrip().lower()
    if start.startswith(b"version https://git-lfs"):
        raise ValueError("it is a Git LFS pointer, so run `git lfs pull`")
    if start.startswith((b"<!doctype html", b"<html")):
        raise ValueError("it is a web page")
    if name == "spiece.model":
        return _from_spiece(data)
    if name == "vocab.txt":
        lines = data.decode().removesuffix("\n").split("\n")
        vocabulary = {line.rstrip(WHITESPACE): index for index, line in enumerate(lines)}
        return {"model": {"type": "WordPiece", "vocab": vocabulary}}
    document = parse_object(data.decode("utf-8-sig"))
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
    if source == "spiece.model":
        names += ["add_bos_token", "add_eos_token"]
    for name in names:
        if config.get(name):
            problems.add(f"tokenizer_config.json: {name} is not supported")
    if config.get("truncation_side", "right") != "right":
        problems.add("tokenizer_config.json: truncation_side other than 'right' is not supported")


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
    return {"vocab.txt": BERT, "spiece.model": ALBERT}.get(source)


def _rebuilt(
    document: Settings, recipe: Recipe, config: Settings, specials: SpecialTokens
) -> Settings:
    own_steps = flatten(document.get("normalizer"), "normalizers")
    precompiled = [step for step in own_steps if step["type"] == "Precompiled"]
    normalizers, pre_tokenizers = recipe.pipeline(config, precompiled[:1])
    model = document["model"] | {"type": recipe.model_kind}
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
