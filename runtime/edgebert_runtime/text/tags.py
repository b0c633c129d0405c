"""Entity spans from a tag per word, in any of the usual schemes."""

import functools
from collections.abc import Iterable, Sequence

# BILOU's L and U, and BMES's M, are other names for E, S and I. Lower case counts for b and i
# alone, because "e-mail" is more likely a type than the end of a "mail".
_PREFIXES = {
    "B": "B", "I": "I", "E": "E", "S": "S", "L": "E", "U": "S", "M": "I", "b": "B", "i": "I",
}  # fmt: skip
_UNNAMED_TYPE = "ENTITY"
# Early training scripts gave these tags to a word's later tokens and to the special ones.
_NO_ENTITY = ("X", "[CLS]", "[SEP]", "[PAD]", "<s>", "</s>", "<pad>")


@functools.lru_cache(maxsize=4096)
def split_tag(tag: str) -> tuple[str, str]:
    """A tag's prefix (B, I, E, S or O) and entity type.

    "U-PER" -> ("S", "PER"), "creative-work" -> ("I", "creative-work"), "O" -> ("O", "").
    """
    if tag in ("O", "o", ""):
        return "O", ""
    if tag in ("B", "I", "E", "S"):
        return tag, _UNNAMED_TYPE
    if len(tag) > 2:
        if tag[1] in "-_" and tag[0] in _PREFIXES:
            return _PREFIXES[tag[0]], tag[2:]
        if tag[-2] in "-_" and tag[-1] in "BI":  # Korean models write PER-B
            return tag[-1], tag[:-2]
    return "I", tag


def split_tags(labels: Iterable[str]) -> list[tuple[str, str]]:
    """`split_tag` for all of a model's labels. Among parts of speech, X is a tag like any other."""
    tags = {label: split_tag(label) for label in labels}
    if any(kind not in ("", label) for label, (_, kind) in tags.items()):  # some have a prefix
        tags |= dict.fromkeys(tags.keys() & set(_NO_ENTITY), ("O", ""))
    return list(tags.values())


def spans(tags: Sequence[str]) -> list[tuple[str, int, int]]:
    """The entities as (type, first index, one past the last index).

    Lenient, like conlleval: an I or E that continues nothing starts an entity.
    """
    found = []
    open_type: str | None = None
    start = 0
    for index, tag in enumerate(tags):
        prefix, entity_type = split_tag(tag)
        if open_type is not None and (prefix in "BSO" or entity_type != open_type):
            found.append((open_type, start, index))
            open_type = None
        if prefix == "O":
            continue
        if open_type is None:
            open_type, start = entity_type, index
        if prefix in "ES":
            found.append((entity_type, start, index + 1))
            open_type = None
    if open_type is not None:
        found.append((open_type, start, len(tags)))
    return found
