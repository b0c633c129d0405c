"""Which format a file has, by its first bytes, its name and its first lines."""

import re

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.read_options import ReadOptions

from .columns import normalize
from .conll import looks_like_conll, looks_like_conllu
from .delimited import header_separator, looks_like_tsv
from .fasttext import looks_like_fasttext
from .json_files import STRING
from .source import TextSource
from .tables import known_names

EXTENSIONS = {
    ".csv": "csv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".conll": "conll",
    ".iob": "conll", ".iob2": "conll", ".bio": "conll", ".tsv": "tsv", ".tab": "tsv",
    ".xlsx": "xlsx", ".parquet": "parquet",
}  # fmt: skip
_NOT_TEXT = {
    b"\xd0\xcf\x11\xe0": "an xls, doc or password-protected file. Save it as xlsx, CSV or text",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"PAR1\x15": "a Parquet file, and not text. Let its format be detected",
    b"%PDF-": "a PDF. Save its text as plain text",
    b"{\\rtf": "an RTF document. Save it as plain text",
    b"version https://git-lfs": "a Git LFS pointer, not the data. Run git lfs pull",
    b"PK\x03\x04": "a zip archive, such as docx or xlsx, and not text. Save it as plain text",
}
_JSON_START = re.compile(rf"\s*+(?:(?:\[\s*)?\{{\s*{STRING}\s*:|(?:\[\s*){{1,2}}{STRING}\s*[,\]])")


def binary_format(start: bytes, options: ReadOptions) -> str | None:
    """None for a file of text."""
    kind = "parquet" if start[:5] == b"PAR1\x15" else "xlsx" if start[:4] == b"PK\x03\x04" else None
    if kind is None or options.input_format not in (None, kind):
        refuse_binary(start)
    return kind


def refuse_binary(start: bytes) -> None:
    for signature, advice in _NOT_TEXT.items():
        if start.startswith(signature):
            raise InputError(f"This is {advice}.")


def text_format(source: TextSource, suffix: str, options: ReadOptions) -> str:
    named = EXTENSIONS.get(suffix)
    if named not in (None, "tsv", "conll"):  # those two names are given to several formats
        return named
    sample = source.sample()
    lines = [line.strip() for line in sample if line.strip()]
    if named != "conll" and _JSON_START.match(source.head()):
        kind = "json"
    elif named is None and looks_like_fasttext(lines):
        kind = "fasttext"
    elif "nlu:" in lines and any(line.startswith("- intent:") for line in lines):
        raise InputError(
            "This is Rasa's YAML. Save it as a CSV with each example under 'text', less its "
            "entity markup, and its intent under 'label'."
        )
    elif looks_like_conll(sample):
        kind = "conll"
    elif looks_like_conllu(sample) and not options.columns:
        raise InputError("This is CoNLL-U, a treebank. Save each word and its tag as CoNLL.")
    elif named or looks_like_tsv(sample, source.encoding):
        kind = named or "tsv"
    elif options.columns or (len(lines) > 1 and lines[0].casefold() == "text"):
        kind = "csv"
    elif found := header_separator(sample, options):
        kind, (separator, header) = "csv", found
        names = known_names(header) | ({"id"} & set(map(normalize, header)))
        if len(names) < 2 and separator in ",;" and str(header[1])[:1] == " ":  # "Comment, please"
            raise InputError(
                f"This may be a table, or prose. Give {option('input_format', 'csv')} or text."
            )
    else:
        return "text"
    if kind != named:
        options.note(f"The format is taken to be {kind}.", option("input_format"))
    return kind
