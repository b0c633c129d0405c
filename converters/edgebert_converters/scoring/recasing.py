"""Decide whether a tagger's file restores capitals, by trying it."""

from collections.abc import Iterable, Sequence
from itertools import islice

from edgebert_converters.scoring.metrics import Span, entity_scores
from edgebert_runtime.tasks.tagging.readings import can_recase
from edgebert_runtime.tasks.tagging.tagger import Tagger
from edgebert_runtime.text.recasing import in_lower_case, in_upper_case, is_caseless

_TEXTS, _LONGEST_TEXT = 50, 300


def should_recase(tag: Tagger, texts: Iterable[str]) -> bool:
    """Whether restoring brings the entities of recased texts closer to those of the originals.

    Only texts with a capital after their first letter can tell. With none, the answer is no.
    """
    if not can_recase(tag.labels, tag.tokenizer):
        return False
    starts = (text[:_LONGEST_TEXT] for text in texts)
    telling = (text for text in starts if not is_caseless(text[1:]) and text != text.lower())
    originals = list(islice(telling, _TEXTS))
    expected = _entities(tag, originals, recase=False)
    if not any(expected):
        return False
    copies = [*map(in_lower_case, originals), *map(in_upper_case, originals)]
    typed, restored = (
        entity_scores(2 * expected, _entities(tag, copies, recase))["f1"]
        for recase in (False, True)
    )
    return bool(restored > typed)


def _entities(tag: Tagger, texts: Sequence[str], recase: bool) -> list[list[Span]]:
    found = tag.batch(texts, recase=recase)
    return [[(entity.label, entity.start, entity.end) for entity in row] for row in found]
