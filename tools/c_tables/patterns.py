"""Compile Python's regular expressions into the graph that runtime/native/text/pattern.c walks.

A node tests something and names the node that follows it. Equal nodes are stored once.
"""

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from re import _compiler, _parser
from typing import Any, NamedTuple

from tools.c_tables.writing import array

# As pattern.c numbers and explains them.
ACCEPT, FAIL, EITHER, GREEDY, LAZY, POSSESSIVE, LOOP, AHEAD, NOT_AHEAD = range(9)
BEHIND, NOT_BEHIND, BOUNDARY, END, OPEN, CLOSE, SAME = range(9, 16)
UNBOUNDED = 255
# Past ASCII, a class such as \w can tell only these apart: space, digit, letter and the rest.
_CLASSES = (
    "".join(filter(str.isspace, map(chr, range(128, 0x3001)))),
    "\u0663",
    "\u0416",
    "\u2603",
)
_SINGLE = ("LITERAL", "NOT_LITERAL", "IN", "ANY")
_RUNS = {"MAX_REPEAT": GREEDY, "MIN_REPEAT": LAZY, "POSSESSIVE_REPEAT": POSSESSIVE}

Item = tuple[Any, Any]


class Characters(NamedTuple):
    low: int  # a bit for each code point of ASCII
    classes: int  # a bit for each of _CLASSES
    exceptions: tuple[int, ...] = ()  # the code points at which the classes' answer flips


class Node(NamedTuple):
    operation: int
    least: int = 0
    most: int = 0
    characters: int = 0
    body: int = 0
    following: int = 0

    def packed(self) -> tuple[int, int, int, int]:
        """A node has a set or a body, but for EITHER, which has no counts."""
        counts = self.least << 8 | self.most
        if self.operation in (LOOP, AHEAD, NOT_AHEAD, BEHIND, NOT_BEHIND):
            assert counts < 1 << 12
            return self.operation, counts, self.body, self.following
        return self.operation, self.characters, self.body or counts, self.following


class Compiler:
    def __init__(self) -> None:
        self._nodes = [Node(ACCEPT), Node(FAIL)]
        self._numbers = {node: at for at, node in enumerate(self._nodes)}
        self._sets = [Characters(0, 0)]  # set 0 stands for "not known"
        self._firsts: dict[int, Characters | None] = {}

    def add(self, pattern: re.Pattern[str], *, gives_back: bool = True) -> int:
        """Its first node. Only group 1 is kept.

        C bounds its recursion, so a repeat of more than one character must be bounded or
        possessive. `gives_back=False` makes it possessive, where that changes no match.
        """
        self._gives_back = gives_back
        parsed = _parser.parse(pattern.pattern, pattern.flags)
        return self._either(self._sequence(parsed, pattern.flags, ACCEPT), FAIL)

    def tables(self) -> list[str]:
        flips: list[int] = []
        starts: dict[tuple[int, ...], int] = {}
        sets = []
        for low, classes, exceptions in self._sets:
            words = [low >> 32 * n & 0xFFFFFFFF for n in range(4)]
            if exceptions not in starts:
                starts[exceptions] = len(flips)
                flips += exceptions
            sets.append((words, classes, starts[exceptions], starts[exceptions] + len(exceptions)))
        return [
            array("PackedNode NODES", map(Node.packed, self._nodes)),
            array("Set SETS", sets),
            array("Char SET_FLIPS", flips),
        ]

    def _node(self, operation: int, following: int, **fields: int) -> int:
        node = Node(operation, following=following, **fields)
        if node not in self._numbers:
            self._numbers[node] = len(self._nodes)
            self._nodes.append(node)
        return self._numbers[node]

    def _set(self, characters: Characters | None) -> int:
        if characters is None:
            return 0
        if characters not in self._sets[1:]:
            self._sets.append(characters)
        return self._sets.index(characters, 1)

    def _either(self, first: int, second: int) -> int:
        return self._node(EITHER, second, body=first, characters=self._set(self._first(first)))

    def _sequence(self, items: Sequence[Item], flags: int, following: int) -> int:
        for item in reversed(list(items)):
            following = self._item(item, flags, following)
        return following

    def _item(self, item: Item, flags: int, following: int) -> int:
        kind, value = str(item[0]), item[1]
        if kind in _SINGLE:
            characters = self._set(_characters(item, flags))
            return self._node(POSSESSIVE, following, least=1, most=1, characters=characters)
        if kind in _RUNS:
            return self._repeat(_RUNS[kind], *value, flags, following)
        if kind == "BRANCH":
            ways = [self._sequence(way, flags, following) for way in value[1]]
            return reduce(lambda rest, way: self._either(way, rest), reversed(ways))
        if kind == "SUBPATTERN":
            group, added, removed, body = value
            flags = (flags | added) & ~removed
            if group != 1:
                return self._sequence(body, flags, following)
            return self._node(OPEN, self._sequence(body, flags, self._node(CLOSE, following)))
        if kind == "ATOMIC_GROUP":
            body = self._sequence(value, flags, ACCEPT)
            return self._node(LOOP, following, least=1, most=1, body=body)
        if kind in ("ASSERT", "ASSERT_NOT"):
            direction, body = value
            operation = (AHEAD if direction > 0 else BEHIND) + (kind == "ASSERT_NOT")
            width = 0 if direction > 0 else body.getwidth()[0]
            start = self._sequence(body, flags, ACCEPT)
            return self._node(operation, following, least=width, body=start)
        if (kind, str(value)) == ("AT", "AT_BOUNDARY"):
            word = _characters(_parser.parse(r"\w")[0], flags)
            return self._node(BOUNDARY, following, characters=self._set(word))
        if (kind, str(value)) == ("AT", "AT_END_STRING"):
            return self._node(END, following)
        if (kind, value) == ("GROUPREF", 1):
            return self._node(SAME, following)
        raise ValueError(f"pattern.c has nothing for {kind} {value}")

    def _repeat(
        self, run: int, least: int, most: int, body: Sequence[Item], flags: int, following: int
    ) -> int:
        assert most < UNBOUNDED or most == _parser.MAXREPEAT
        most = min(most, UNBOUNDED)
        if len(body) == 1 and str(body[0][0]) in _SINGLE:
            characters = self._set(_characters(body[0], flags))
            return self._node(run, following, least=least, most=most, characters=characters)
        if run == POSSESSIVE or (most == UNBOUNDED and not self._gives_back):
            is_atomic = len(body) == 1 and str(body[0][0]) == "ATOMIC_GROUP"  # as each turn is
            start = self._sequence(body[0][1] if is_atomic else body, flags, ACCEPT)
            return self._node(LOOP, following, least=least, most=most, body=start)
        if most == UNBOUNDED:
            raise ValueError(f"Bound this repeat, or make it possessive: {body}")
        start = following
        for _ in range(most - least):
            again = self._sequence(body, flags, start)
            start = self._either(*((again, following) if run == GREEDY else (following, again)))
        for _ in range(least):
            start = self._sequence(body, flags, start)
        return start

    def _first(self, at: int) -> Characters | None:
        """At least all that a match from this node can start with. None if it can be empty."""
        if at not in self._firsts:
            node = self._nodes[at]
            if node.operation in (ACCEPT, SAME):
                ways: list[Characters | None] = [None]
            elif node.operation == FAIL:
                ways = []
            elif node.operation in (EITHER, LOOP):
                ways = [self._first(node.body)]
                ways += [] if node.least else [self._first(node.following)]
            elif node.operation in _RUNS.values():
                ways = [self._sets[node.characters]]
                ways += [] if node.least else [self._first(node.following)]
            else:
                ways = [self._first(node.following)]
            self._firsts[at] = _union(ways)
        return self._firsts[at]


def _union(ways: list[Characters | None]) -> Characters | None:
    low = classes = 0
    for way in ways:
        if way is None:
            return None
        low |= way.low
        classes |= 15 if way.exceptions else way.classes
    return Characters(low, classes)


def _characters(item: Item, flags: int) -> Characters:
    """Python's own matcher says which characters an item takes."""
    assert flags & re.ASCII or not flags & re.IGNORECASE, "cases past ASCII are not compiled"
    takes = _compiler.compile(_parser.SubPattern(_parser.State(), [item]), flags).fullmatch
    named = {code for code in _named(item) if code > 127}
    # A character that the item does not name speaks for its class.
    answers = [bool(takes(min(some, key=lambda c: ord(c) in named))) for some in _CLASSES]
    assert named.isdisjoint(map(ord, _CLASSES[1:]))
    flipped = {code for code in named if bool(takes(chr(code))) != answers[_class(chr(code))]}
    return Characters(
        sum(bool(takes(chr(code))) << code for code in range(128)),
        sum(answer << at for at, answer in enumerate(answers)),
        tuple(sorted(flipped ^ {code + 1 for code in flipped})),
    )


def _class(character: str) -> int:
    return [character.isspace(), character.isdecimal(), character.isalnum(), True].index(True)


def _named(item: Item) -> Iterator[int]:
    kind, value = str(item[0]), item[1]
    if kind in ("LITERAL", "NOT_LITERAL"):
        yield value
    elif kind == "RANGE":
        yield from range(value[0], value[1] + 1)
    elif kind == "IN":
        for part in value:
            yield from _named(part)
