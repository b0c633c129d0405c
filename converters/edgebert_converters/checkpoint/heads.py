"""Choose one of a checkpoint's heads, and read it. A head that is absent is never made up."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from edgebert_converters.checkpoint.families import FAMILIES
from edgebert_converters.checkpoint.families.family import Family, SavedHead
from edgebert_converters.checkpoint.findings import Config, Findings
from edgebert_converters.checkpoint.settings import saved_class, unnamed_labels
from edgebert_converters.checkpoint.tensors import Tensors
from edgebert_converters.tasks import TASKS, task_for
from edgebert_converters.tasks.task import Task
from edgebert_runtime.errors import option
from edgebert_runtime.format import tasks as file_tasks
from edgebert_runtime.format.head import Familiarity, FittedHead, Head, Problem, Readout
from edgebert_runtime.format.spec import Array, Network

_PROBLEMS: dict[str, Problem] = {
    "single_label_classification": "single_label",
    "multi_label_classification": "multi_label",
    "regression": "regression",
}
# A pre-trained checkpoint is mostly wanted for its encoder.
_DEFAULT_TASKS = {
    **{record.class_ending: task for task, record in TASKS.items() if record.class_ending},
    **dict.fromkeys(("ForMaskedLM", "ForPreTraining"), "embedding"),
}
_MOST_LABELS = 1_000_000


def choose_head(config: Config, family: Family, wanted: str | None, findings: Findings) -> Task:
    saved_as = saved_class(config)
    prefixes = [
        f.class_prefix for f in FAMILIES.values() if f.tensor_prefix == family.tensor_prefix
    ]
    classes = {start + end: task for start in prefixes for end, task in _DEFAULT_TASKS.items()}
    saved = classes.get(saved_as)
    if saved_as and saved is None and wanted is None:
        findings.reasons.append(
            f"its class {saved_as!r} is not one of transformers' {family.class_prefix} classes; if "
            f"it computes what one of those does, name its head with {option('task')}, such as "
            f"{option('task', 'classification')}; {option('task', 'embedding')} converts the bare "
            "encoder"
        )
    elif saved_as and saved is None and wanted != "embedding":
        findings.ignored.append(
            f"Its class {saved_as!r} was read as transformers' own. Whatever its code does "
            "differently is not in the file, so compare a few answers."
        )
    task = TASKS[wanted or saved or "embedding"]
    # After fine-tuning, a head that is left from pre-training no longer fits the encoder.
    may_hold = (None, "embedding", "next-sentence") if task.pretraining else (None, task.saved_head)
    if task.saved_head and (task.saved_head not in family.heads or saved not in may_hold):
        findings.reasons.append(no_head(task.saved_head))
        return TASKS["classification"]
    return task


def no_head(task: str) -> str:
    advice = (
        "fine-tune it first, with `edgebert train`"
        if TASKS[task].training_rows
        else "use a checkpoint that was saved with one"
    )
    return f"it has no trained {task} head, and a new one would answer at random; {advice}"


def read_head(
    config: Config, task: Task, saved: SavedHead, findings: Findings, *, named: bool
) -> Head:
    """With `named`, the user gives the labels, and the configuration's are not read."""
    for key, needed in saved.requires.items():
        if config.get(key, needed) != needed:
            findings.reasons.append(f"{key} is {config[key]!r}; only {needed!r} is supported")
    activation = findings.activation(config, *saved.activation)
    head = Head(task.model.task, readout=Readout(activation, saved.transforms))
    if task.labels is not None:
        return replace(head, labels=task.labels)
    problem = _PROBLEMS.get(str(config.get("problem_type")))
    if problem is None and config.get("problem_type") is not None:
        findings.reasons.append(f"problem_type {config['problem_type']!r} is unknown")
    if problem and has_problem(head):
        head = replace(head, problem=problem)
    return replace(head, labels=() if named else _read_labels(config, findings))


def has_problem(head: Head) -> bool:
    """Whether its outputs may be read as one label, as multi-label or as regression."""
    return "problem" in file_tasks.TASKS[head.task].settings


def problem_type(head: Head) -> str:
    """What config.json calls a classifier's problem."""
    return next(name for name, problem in _PROBLEMS.items() if problem == head.problem)


def _read_labels(config: Config, findings: Findings) -> tuple[str, ...]:
    """The labels' names; empty where only the head's size can tell how many there are."""
    names, count = config.get("id2label"), config.get("num_labels")
    if names is None:
        stated = isinstance(count, int) and count <= _MOST_LABELS
        return unnamed_labels(count if stated else 0)  # type: ignore[arg-type]
    if not isinstance(names, dict) or set(names) != {str(index) for index in range(len(names))}:
        findings.reasons.append(
            f"id2label does not number its labels 0, 1, 2 and so on; give {option('labels')}"
        )
        return ()
    return tuple(str(names[str(index)]) for index in range(len(names)))


def fitting_outputs(network: Network, findings: Findings) -> Head:
    """The head with a label for each output. Training often leaves an earlier model's behind."""
    head = network.spec.head
    if not head.output.endswith("logits"):
        return head
    stated, count = len(head.labels), len(network.weights["head.output.bias"])
    if stated != count:
        if head.labels != unnamed_labels(stated):
            findings.reasons.append(
                f"id2label names {stated} labels, and its head has {count} outputs; give their "
                f"{count} names with {option('labels')}"
            )
        head = replace(head, labels=unnamed_labels(count))
    if has_problem(head) and count == 1 and head.problem == "single_label":
        head = replace(head, problem="regression")  # a softmax over one output always says 1
    return head


def adjust_head(
    head: Head,
    task: str | None,
    labels: Sequence[str] | None,
    problem: Problem | None,
    findings: Findings,
) -> Head:
    """Apply `--labels`, `--problem` and `--task reranking`."""
    if problem is not None:
        if not has_problem(head) or task_for(head).labels is not None:
            findings.reasons.append(
                f"{option('problem')} applies to text classifiers; leave it out"
            )
        elif problem != head.problem and (head.step(FittedHead) or head.step(Familiarity)):
            findings.reasons.append(
                f"it was made for {option('problem', head.problem)}; leave that out"
            )
        elif problem == "single_label" and len(head.labels) == 1:
            findings.reasons.append(
                f"{option('problem', 'single_label')} needs two outputs or more, and it has one; "
                "multi_label gives that one's probability"
            )
        head = replace(head, problem=problem)
    if labels is not None:
        if head.output == "states" and not head.step(FittedHead):
            findings.reasons.append(
                f"{option('labels')} was given, but {no_head('classification')}"
            )
        elif TASKS[head.task].labels is not None:
            findings.reasons.append(
                f"{option('labels')} was given, but {head.task} has none to name"
            )
        elif len(labels) != len(head.labels):
            findings.reasons.append(
                f"{option('labels')} gives {len(labels)} names, and its head has "
                f"{len(head.labels)} outputs"
            )
        head = replace(head, labels=tuple(labels))
    if clashes := [name for name, count in Counter(head.labels).items() if count > 1 or not name]:
        findings.reasons.append(
            f"labels are empty or repeated: {clashes}; name them with {option('labels')}"
        )
    if task == "reranking" and head.step(FittedHead):
        findings.reasons.append("a reranker reads pairs, and its head learned from single texts")
    elif task == "reranking" and len(head.labels) > 2:
        findings.reasons.append(f"a reranker has 1 or 2 outputs, and it has {len(head.labels)}")
    return head if task is None else replace(head, reranks=task == "reranking")


def holds(source: Tensors, saved: SavedHead) -> bool:
    # A masked-word head's output may be the word table.
    return source.has(saved.output if saved.transforms else saved.norm or saved.output)


def note_other_heads(
    config: Config, heads: Mapping[str, SavedHead], source: Tensors, findings: Findings
) -> None:
    """For a checkpoint that is taken as a bare encoder without anyone's having asked."""
    held = [
        task
        for task, saved in heads.items()
        if holds(source, saved) and (saved.hidden is None or source.has(saved.hidden))
    ]
    if not saved_class(config) and any(name.startswith("classifier.") for name in source.left):
        findings.reasons.append(
            "config.json does not say what its head is for; give "
            f"{option('task', 'classification')} or tagging"
        )
    elif others := [t for t in held if TASKS[t].pretraining or not saved_class(config)]:
        flags = " or ".join(option("task", task) for task in others)
        findings.notes.append(f"This is the bare encoder. For a head that it holds, give {flags}.")


def spare_modules(heads: Mapping[str, SavedHead], chosen: Task) -> set[str]:
    """What a checkpoint may hold beside the chosen head: poolers, and pre-training's heads."""
    spare = {saved.hidden for saved in heads.values()}
    for task, saved in heads.items():
        if TASKS[task].pretraining or chosen.saved_head is None:
            spare.update((saved.output, saved.norm, saved.spare_bias))
    return set(filter(None, spare))


def with_head(network: Network, config: Config, saved: SavedHead, source: Tensors) -> Network:
    head, width, weights = network.spec.head, network.width, dict(network.weights)
    if head.output == "word states":
        weights |= _word_head(config, saved, source, weights["embeddings.words.weight"], width)
    else:
        weights |= _hidden_layer(saved, source, width)
        fixed = task_for(head).labels
        weights |= source.linear("head.output", saved.output, width, len(fixed) if fixed else None)
    return replace(network, weights=weights)


def with_pooler(network: Network, saved: SavedHead, source: Tensors) -> Network:
    if not (saved.hidden and source.has(saved.hidden)):
        return network
    pooler = _hidden_layer(saved, source, network.width)
    return replace(network, weights={**network.weights, **pooler})


def _hidden_layer(saved: SavedHead, source: Tensors, width: int) -> dict[str, Array]:
    if not saved.hidden:
        return {}
    if not saved.norm:
        return source.linear("head.pooler", saved.hidden, width, width)
    transform = source.linear("head.transform", saved.hidden, width, width)
    return transform | source.norm("head.norm", saved.norm, width)


def _word_head(
    config: Config, saved: SavedHead, source: Tensors, words: Array, width: int
) -> dict[str, Array]:
    assert saved.hidden
    assert saved.norm
    bias = f"{saved.output}.bias"
    if saved.spare_bias and bias not in source.left:
        bias = saved.spare_bias
    weights = {
        **source.linear("head.transform", saved.hidden, width, words.shape[1]),
        **source.norm("head.norm", saved.norm, words.shape[1]),
        "head.decoder.bias": source.take(bias, len(words)),
    }
    if source.has(saved.output) or not config.get("tie_word_embeddings", True):
        decoder = source.take(f"{saved.output}.weight", *words.shape)
        if not np.array_equal(decoder, words):
            weights["head.decoder.weight"] = decoder
    return weights
