"""What every regular expression in the project must keep to."""

import importlib
import pkgutil
import re
from re import _parser

import edgebert_converters.data
import edgebert_runtime


def patterns_in(value):
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from patterns_in(item)


def possessive_bodies(tree):
    if isinstance(tree, tuple) and tree and tree[0] is _parser.POSSESSIVE_REPEAT:
        yield [str(kind) for kind, _ in tree[1][2]]
    if isinstance(tree, list | tuple | _parser.SubPattern):
        for part in tree:
            yield from possessive_bodies(part)


def test_a_possessive_repeat_of_a_group_is_written_atomically():
    """Before 3.11.5, as in Debian 12, `(?:ab?c)*+` takes all of "aca". `(?>ab?c)*+` is right."""
    safe = [["LITERAL"], ["NOT_LITERAL"], ["IN"], ["ANY"], ["GROUPREF"], ["ATOMIC_GROUP"]]
    groups = 0
    for package in (edgebert_runtime, edgebert_converters.data):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            for pattern in patterns_in(list(vars(importlib.import_module(found.name)).values())):
                for body in possessive_bodies(_parser.parse(pattern.pattern, pattern.flags)):
                    assert body in safe, pattern.pattern
                    groups += body == ["ATOMIC_GROUP"]
    assert groups > 15
