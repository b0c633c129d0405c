"""Writes a small data file and reads it back."""

from edgebert_converters.data import ReadOptions, read_examples


def read(path, content, *, labelled=False, allow_empty_labels=False, **options):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(
        read_examples(
            path, ReadOptions(**options), labelled=labelled, allow_empty_labels=allow_empty_labels
        )
    )


def texts(examples):
    return [example.text for example in examples]


def rows(examples):
    return [(example.text, example.label) for example in examples]
