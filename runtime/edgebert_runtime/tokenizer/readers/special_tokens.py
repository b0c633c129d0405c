"""Merging what four files say about added and special tokens, in transformers' order."""

from typing import Any, NamedTuple

from .problems import field

Settings = dict[str, Any]

_ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")


class SpecialTokens(NamedTuple):
    # From a role such as "cls" to its token.
    roles: dict[str, str]
    # Entries for the "added_tokens" of a tokenizer.json, in the order that decides their ids.
    added: list[Settings]
    # The added tokens that some file gives an id.
    listed: set[str]


def merge_special_tokens(
    files: dict[str, Settings],
    defaults: dict[str, str],
    control_tokens: list[str],
    *,
    mask_takes_space: bool,
) -> SpecialTokens:
    config = files.get("tokenizer_config.json", {})
    settings = {f"{role}_token": token for role, token in defaults.items()} | config
    extra = _listed(config.get("extra_special_tokens") or config.get("additional_special_tokens"))
    is_legacy = "added_tokens_decoder" not in config
    if is_legacy:
        token_map = files.get("special_tokens_map.json", {})
        settings |= token_map
        extra += _listed(token_map.get("extra_special_tokens"))
    if mask_takes_space and isinstance(mask := settings.get("mask_token"), str):
        settings["mask_token"] = {"content": mask, "lstrip": True}
    named = {role: _entry(token) for role in _ROLES if (token := settings.get(f"{role}_token"))}
    custom = [
        token
        for key, token in settings.items()
        if key.endswith("_token") and key[:-6] not in _ROLES and isinstance(token, str)
    ]
    specials = [*named.values(), *map(_entry, custom + extra)]
    special_names = {entry["content"] for entry in specials}

    if is_legacy:
        by_id = _legacy_entries(files, special_names)
    else:
        records = field(config, "added_tokens_decoder", dict).items()
        by_id = {int(token_id): _entry(record, special=False) for token_id, record in records}
    added = {entry["content"]: entry for _, entry in sorted(by_id.items())}
    listed = set(added)
    late = control_tokens or _listed(settings.get("additional_special_tokens"))
    for entry in specials + ([] if extra else list(map(_entry, late))):
        added.setdefault(entry["content"], entry)
    roles = {role: entry["content"] for role, entry in named.items()}
    return SpecialTokens(roles, list(added.values()), listed)


def _legacy_entries(files: dict[str, Settings], special_names: set[str]) -> dict[int, Settings]:
    by_id = {
        int(token_id): _entry(content, special=content in special_names)
        for content, token_id in files.get("added_tokens.json", {}).items()
    }
    for record in field(files.get("tokenizer.json", {}), "added_tokens", list, default=[]):
        by_id[field(record, "id", int)] = _entry(record, special=False)
    return by_id


def _listed(tokens: Any) -> list[Any]:
    return list(tokens.values() if isinstance(tokens, dict) else tokens or [])


def _entry(token: Any, special: bool = True) -> Settings:
    """A token, given as a string or an object, with every option spelled out."""
    record = {"content": token} if isinstance(token, str) else token
    special = field(record, "special", bool, default=False) or special
    defaults = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": not special}
    options = {name: field(record, name, bool, default=value) for name, value in defaults.items()}
    return {"content": field(record, "content", str), "special": special, **options}
