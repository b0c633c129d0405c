"""The tasks' commands, by the class that runs each."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from edgebert.benchmark.usage import Usage
from edgebert.cli import terminal
from edgebert_converters import tasks
from edgebert_converters.data import Example
from edgebert_converters.tasks import reranking, zero_shot
from edgebert_converters.tasks.task import Commands, Lines, place, score
from edgebert_converters.tasks.task import Result as Result
from edgebert_runtime.tasks.model import Model
from edgebert_runtime.tasks.zero_shot import ZeroShot

Runner = Model | ZeroShot
Show = Callable[[Example, Result], None]


def _print(lines: Callable[[Example, Result], Lines], example: Example, result: Result) -> None:
    for cells in lines(example, result):
        terminal.show(*cells)


show_score = partial(_print, reranking.show)


def show_passage(example: Example, result: Result) -> None:
    name = example.file.name if example.file else result["index"]
    passage = example.text[result["start"] : result["end"]]
    terminal.show(score(result), name, place(result), passage)


class Printing(NamedTuple):
    commands: Commands

    def __getattr__(self, name: str) -> Any:
        return getattr(self.commands, name)

    @property
    def show(self) -> Show:
        return partial(_print, self.commands.show)

    @property
    def usage(self) -> Usage:
        return Usage(*self.commands.calls)


TASKS: dict[type, Printing] = {task.model: Printing(task.commands) for task in tasks.TASKS.values()}
TASKS[ZeroShot] = Printing(zero_shot.COMMANDS)
