"""One module for each task: how it is read from a checkpoint, verified, scored, exported, trained.

Each lists its choices of `--task` as `CHOICES`. They are light, and need no extra.
"""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from edgebert_converters.data import Example
from edgebert_converters.scoring.metrics import Scores
from edgebert_converters.tasks import zero_shot
from edgebert_converters.tasks.task import Commands, Task
from edgebert_runtime.format.head import Head
from edgebert_runtime.format.tasks import TASKS as FILE_TASKS
from edgebert_runtime.tasks.model import Model
from edgebert_runtime.tasks.zero_shot import ZeroShot

Runner = Model | ZeroShot

TASKS: dict[str, Task] = {
    task.name: task
    for name in (*FILE_TASKS, "reranking")
    for task in import_module(f"{__name__}.{name.replace('-', '_')}").CHOICES
}


def task_for(head: Head) -> Task:
    if head.reranks:
        return TASKS["reranking"]
    fixed = (t for t in TASKS.values() if (t.model.task, t.labels) == (head.task, head.labels))
    return next(fixed, TASKS[head.task])


def commands_for(model: Runner) -> Commands:
    if isinstance(model, ZeroShot):
        return zero_shot.COMMANDS
    return next(task.commands for task in TASKS.values() if isinstance(model, task.model))


def evaluate(model: Runner, examples: Iterable[Example], **options: Any) -> Scores:
    """`count` and the task's metrics, as fractions. `options` go to the model's `batch`.

    Models that give labels or tags also take `outcomes`, a list that gains one for each example.
    """
    return commands_for(model).evaluate(model, examples, **options)
