"""Lists and objects that JSON or pandas wrote into a table's cell."""

import ast
import json
import re
from contextlib import suppress
from types import EllipsisType
from typing import Any

from edgebert_runtime.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*["]"""
_STRING = re.compile(rf"""({_QUOTED})(\s+(?=['"]))?""")
# No plain label starts like these, so such a cell is damaged if it does not parse.
_SURE_START = re.compile(
    rf"""\s*(?:
        [\[{{] [\[({{\s]* ["']                 # ['a'   [{{"a"
        | \( (?:{_QUOTED}) ,                   # ('a',
        | [\[({{]+ (?:np\.\w+|array) \(        # [np.str_(
        | \[ \s* [\[(] \d+ ,                   # [[0,
        | \[ [\d\s,.-]+ (?:\s\.\.\.|$)         # numbers that break off
    )""",
    re.VERBOSE,
)
# These may also be labels, such as the range [0, 10).
_POSSIBLE_START = re.compile(r"\s*(?:\[\s*[][({]|\[[\d\s.-]+[],]|(?:set)?\(\))")


def may_hold_list(cell: object) -> bool:
    return isinstance(cell, str) and bool(_SURE_START.match(cell) or _POSSIBLE_START.match(cell))


def cell_structure(cell: Any) -> object:
    """The cell's list or object; any other cell, and a damaged list, as it is."""
    if may_hold_list(cell):
        for parse in (json.loads, _python_value):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(cell)
    return cell


def undamaged_structure(cell: object) -> object:
    if isinstance(structure := cell_structure(cell), str) and _SURE_START.match(structure):
        raise InputError(
            "A list is cut short or damaged. Spreadsheets cut long cells, "
            "and NumPy shortens long arrays. Correct the cell, or save as JSON Lines or Parquet."
        )
    return structure


def _python_value(text: str) -> object:
    """NumPy writes its arrays with no commas, as ['a' 'b']."""
    if re.fullmatch(r"\s*\[[\d\s.-]+\]\s*", text):
        text = f"[{','.join(text.strip()[1:-1].split())}]"
    with_commas = _STRING.sub(lambda found: found[1] + ("," if found[2] else ""), text)
    return _literal(ast.parse(with_commas.strip(), mode="eval").body)


def _literal(node: ast.expr) -> object:
    """As JSON would hold it. Nothing is called: array([1], dtype=int32) is only unwrapped."""
    match node:
        case ast.Call(ast.Name("array") | ast.Attribute(ast.Name("np")), [value]):
            return _literal(value)
        case ast.Call(ast.Name("set"), []):
            return []
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [_literal(item) for item in items]
        case ast.Dict(keys, values):
            return {key and _literal(key): _literal(v) for key, v in zip(keys, values, strict=True)}
        case ast.Constant(EllipsisType()):
            raise ValueError("Items are left out.")
    return ast.literal_eval(node)
