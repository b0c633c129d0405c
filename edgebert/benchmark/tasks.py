"""How each task's model is called, and what it needs of a text."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from edgebert_runtime.format.spec import Head


class Input(NamedTuple):
    text: str
    pair: str | None = None


class Usage(NamedTuple):
    pairs: Literal["never", "optional", "always"]
    call: Callable[[Any, Sequence[str], Sequence[Any]], object]  # model, texts, their pairs
    needs_mask: bool = False


USAGES = {
    "classification": Usage("optional", lambda m, texts, pairs: m.batch(texts, pairs=pairs)),
    "tagging": Usage("never", lambda m, texts, _: m.batch(texts)),
    "embedding": Usage("never", lambda m, texts, _: m.batch(texts)),
    "fill-mask": Usage("never", lambda m, texts, _: m.batch(texts), needs_mask=True),
    "answering": Usage("always", lambda m, texts, pairs: m.batch(texts, pairs)),
    "reranking": Usage("always", lambda m, texts, pairs: m.batch(texts, [[p] for p in pairs])),
    "multiple-choice": Usage(  # a choice takes two options at the least
        "always", lambda m, texts, pairs: m.batch(texts, [[p, p] for p in pairs])
    ),
}


def task_of(head: Head) -> str:
    return "reranking" if head.reranks else head.task
