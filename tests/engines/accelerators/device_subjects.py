"""The models that each row of the device table runs, and their distance from the float model."""

import functools
import json
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import edgebert
from edgebert_converters.built_in import sample_texts
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.data import ReadOptions, read_examples
from edgebert_converters.options import TARGETS
from edgebert_converters.packaging import engine_for
from edgebert_converters.tasks import task_for
from edgebert_converters.verify.compare import compare
from edgebert_converters.verify.samples import Text, draw, verified_rows
from edgebert_runtime.engines.base import Row
from edgebert_runtime.format.modelfile import ModelFile
from emulators import REAL_MODELS, STUDENTS, real_model, slow
from resources import shared_data

_RUNNER = Path(__file__).with_name("run_on_device.py")
_REAL = {*REAL_MODELS, *STUDENTS}


def subjects(**counts):
    """Run a test on each named model, with that many texts. Only the tiny ones are quick."""
    rows = [
        pytest.param(name, count, id=name, marks=[slow] if name in _REAL else [])
        for name, count in counts.items()
    ]
    return pytest.mark.parametrize(("subject", "count"), rows, indirect=["subject"])


@functools.cache
def load_subject(name, tiny_checkpoint, folder):
    """`tiny` is a BERT classifier, and `tiny_tagger` an ALBERT. Both have every target."""
    if name in _REAL:
        checkpoint, path = real_model(name, folder)
        data = shared_data("conll2003/dev.conll" if "ner" in name else "sst2/dev.tsv")
        texts = [example.text for example in read_examples(data, ReadOptions())]
    else:
        kind = ("bert", "single_label") if name == "tiny" else ("albert", "tagging")
        checkpoint, path, texts = tiny_checkpoint(*kind), folder / f"{name}.ebert", sample_texts()
        edgebert.convert(checkpoint, path, targets=TARGETS)
    return Subject(name, checkpoint, path, [drawn.text for drawn in draw(map(Text, texts))])


class Sample(NamedTuple):
    text: str
    row: Row


@dataclass
class Subject:
    name: str
    checkpoint: Path
    path: Path
    texts: list[str]

    def __post_init__(self):
        self.file = ModelFile.read(self.path)
        self.tokenizer = self.file.tokenizer()
        self._float = engine_for(load_checkpoint(str(self.checkpoint)).network)
        self._float_outputs = {}
        self._task = task_for(self.file.spec.head)
        self._model = self._task.model.without_engine(self.file.network(), self.tokenizer)

    def sample(self, text):
        """As much of a text as one row holds."""
        while len(rows := verified_rows(self._model, [Text(text)])) > 1:
            text = text[:-1]
        return Sample(text, *rows)

    def _read(self, samples, outputs):
        texts, left = [Text(sample.text) for sample in samples], iter(outputs)
        keywords = self._task.verified_with
        return self._task.readings(
            self._model, texts, lambda rows: list(islice(left, len(rows))), **keywords
        )

    def samples(self, count):
        return [self.sample(text) for text in self.texts[:count]]

    def distance(self, title, samples, outputs):
        """Compare with the float model, and print the figures that docs/benchmarks.md quotes."""
        known = self._float_outputs
        new = [sample for sample in samples if sample.text not in known]
        exact = self._float.run([sample.row for sample in new])
        known.update(zip((sample.text for sample in new), exact, strict=True))
        reference = [known[sample.text] for sample in samples]
        sides = zip(self._read(samples, reference), self._read(samples, outputs), strict=True)
        found = compare(self.file.spec.head, list(sides))
        answers = sum(label.count for label in found.labels.values())
        print(
            f"\n{self.name}, {title}: {len(samples)} texts, {answers} answers, "
            f"{len(found.changed)} texts changed, agreement {found.raw_agreement:.4f} "
            f"({found.agreement:.4f} without close calls), "
            f"error {found.logit_error:.4f} (limit {found.logit_error_limit:.4f})"
        )
        return found

    def distance_of(self, title, samples, run):
        return self.distance(title, samples, run([sample.row for sample in samples]))


def run_elsewhere(python, path, samples, device, engine, folder):
    """The device that another process says it ran on, and its outputs."""
    job = folder / "job.json"
    rows = [sample.row for sample in samples]
    job.write_text(
        json.dumps({"model": str(path), "device": device, "engine": engine, "rows": rows})
    )
    python(_RUNNER, job)
    result = json.loads(job.read_text())
    assert engine == result["engine"]
    return result["device"], [np.array(output, np.float32) for output in result["outputs"]]
