"""The docs' Python runs, page by page, with tiny random models under the names that it uses.

A page's blocks share their variables. What an example leaves to the reader, such as `texts`,
comes from `readers_variables`.
"""

import ast
import functools
import re
import shutil
import socket
import sys

import numpy as np
import pytest
from doc_pages import PAGES, ROOT, blocks, spans

import edgebert
import tiny
from edgebert_converters.built_in import sample_texts
from edgebert_converters.training.options import DEFAULT_STUDENT

# A word in a model's name, and the head that the model then has. Any other is a classifier.
HEADS = {
    "ner": "tagging",
    "marco": "reranking",
    "minilm": "bare",
    "albert": "bare",
    "squad": "answering",
    "swag": "multiple-choice",
    "bert": "fill-mask",
}
TEXTS = sample_texts()[:60]
ROWS = [{"text": text, "label": "ab"[at % 2]} for at, text in enumerate(TEXTS)]
# Random weights learn nothing worth waiting for.
BRIEF_TRAINING = {"epochs": 1, "precision": "fp32"}


def head_of(name):
    words = re.split(r"\W", name.lower())
    return next((head for word, head in HEADS.items() if word in words), "single_label")


def readers_variables(code):
    variables = {
        "edgebert": edgebert,
        "np": np,
        **dict.fromkeys(("text", "query", "reply"), "Ada moved to Paris."),
        **dict.fromkeys(("texts", "notes", "passages"), TEXTS),
        "labels": [row["label"] for row in ROWS],
        "more_rows": ROWS,
    }
    if re.search(r"\btag\b", code):
        variables["tag"] = edgebert.Tagger("ner.ebert")
    return variables


class MoreRows(ast.NodeTransformer):
    """In `[row, ...]`, the dots stand for more rows."""

    def visit_List(self, node):
        if node.elts and getattr(node.elts[-1], "value", None) is ...:
            node.elts[-1] = ast.Starred(ast.Name("more_rows", ast.Load()), ast.Load())
        return node


@pytest.fixture
def run_page(task_file, tmp_path, monkeypatch):
    """Runs a page in a folder that is also the package `myapp`. A Hub name is a folder in it."""
    folder = tmp_path / "myapp"
    tiny.save_tokenizer(folder / "path/to/bert-base-uncased")
    (folder / "__init__.py").touch()
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(tmp_path)

    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_: pytest.fail(f"looked up {host}"))
    monkeypatch.setattr(edgebert, "train", functools.partial(edgebert.train, **BRIEF_TRAINING))
    lenient = functools.partial(edgebert.distill, **BRIEF_TRAINING, min_agreement=0, augment=0)
    monkeypatch.setattr(edgebert, "distill", lenient)
    monkeypatch.setenv("ANONYMIZED_TELEMETRY", "False")  # Chroma's

    def run(page, text):
        code = blocks(text, "python", "py")
        for name in {"ner", *re.findall(r"([\w-]+)\.ebert", "".join(code))}:
            shutil.copy(task_file(head_of(name)), f"{name}.ebert")
        for name in {DEFAULT_STUDENT, *re.findall(r'"([\w-]+/[\w.-]+)"', "".join(code))}:
            tiny.save_checkpoint(folder / name, "bert", head_of(name), num_hidden_layers=4)
        variables = readers_variables("".join(code))
        for block in code:
            tree = ast.fix_missing_locations(MoreRows().visit(ast.parse(block)))
            exec(compile(tree, ROOT / page, "exec"), variables)

    yield run
    sys.modules.pop("myapp", None)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(PAGES[page], "python", "py")])
def test_a_pages_examples_run(page, run_page):
    run_page(page, PAGES[page])


def test_an_example_fails_when_a_name_in_it_has_gone(run_page):
    with pytest.raises(AttributeError, match="gone"):
        run_page("page.md", '```python\nedgebert.load("ner.ebert").gone\n```')


def test_the_classes_and_functions_named_in_sentences_exist():
    pattern = re.compile(r"edgebert\.([A-Z]\w*|\w+(?=\())")
    named = {name for text in PAGES.values() for name in pattern.findall(" ".join(spans(text)))}
    assert "load" in named
    assert named <= set(edgebert.__all__)
