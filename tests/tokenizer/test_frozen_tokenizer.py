"""A frozen app holds the readers of checkpoints only if it calls them. This installs packages."""

import pytest

import tiny
from test_installed import CLASSIFIER, Environment, wheel  # noqa: F401

pytestmark = pytest.mark.slow

RUNS = """
import importlib.util, sys, edgebert
edgebert.load(sys.argv[1])("Ada")
print(importlib.util.find_spec("edgebert_runtime.tokenizer.readers"))
"""
READS = """
import sys, edgebert
def main():
    tokenizer = edgebert.Tokenizer.from_pretrained(sys.argv[1])
    print(tokenizer.from_json(tokenizer.to_json()).vocab_size)
main()
"""


def test_only_an_app_that_reads_a_tokenizer_gets_the_readers(wheel, tmp_path):  # noqa: F811
    environment = Environment(tmp_path).install("--no-deps", wheel).install("numpy", "pyinstaller")

    def frozen(name, code, argument):
        (tmp_path / f"{name}.py").write_text(code, "utf-8")
        environment.run("pyinstaller", f"{name}.py")
        return environment.run(tmp_path / "dist" / name / name, argument).strip()

    tiny.save_tokenizer(tmp_path / "saved")
    assert frozen("runs", RUNS, CLASSIFIER) == "None"
    assert frozen("reads", READS, tmp_path / "saved") == str(len(tiny.vocabulary()))
