"""`convert --vocab-size`: shrink the word table with no training, and measure what that costs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgebert_converters.checkpoint.load import Checkpoint
from edgebert_converters.options import Progress
from edgebert_converters.packaging import engine_for
from edgebert_converters.passes.vocabulary import trim_vocabulary
from edgebert_converters.scoring.agreement import overlap
from edgebert_converters.scoring.readings import Text
from edgebert_converters.tasks import task_for
from edgebert_converters.verify.samples import as_read_by, draw
from edgebert_runtime.errors import CheckpointError, InputError, VerificationError, option
from edgebert_runtime.format.head import Familiarity
from edgebert_runtime.tasks.model import Model
from edgebert_runtime.tokenizer import Tokenizer

_FEWEST_TEXTS = 50
_MOST_HELD_OUT = 300


def trimmed(
    checkpoint: Checkpoint,
    size: int,
    texts: Sequence[Text],
    min_agreement: float,
    progress: Progress,
) -> Checkpoint:
    """The model with the pieces that `texts` use most.

    Those texts keep their pieces and so prove nothing. What new text loses is found by trimming
    once without a tenth of them, and comparing that model with the whole one there.
    """
    before = checkpoint.tokenizer.vocab_size
    if size >= before:
        note = (
            f"The vocabulary has only {before} tokens, so {option('vocab_size')} changed nothing."
        )
        return replace(checkpoint, notes=(*checkpoint.notes, note))
    if checkpoint.network.spec.precisions:
        raise CheckpointError("An int8 file's vocabulary cannot be trimmed. Convert its source.")
    if len(drawn := draw(texts)) < _FEWEST_TEXTS:
        raise InputError(
            f"{option('vocab_size')} needs at least {_FEWEST_TEXTS} different texts in "
            f"{option('data')} to choose its tokens by. Thousands are better, and they need no "
            "labels."
        )
    held_out = drawn[: min(len(set(texts)) // 10, len(drawn) // 2, _MOST_HELD_OUT)]
    progress(f"Trimming {before} tokens to {size}, and checking that on {len(held_out)} texts")
    left_out = set(held_out)
    trial = _trim(checkpoint, size, [text for text in texts if text not in left_out])
    respelled, agreement = _effect(checkpoint, trial, held_out)
    finding = (
        f"With {size} of its {before} tokens, the model spells {respelled:.0%} of "
        f"{len(held_out)} held-out texts differently, and agrees with the whole model "
        f"{agreement:.4f} there"
    )
    if not agreement >= min_agreement:
        raise VerificationError(
            f"Nothing was written. {finding}, under {min_agreement:g}. Give more {option('data')} "
            f"or a larger {option('vocab_size')}, or accept the difference with "
            f"{option('min_agreement')}."
        )
    note = f"{finding}. Text unlike {option('data')}, as in another language, loses more."
    facts = {"from": before, "texts": len(held_out), "respelled": respelled, "agreement": agreement}
    return replace(
        _trim(checkpoint, size, texts),
        origin={**checkpoint.origin, "trimmed": facts},
        notes=(*checkpoint.notes, note),
    )


def _trim(checkpoint: Checkpoint, size: int, texts: Sequence[Text]) -> Checkpoint:
    head = checkpoint.network.spec.head
    halves = [half for text in texts for half in text if half]
    # A prompt stands before every text.
    counted = [*halves, *list(head.usage.prompts.values()) * len(halves)]
    network, tokenizer = trim_vocabulary(checkpoint.network, checkpoint.tokenizer, size, counted)
    if (step := head.step(Familiarity)) and step.known_tokens:
        bits = _renumbered(step.known_tokens, checkpoint.tokenizer, tokenizer)
        network = network.with_head(head.with_steps(replace(step, known_tokens=bits)))
    return replace(checkpoint, network=network, tokenizer=tokenizer)


def _renumbered(bits: bytes, whole: Tokenizer, small: Tokenizer) -> bytes:
    """From a bit for each token of one vocabulary to a bit for each of the other's."""
    before = np.unpackbits(np.frombuffer(bits, np.uint8), count=whole.vocab_size)
    after, ids = np.zeros(small.vocab_size, np.uint8), whole.definition.token_ids()
    for token, at in small.definition.token_ids().items():
        after[at] = token in ids and before[ids[token]]
    return np.packbits(after).tobytes()


def _effect(whole: Checkpoint, small: Checkpoint, texts: Sequence[Text]) -> tuple[float, float]:
    """The share of texts whose tokens differ, and the agreement on all of them."""
    task = task_for(whole.network.spec.head)
    models = [task.model.without_engine(one.network, one.tokenizer) for one in (whole, small)]
    texts = list(task.arrange(models[0], as_read_by(models[0], texts)))
    respelled = [_spelling(models[0], text) != _spelling(models[1], text) for text in texts]
    before, after = (
        task.readings(model, texts, engine_for(one.network).run)
        for model, one in zip(models, (whole, small), strict=True)
    )
    return float(np.mean(respelled)), overlap(list(zip(before, after, strict=True))).share


def _spelling(model: Model, text: Text) -> list[str]:
    return [model.tokenizer.token_text(at) for row, _ in model.rows(*text) for at in row.ids]
