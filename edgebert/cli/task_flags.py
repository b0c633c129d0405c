"""The flags of `run` and `eval` that only some tasks take, and the model that they call for."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from edgebert.cli import arguments, terminal
from edgebert.cli.conversion_cache import model_path
from edgebert_converters.tasks import TASKS, Runner, commands_for
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.head import UNITS
from edgebert_runtime.tasks.classifier import Classifier
from edgebert_runtime.tasks.embedding.embedder import Embedder
from edgebert_runtime.tasks.familiarity import MIN_FAMILIARITY
from edgebert_runtime.tasks.loading import load
from edgebert_runtime.tasks.model import read_for_loading
from edgebert_runtime.tasks.reranker import Reranker
from edgebert_runtime.tasks.zero_shot import ZeroShot

_ZERO_SHOT = "zero-shot"
_APPLIES_TO = {
    "threshold": "NER, multi-label models and --allow-no-answer",
    "windows": "classifiers, embedders and rerankers",
    "unit": "taggers",
    "redact": "taggers",
    "recase": "taggers",
    "min_familiarity": "classifiers from fit, train and distill",
    "out_of_scope": "classifiers",
    "template": "--labels",
    "multi_label": "--labels",
    "prompt": "embedders",
    "prompt_name": "embedders",
    "query": "rerankers and embedders",
    "query_prompt": "embedders with a --query",
    "top_k": "answers, masks and a --query",
    "context": "models that answer questions",
    "context_file": "models that answer questions",
    "allow_no_answer": "models that answer questions",
    "words": "models that fill masks (--task fill-mask)",
    "option": "multiple-choice models",
}


def add_shared(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("for some tasks")
    add = group.add_argument
    add(
        "--task",
        choices=(*TASKS, _ZERO_SHOT),
        help="which head of a checkpoint to convert, or what to use a model for",
    )
    add(
        "--threshold",
        type=float,
        metavar="P",
        help="the probability at which one of many labels, an entity, or no answer holds",
    )
    add(
        "--windows",
        action=argparse.BooleanOptionalAction,
        help="--no-windows cuts a long text; with --query, --windows splits every text",
    )
    add("--unit", choices=UNITS, help="how much text a tagger reads at once")
    add(
        "--no-recase",
        action="store_false",
        dest="recase",
        default=None,
        help="a tagger reads text in one case as it is typed",
    )
    add(
        "--min-familiarity",
        type=float,
        metavar="P",
        help=f"the familiarity under which a text is out of scope (default: {MIN_FAMILIARITY})",
    )
    add("--labels", action="append", metavar="A,B", help="zero-shot labels; or repeat the flag")
    add("--template", metavar="TEXT", help="the sentence around a zero-shot label, which is {}")
    add("--multi-label", action="store_true", default=None, help="judge each zero-shot label alone")
    add("--prompt", metavar="TEXT", help="what an embedder reads before each text")
    add("--prompt-name", metavar="NAME", help="one of the checkpoint's own prompts")
    add(
        "--allow-no-answer",
        action=argparse.BooleanOptionalAction,
        help="default: only for a model that was trained to abstain, as on SQuAD 2",
    )
    return group


def add_for_run(parser: argparse.ArgumentParser) -> None:
    add = add_shared(parser).add_argument
    add(
        "--redact",
        nargs="?",
        const=True,
        metavar="TYPES",
        help="replace names and identifiers by their types; or only some, such as PER,EMAIL",
    )
    add("--keep", action="append", metavar="COLUMNS", help="columns that --redact copies: id,date")
    add("--context", metavar="TEXT", help="where to look for the answer to each question")
    add("--context-file", metavar="FILE", help="the same, from a text file")
    add("--query", metavar="TEXT", help="rank all the texts for it, by a reranker or an embedder")
    add("--query-prompt", metavar="TEXT", help="what an embedder reads before the query")
    add("--top-k", type=int, metavar="K", help="how many answers, words or ranked texts to give")
    add("--words", action="append", metavar="A,B", help="the only words that may fill a mask")
    add("--option", action="append", metavar="TEXT", help="an option to choose from; repeat it")


@contextmanager
def open_runner(options: argparse.Namespace) -> Iterator[Runner]:
    task = options.task
    zero_shot = task == _ZERO_SHOT or options.labels is not None
    converted_as = None if task == _ZERO_SHOT else task
    file = read_for_loading(model_path(options.model, converted_as))
    head = file.spec.head
    if converted_as and TASKS[task].model.task != head.task:
        raise InputError(
            f"This file holds a model for {head.task}. Convert its checkpoint with --task {task}."
        )
    ranks = task == "reranking" or getattr(options, "query", None) is not None
    opener: Any = load
    if head.task == Classifier.task and (converted_as or zero_shot or ranks):
        opener = Reranker if ranks else Classifier
    devices = arguments.devices(options)
    with opener(file, device=devices, engine=options.engine, threads=options.threads) as model:
        if model.passed_over or options.device != "cpu":
            terminal.tell(f"Running on the {model.device}, with {model.engine}.")
        yield ZeroShot(model) if zero_shot else model


def keywords(options: argparse.Namespace, model: Runner) -> dict[str, Any]:
    """The keywords for the model's `batch`. A flag that would have no effect is refused."""
    given = {
        name: value
        for name in ("labels", *_APPLIES_TO)
        if (value := getattr(options, name, None)) is not None
    }
    task = commands_for(model)
    taken = {*task.keywords, *task.other_flags}
    if "windows" in task.other_flags and given.get("windows") is False:
        raise InputError("This model always reads all of a text. Leave out --no-windows.")
    if isinstance(model, Classifier) and model.info["problem"] != "multi_label":
        taken.remove("threshold")
    if isinstance(model, Classifier) and not model.info["tells_out_of_scope"]:
        taken.remove("min_familiarity")
    if isinstance(model, ZeroShot) and not options.multi_label:
        taken.remove("threshold")
    if isinstance(model, Embedder | Reranker) and "query" not in given:
        taken -= {"top_k", "query_prompt"}
    for name in given:
        if name not in taken:
            flag = ("no-" if given[name] is False else "") + name.replace("_", "-")
            raise InputError(f"--{flag} applies to {_APPLIES_TO[name]}. Leave it out.")
    for name in {"labels", "words"}.intersection(given):
        if len(given[name]) == 1:
            given[name] = [item.strip() for item in given[name][0].split(",")]
    return {name: given[name] for name in task.keywords if name in given}


def warn_of_truncation(count: int, model: Runner) -> None:
    if count and (warning := commands_for(model).truncation_warning):
        limit = (model.model if isinstance(model, ZeroShot) else model).max_length
        terminal.tell(f"warning: {warning.format(count=count, limit=limit)}")
