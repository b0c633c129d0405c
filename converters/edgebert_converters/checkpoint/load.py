"""From a Hub name or a folder to a float network, its tokenizer and its provenance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from edgebert_converters.checkpoint import heads, pooling, settings
from edgebert_converters.checkpoint.findings import Config, Findings
from edgebert_converters.checkpoint.source import Source
from edgebert_converters.checkpoint.tensor_files import read_tensors
from edgebert_converters.checkpoint.tensors import Tensors
from edgebert_converters.checkpoint.weights import BUFFERS, read_encoder
from edgebert_converters.tasks import CONVERSIONS
from edgebert_runtime.errors import CheckpointError
from edgebert_runtime.format.modelfile import ModelFile, is_model_file
from edgebert_runtime.format.spec import SHORTEST_LIMIT, Array, Network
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
    task: str | None = None,
    labels: Sequence[str] | None = None,
    max_length: int | None = None,
    with_pooler: bool = False,
) -> Checkpoint:
    """`name` is a Hub name, a folder, or a model file, whose network may be int8 already.

    `with_pooler` keeps a bare encoder's pooler, for a new classifier to start from.
    """
    if is_model_file(name):
        return _reload(name, revision, task, labels, max_length, as_encoder=with_pooler)
    source = Source.find(name, revision)
    config, tensors = _read_config(source)
    findings = Findings()
    family = settings.read_family(config, findings)
    tokenizer = _read_tokenizer(source, findings)
    if family:
        choice, saved_heads = (
            heads.choose_head(config, family, task, findings),
            family.saved_heads(config),
        )
        if choice == "embedding":
            head = pooling.read_embedding_head(source, findings)
        else:
            head = heads.read_head(config, choice, saved_heads[choice], findings)
        spec, block_paths = settings.read_spec(config, family, head, findings)
        if head.labels or CONVERSIONS[head.task].labels is not None:
            heads.adjust_head(head, task, labels, findings)
        limit, limit_from = _length_limit(source, spec.max_length, max_length, findings)
    findings.refuse_if_any(name)  # before the weights are downloaded
    assert family
    assert tokenizer

    for_sentences = choice == "embedding" and bool(source.json("sentence_bert_config.json"))
    saved = Tensors(tensors or read_tensors(source.weight_files()), family.tensor_prefix)
    network = read_encoder(saved, spec, family, block_paths, findings)
    network = family.adapter.read_weights(config, network, saved)
    if choice == "embedding":
        if task is None:
            heads.note_other_heads(config, saved_heads, saved, findings)
        network = pooling.with_dense_layers(network, source, findings)
        if with_pooler and not for_sentences:  # that training moves an encoder from its pooler
            network = heads.with_pooler(network, saved_heads["classification"], saved)
    elif heads.holds(saved, saved_heads[choice]):
        network = heads.with_head(network, config, saved_heads[choice], saved)
    else:
        findings.reasons.append(heads.no_head(choice))
    saved.report(findings, [*BUFFERS, *family.unused, *heads.spare_modules(saved_heads, choice)])
    findings.refuse_if_any(name)

    head = heads.adjust_head(network.spec.head, task, labels, findings)
    if len(head.labels) > 1 and head.labels == settings.unnamed_labels(len(head.labels)):
        findings.notes.append("Its labels are only numbered. --labels gives them names.")
    network = replace(network, spec=replace(network.spec, head=head, max_length=limit))
    _check_tables(network, tokenizer, findings)
    findings.refuse_if_any(name)
    origin = {
        "source": source.name,
        "revision": source.commit,
        "licence": source.licence(),
        "max_length_from": limit_from,
        **({"sentence_embedder": True} if for_sentences else {}),
    }
    return Checkpoint(network, tokenizer, origin, tuple(findings.notes))


def _read_config(source: Source) -> tuple[Config, dict[str, Array]]:
    """Also gives the tensors, if they had to be read to tell the family."""
    config = source.json("config.json") or source.json("bert_config.json")
    if not config:
        raise CheckpointError(
            f"{source.name} has no config.json. Save the model with save_pretrained."
        )
    if model_type := settings.stated_type(config):
        return {**config, "model_type": model_type}, {}
    tensors = read_tensors(source.weight_files())
    return {**config, "model_type": settings.type_of_tensors(tensors)}, tensors


def _reload(
    path: str,
    revision: str | None,
    task: str | None,
    labels: Sequence[str] | None,
    max_length: int | None,
    as_encoder: bool,
) -> Checkpoint:
    file, findings = ModelFile.read(path), Findings()
    network, origin = file.network(), dict(file.manifest["origin"])
    head = network.spec.head
    spec = replace(network.spec, head=heads.adjust_head(head, task, labels, findings))
    if revision is not None:
        findings.reasons.append("--revision applies to the Hub, and this is a model file")
    wanted = CONVERSIONS[task] if task else None
    if wanted and (wanted.task != head.task or wanted.labels not in (None, head.labels)):
        findings.reasons.append(f"its task is {spec.head.task}; convert its source for another")
    if max_length is not None:
        _check_length(max_length, network.positions, findings)
        spec, origin["max_length_from"] = replace(spec, max_length=max_length), "--max-length"
    if head.fitted and not as_encoder:
        findings.reasons.append("`fit` made it; give its embedder here, and fit that again")
    findings.refuse_if_any(path)
    if file.manifest.get("familiarity") and not as_encoder:
        findings.notes.append(
            "The new file cannot tell when a text is out of scope. To keep that, give --target "
            "and --precision to the command that made the source."
        )
    if spec.precisions:
        findings.notes.append(
            "The source was an int8 file, so its own weights stood in for the float model."
        )
    return Checkpoint(replace(network, spec=spec), file.tokenizer(), origin, tuple(findings.notes))


def _check_length(wanted: int, longest: int, findings: Findings) -> None:
    if not SHORTEST_LIMIT <= wanted <= longest:
        findings.reasons.append(f"--max-length must be between {SHORTEST_LIMIT} and {longest}")


def _read_tokenizer(source: Source, findings: Findings) -> Tokenizer | None:
    try:
        return pooling.with_stated_casing(Tokenizer.from_pretrained(source.folder), source)
    except CheckpointError as error:
        findings.reasons.append(str(error).replace("\n", "\n    "))
        return None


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
        if key == "max_seq_length" and isinstance(stated, int) and stated < SHORTEST_LIMIT:
            findings.reasons.append(f"max_seq_length is under {SHORTEST_LIMIT}; give --max-length")
    return positions, "config.json"


def _check_tables(network: Network, tokenizer: Tokenizer, findings: Findings) -> None:
    words = len(network.weights["embeddings.words.weight"])
    if tokenizer.vocab_size > words:
        findings.reasons.append(
            f"its tokenizer has {tokenizer.vocab_size} tokens and its embedding table only "
            f"{words}; put the tokenizer it was trained with beside it"
        )
    if not SHORTEST_LIMIT <= network.spec.max_length <= network.positions:
        findings.reasons.append("its position table is too short for its length limit")
