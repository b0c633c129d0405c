"""How far long work has come. The command line draws it on a terminal, and nothing else does."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

Item = TypeVar("Item")
# While it is entered, it is told how much of the total is done.
Bar = AbstractContextManager[Callable[[float], None]]

draw: Callable[[str, float], Bar] | None = None  # set while a command runs on a terminal

_PARTS = 20


def bar(what: str, total: float) -> Bar:
    return draw(what, total) if draw and total else nullcontext(lambda done: None)


def tracked(items: Collection[Item], what: str) -> Iterator[Item]:
    return counted(items, what, len(items))


def counted(items: Iterable[Item], what: str, total: int) -> Iterator[Item]:
    """An item is done once the next one is asked for."""
    with bar(what, total) as reach:
        for done, item in enumerate(items, 1):
            yield item
            reach(done)


def in_parts(items: Sequence[Item], what: str) -> Iterator[Sequence[Item]]:
    """For work that is quickest in one piece, which it stays unless a bar is drawn."""
    size = len(items) // (_PARTS if draw else 1) + 1
    return tracked([items[at : at + size] for at in range(0, len(items), size)], what)
