"""The recipe in docs/development.md: a new task touches four files."""

import json
import os
import shutil
from pathlib import Path

import edgebert
from processes import python

ROOT = Path(edgebert.__file__).parents[1]

RUNTIME_CLASS = """
from edgebert_runtime.engines.base import Row
from edgebert_runtime.tasks.model import Model


class Counter(Model):
    task = "counting"

    def batch(self, texts):
        return self.process([(text, None) for text in texts], self.rows, self.decode)

    def rows(self, text, pair=None):
        yield Row(*self.tokenizer.frame(self.tokenizer.ids(text), max_length=self.max_length)), None

    def decode(self, ran):
        for _, _, outputs in ran:
            yield sum(int(logits[1:-1].argmax(axis=1).astype(bool).sum()) for logits, _ in outputs)
"""
FILE_RECORD = """
TASKS["counting"] = TaskFormat("counter.Counter", "a counter", "token logits", since=3)
"""
CONVERTERS_MODULE = """
from edgebert_converters.scoring.agreement import Agreement, overlap
from edgebert_converters.scoring.readings import Answer, Reading, Text
from edgebert_converters.tasks.task import Commands, Task
from edgebert_runtime.tasks.counter import Counter


def read(model, ran):
    for (text, _, [(logits, _)]), count in zip(ran, model.decode(ran)):
        yield Reading(Text(text), logits, answers=frozenset([Answer(str(count))]))


def agree(head, sides, limit):
    return Agreement("count", overlap(sides).share, overlap(sides).share)


def run(model, examples):
    return [{"count": count} for count in model.batch(example.text for example in examples)]


def show(example, result):
    yield result["count"], example.text


def evaluate(model, examples):
    right = [model.batch([one.text]) == [int(one.label)] for one in examples]
    return {"count": len(right), "accuracy": sum(right) / len(right)}


CHOICES = [
    Task(
        name="counting",
        model=Counter,
        commands=Commands(run, show, evaluate),
        saved_head="tagging",
        read=read,
        agree=agree,
    )
]
"""
PUBLIC_NAME = """
_HOMES["Counter"] = "edgebert_runtime.tasks.counter"
"""
ADDITIONS = {
    "edgebert_runtime/tasks/counter.py": RUNTIME_CLASS,
    "edgebert_runtime/format/tasks.py": FILE_RECORD,
    "edgebert_converters/tasks/counting.py": CONVERTERS_MODULE,
    "edgebert/__init__.py": PUBLIC_NAME,
}
PROGRAM = """
import json, sys
import edgebert
from edgebert.cli import main

checkpoint, folder = sys.argv[1:]
model, data, text = f"{folder}/m.ebert", f"{folder}/data.csv", "Ada moved to Paris."
report = edgebert.convert(checkpoint, model, task="counting", precision="fp32")
(count,) = edgebert.Counter(model).batch([text])
with open(data, "w") as stream:
    stream.write(f"text,label\\n{text},{count}\\n{text},{count + 1}\\n")
print(json.dumps([report.measure, report.agreement, type(edgebert.load(model)).__name__, count]))
for command in (["run", model, text], ["eval", model, "--data", data], ["inspect", model]):
    assert main([*command, "--json"]) == 0
edgebert.export(model, f"{folder}/export")
"""


def test_a_toy_task_converts_runs_scores_and_exports(tiny_checkpoint, tmp_path):
    for package in ("edgebert", "converters/edgebert_converters", "runtime/edgebert_runtime"):
        shutil.copytree(ROOT / package, tmp_path / Path(package).name)
    for name, code in ADDITIONS.items():
        with (tmp_path / name).open("a") as stream:
            stream.write(code)
    env = {**os.environ, "PYTHONPATH": str(tmp_path), "PYTHONSAFEPATH": "1"}
    done = python(PROGRAM, tiny_checkpoint("bert", "tagging"), tmp_path, env=env)
    (*converted, count), ran, scored, info = map(json.loads, done.stdout.splitlines())
    assert converted == ["count", 1, "Counter"]
    assert (ran["count"], scored["accuracy"], info["task"]) == (count, 0.5, "counting")
    reference = json.loads((tmp_path / "export/reference.json").read_text())
    assert reference["task"] == "counting"
    assert all("logits" in case for case in reference["cases"])
