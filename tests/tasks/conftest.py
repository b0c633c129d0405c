import functools

import pytest

import edgebert
import tiny


@pytest.fixture(scope="session")
def task_file(tiny_checkpoint, tmp_path_factory):
    """`task_file(head, precision, family)` is a tiny checkpoint, converted for that task."""

    @functools.cache
    def converted(head, precision, family):
        path = tmp_path_factory.mktemp("task") / f"{head}.ebert"
        folder = tiny_checkpoint(family, head)
        edgebert.convert(folder, path, task=tiny.task_of(head), precision=precision)
        return path

    return lambda head, precision="fp32", family="bert": converted(head, precision, family)


@pytest.fixture(scope="session")
def original(tiny_checkpoint):
    """`original(head, text, pair)` is transformers' output for that checkpoint, and its input."""
    from transformers import AutoTokenizer

    @functools.cache
    def opened(family, head):
        tokenizer = AutoTokenizer.from_pretrained(tiny_checkpoint(family, head))
        return tokenizer, tiny.build_model(family, head)

    def output(head, text, pair=None, family="bert"):
        tokenizer, model = opened(family, head)
        (row,) = tokenizer(text, pair, truncation=True, max_length=tiny.MAX_LENGTH).encodings
        return tiny.torch_output(model, row.ids, row.type_ids, tiny.task_of(head)), row

    return output
