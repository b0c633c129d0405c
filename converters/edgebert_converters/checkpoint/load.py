"""From a Hub name or a folder to a float network, its tokenizer and its provenance."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from edgebert_converters.checkpoint.pooling import read_embedding_head
from edgebert_converters.checkpoint.settings import (
    Findings,
    no_head,
    read_family,
    read_head,
    read_spec,
    unnamed_labels,
)
from edgebert_converters.checkpoint.source import Source
from edgebert_converters.checkpoint.tensor_files import read_tensors
from edgebert_converters.checkpoint.weights import read_network
from edgebert_runtime.errors import CheckpointError
from edgebert_runtime.modelfile import ModelFile, is_model_file
from edgebert_runtime.spec import SHORTEST_LIMIT, Head, Network, Task
from edgebert_runtime.tokenizer import Tokenizer


@dataclass(frozen=True)
class Checkpoint:
    network: Network
    tokenizer: Tokenizer
    # Stored in the model file: source, revision, licence, max_length_from.
    origin: Mapping[str, Any]
    notes: tuple[str, ...] = ()


def load_checkpoint(
    name: str,
    *,
    revision: str | None = None,
    task: Task | None = None,
    labels: Sequence[str] | None = None,
    max_length: int | None = None,
) -> Checkpoint:
    """`name` is a Hub name, a folder, or a model file, whose network may be int8 already."""
    if is_model_file(name):
        return _reload(name, revision, task, labels, max_length)
    source = Source.find(name, revision)
    config = source.json("config.json")
    if not config:
        raise CheckpointError(f"{name} has no config.json. Save the model with save_pretrained.")

    findings = Findings()
    family = read_family(config, findings)
    tokenizer = _read_tokenizer(source, findings)
    if family:
        head = read_head(config, family, task, findings)
        if head.task == "embedding":
            head = read_embedding_head(source, findings)
        spec, block_paths = read_spec(config, family, head, findings)
        if head.labels or head.task == "embedding":
            _rename_labels(head, labels, findings)
        limit, limit_from = _length_limit(source, spec.max_length, max_length, findings)
    findings.refuse_if_any(name)  # before the weights are downloaded
    assert family
    assert tokenizer

    tensors = read_tensors(source.weight_files())
    if "classifier.weight" in tensors and task is None and not config.get("architectures"):
        findings.reasons.append(
            "config.json does not say what its head is for; give --task classification or tagging"
        )
    network = read_network(tensors, spec, family, block_paths, findings)
    findings.refuse_if_any(name)

    head = _rename_labels(network.spec.head, labels, findings)
    if len(head.labels) == 1 and head.problem == "single_label":
        head = replace(head, problem="regression")  # a softmax over one output always says 1
    if len(head.labels) > 1 and head.labels == unnamed_labels(len(head.labels)):
        findings.notes.append("Its labels are only numbered. --labels gives them names.")
    network = replace(network, spec=replace(network.spec, head=head, max_length=limit))
    _check_tables(network, tokenizer, findings)
    findings.refuse_if_any(name)
    origin = {
        "source": source.name,
        "revision": source.commit,
        "licence": source.licence(),
        "max_length_from": limit_from,
    }
    return Checkpoint(network, tokenizer, origin, tuple(findings.notes))


def _reload(
    path: str,
    revision: str | None,
    task: Task | None,
    labels: Sequence[str] | None,
    max_length: int | None,
) -> Checkpoint:
    file, findings = ModelFile.read(path), Findings()
    network, origin = file.network(), dict(file.manifest["origin"])
    spec = replace(network.spec, head=_rename_labels(network.spec.head, labels, findings))
    if revision is not None:
        findings.reasons.append("--revision applies to the Hub, and this is a model file")
    if task not in (None, spec.head.task):
        findings.reasons.append(f"its task is {spec.head.task}; convert its source for another")
    if max_length is not None:
        _check_length(max_length, len(network.weights["embeddings.positions.weight"]), findings)
        spec, origin["max_length_from"] = replace(spec, max_length=max_length), "--max-length"
    findings.refuse_if_any(path)
    if spec.precisions:
        findings.notes.append(
            "The source was an int8 file, so its own weights stood in for the float model."
        )
    return Checkpoint(replace(network, spec=spec), file.tokenizer(), origin, tuple(findings.notes))


def _rename_labels(head: Head, labels: Sequence[str] | None, findings: Findings) -> Head:
    if labels is not None:
        if head.task == "embedding":
            findings.reasons.append(f"--labels was given, but {no_head('classification')}")
        elif len(labels) != len(head.labels):
            findings.reasons.append(
                f"--labels gives {len(labels)} names, and its head has {len(head.labels)} outputs"
            )
        head = replace(head, labels=tuple(labels))
    if clashes := [name for name, count in Counter(head.labels).items() if count > 1 or not name]:
        findings.reasons.append(f"labels are empty or repeated: {clashes}; name them with --labels")
    return head


def _check_length(wanted: int, longest: int, findings: Findings) -> None:
    if not SHORTEST_LIMIT <= wanted <= longest:
        findings.reasons.append(f"--max-length must be between {SHORTEST_LIMIT} and {longest}")


def _read_tokenizer(source: Source, findings: Findings) -> Tokenizer | None:
    try:
        tokenizer = Tokenizer.from_pretrained(source.folder)
    except CheckpointError as error:
        findings.reasons.append(str(error).replace("\n", "\n    "))
        return None
    lowers_first = source.json("sentence_bert_config.json").get("do_lower_case")
    if lowers_first and not tokenizer.description["lowercase"]:
        findings.reasons.append("it lower-cases text ahead of a cased tokenizer (do_lower_case)")
    return tokenizer


def _length_limit(
    source: Source, positions: int, wanted: int | None, findings: Findings
) -> tuple[int, str]:
    """The limit that the checkpoint's own library would apply, and which file states it."""
    if wanted is not None:
        _check_length(wanted, positions, findings)
        return wanted, "--max-length"
    for file, key in (
        ("sentence_bert_config.json", "max_seq_length"),
        ("tokenizer_config.json", "model_max_length"),
        ("tokenizer_config.json", "max_len"),
    ):
        stated = source.json(file).get(key)
        if isinstance(stated, int) and SHORTEST_LIMIT <= stated <= positions:
            return stated, file
    return positions, "config.json"


def _check_tables(network: Network, tokenizer: Tokenizer, findings: Findings) -> None:
    words = len(network.weights["embeddings.words.weight"])
    if tokenizer.vocab_size > words:
        findings.reasons.append(
            f"its tokenizer has {tokenizer.vocab_size} tokens and its embedding table only "
            f"{words}; put the tokenizer it was trained with beside it"
        )
    if (
        not SHORTEST_LIMIT
        <= network.spec.max_length
        <= len(network.weights["embeddings.positions.weight"])
    ):
        findings.reasons.append("its position table is too short for its length limit")
