"""Rewrite runtime/native/generated/ from the Python that is the C library's reference.

Run `python -m tools.c_tables` on the oldest Python that edgebert supports, after any change to a
pattern, a word list or a threshold of the text rules.
"""

from pathlib import Path

from tools.c_tables import patterns, rules, unicode

FOLDER = Path(__file__).parents[2] / "runtime" / "native" / "generated"
HEADING = (
    "// Written by `python -m tools.c_tables`. Change the Python that it reads.\n#pragma once\n"
)


def headers() -> dict[str, str]:
    compiler = patterns.Compiler()
    parts = {
        "rules.h": [*rules.declarations(compiler), unicode.flags()],
        "patterns.h": compiler.tables(),
        "characters.h": unicode.character_tables(),
        "references.h": unicode.reference_tables(),
    }
    return {name: "\n".join([HEADING, *own]) for name, own in parts.items()}


if __name__ == "__main__":
    for name, content in headers().items():
        (FOLDER / name).write_text(content, encoding="ascii", newline="\n")
