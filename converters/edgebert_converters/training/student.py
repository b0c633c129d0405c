"""From a pretrained encoder to the network that training starts with."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from edgebert_converters.checkpoint.families import FAMILIES
from edgebert_converters.checkpoint.load import Checkpoint, load_checkpoint
from edgebert_converters.data import Example
from edgebert_converters.passes.casing import is_cased, restore_case
from edgebert_converters.passes.pruning import keep_layers, prune
from edgebert_converters.passes.quantize import dequantize
from edgebert_converters.passes.vocabulary import trim_vocabulary
from edgebert_converters.training.examples import texts_of
from edgebert_converters.training.options import Shape
from edgebert_converters.training.rows import rows_of
from edgebert_runtime.errors import InputError, option
from edgebert_runtime.format.head import Readout
from edgebert_runtime.format.modelfile import is_model_file
from edgebert_runtime.format.spec import SHORTEST_LIMIT, Floats, Head, Network
from edgebert_runtime.format.tasks import TASKS
from edgebert_runtime.tasks.model import reads_pairs
from edgebert_runtime.tokenizer import Tokenizer

_CASED_GROWTH = 1.1  # of the vocabulary; it keeps the default student under 25 MB
_TEXTS_COUNTED = 100_000
_TOKENS_TO_PRUNE_BY = 4000
_TOO_MANY_UNKNOWN = 0.02


def load_encoder(name: str, revision: str | None = None) -> Checkpoint:
    task = None if is_model_file(name) else "embedding"
    return load_checkpoint(name, revision=revision, task=task, with_pooler=True)


def make_student(
    encoder: Checkpoint,
    head: Head,
    shape: Shape,
    examples: Sequence[Example],
    notes: list[str],
    teacher_tokenizer: Tokenizer | None = None,
) -> Checkpoint:
    network, tokenizer = _bare(dequantize(encoder.network)), encoder.tokenizer
    check_pairs(encoder, head, examples)
    origin = {key: fact for key, fact in encoder.origin.items() if key != "sentence_embedder"}
    if shape.max_length is not None:
        if not SHORTEST_LIMIT <= shape.max_length <= (longest := network.positions):
            raise InputError(
                f"{option('max_length')} must be between {SHORTEST_LIMIT} and {longest}."
            )
        network = replace(network, spec=replace(network.spec, max_length=shape.max_length))
        origin["max_length_from"] = "--max-length"
    if shape.layers is not None:
        network = keep_layers(network, shape.layers)

    texts, size = texts_of(examples[:_TEXTS_COUNTED]), shape.vocab_size
    if teacher_tokenizer and is_cased(teacher_tokenizer) and not is_cased(tokenizer):
        size = size or int(_CASED_GROWTH * tokenizer.vocab_size)
        network, tokenizer = restore_case(network, tokenizer, teacher_tokenizer)
    if size is not None:
        network, tokenizer = trim_vocabulary(network, tokenizer, size, texts, least_uses=2)
    _note_unknown_tokens(tokenizer, texts, notes)

    if shape.heads or shape.feed_forward_size:
        rows = rows_of(examples, tokenizer, network.spec.max_length, _TOKENS_TO_PRUNE_BY)
        network = prune(network, rows, shape.heads, shape.feed_forward_size)
    return Checkpoint(_with_head(network, head, encoder.network), tokenizer, origin)


def _bare(network: Network) -> Network:
    weights = {name: t for name, t in network.weights.items() if not name.startswith("head.")}
    return Network(replace(network.spec, head=Head("embedding")), weights)


def _with_head(network: Network, head: Head, encoder: Network) -> Network:
    size, outputs = network.width, len(head.labels)
    weights = {
        **network.weights,
        "head.output.weight": np.zeros((size, outputs), np.float32),
        "head.output.bias": np.zeros(outputs, np.float32),
    }
    # The layer before the output is the student's family's, whatever a teacher's head has there.
    saved = FAMILIES[network.spec.family].heads[head.task]
    pooled = saved.transforms and head.per_text
    head = replace(head, readout=Readout(saved.activation[1], saved.transforms, pooled))
    hidden = {}
    if saved.transforms or head.per_text:
        name = "head.transform" if saved.transforms else "head.pooler"
        hidden = {f"{name}.weight": _rotation(size), f"{name}.bias": np.zeros(size, np.float32)}
    if saved.transforms:
        hidden["head.norm.gain"] = np.ones(size, np.float32)
        hidden["head.norm.bias"] = np.zeros(size, np.float32)
    pretrained = encoder.weights if encoder.spec.head.output == "states" else {}
    weights |= {name: pretrained.get(name, tensor) for name, tensor in hidden.items()}
    return Network(replace(network.spec, head=head), weights)


def _rotation(size: int) -> Floats:
    """A pooler that loses nothing of the pretrained state.

    The identity would too, but int8 would round what it learns away beside its diagonal of ones.
    """
    rotation, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))
    return rotation.astype(np.float16).astype(np.float32)  # coarse, to be the same on any CPU


def check_pairs(model: Checkpoint, head: Head, examples: Sequence[Example]) -> None:
    if all(example.pair is None for example in examples):
        return
    if not TASKS[head.task].takes_pairs:
        raise InputError("The data holds pairs, and a tagger reads single texts. Remove the pairs.")
    if not reads_pairs(model.network, model.tokenizer):
        raise InputError("The data holds pairs, and the model reads single texts. Use another.")


def _note_unknown_tokens(tokenizer: Tokenizer, texts: Sequence[str], notes: list[str]) -> None:
    ids = [token for text in islice(texts, 1000) for token in tokenizer.ids(text)]
    share = ids.count(tokenizer.unk_id) / max(len(ids), 1)
    if share > _TOO_MANY_UNKNOWN:
        notes.append(
            f"The encoder's vocabulary cannot spell {share:.0%} of this text's tokens. "
            "Start from an encoder that was made for its language."
        )
