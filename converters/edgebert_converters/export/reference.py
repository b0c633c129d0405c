"""Check an exported graph against our runtime, and record texts to test a port against."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edgebert_converters.checkpoint.configs import input_names
from edgebert_converters.export.formats import Exported
from edgebert_converters.scoring.readings import Text
from edgebert_converters.tasks import task_for
from edgebert_converters.verify.compare import logit_error_limit, rms
from edgebert_runtime.engines.base import ATTENTION_MASK, INPUT_IDS, TYPE_IDS, Row
from edgebert_runtime.engines.selection import open_engine
from edgebert_runtime.errors import VerificationError
from edgebert_runtime.format.head import FittedHead
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array
from edgebert_runtime.format.stored_head import settings
from edgebert_runtime.format.tasks import TASKS
from edgebert_runtime.tasks.fill_mask.masks import word_logits
from edgebert_runtime.tasks.model import Model
from edgebert_runtime.text.utf16 import Utf16Counter
from edgebert_runtime.tokenizer import Encoding, Tokenizer

_STEPS = ("prompts", "default_prompt", "include_prompt", "pooling", "dense", "normalize")
_RARE_STEPS = ("dimensions", "query_length", "document_length", "linear")


def checked_reference(file: ModelFile, exported: Exported) -> dict[str, Any]:
    head, task = file.spec.head, task_for(file.spec.head)
    with task.model(file) as model:
        texts, limit = task.export_texts(model), model.max_length
        prompt = head.usage.prompt if head.labels else ""  # an embedder's cases use none
        encodings = [model.tokenizer.encode(prompt + a, b, max_length=limit) for a, b in texts]
        rows = [Row(encoding.ids, encoding.type_ids) for encoding in encodings]
        outputs, tolerance = _checked_outputs(file, model.tokenizer, exported, rows)
        cases = [
            _tokens(model, prompt, text, encoding) | task.export_case(model, text, output)
            for text, encoding, output in zip(texts, encodings, outputs, strict=True)
        ]
    flat = settings(head)
    if head.output == "states":
        names = [*_STEPS, "similarity", *filter(flat.get, _RARE_STEPS)]
        stated = {name: flat[name] for name in names}
    else:
        stated = {"rms_tolerance": tolerance}
    if head.step(FittedHead):  # the cases hold the logits of the head that follows the graph
        stated["rms_tolerance"] = 2 * logit_error_limit(np.array([x["logits"] for x in cases]))
    if prompt or head.step(FittedHead):
        stated |= {"prompt": prompt, "skipped_tokens": model.unpooled_tokens(prompt)}
    if "unit" in TASKS[head.task].settings:
        stated["unit"] = head.usage.unit
    return {
        "written_by": "edgebert",
        "model_hash": file.manifest["hash"],
        "task": head.task,
        **stated,
        "max_length": limit,
        "cases": cases,
    }


def _checked_outputs(
    file: ModelFile, tokenizer: Tokenizer, exported: Exported, rows: Sequence[Row]
) -> tuple[list[Array], float]:
    """The exported graph's output for each row, and how far from ours that may be."""
    ours = open_engine(file, "cpu", "auto", None).run(rows)
    alone = [_run_padded(file, exported, [row])[0] for row in rows]
    together = _run_padded(file, exported, rows)
    if file.spec.head.output == "word states":
        ours = list(word_logits(_at_masks(ours, rows, tokenizer), file.network().weights))
        alone, together = _at_masks(alone, rows, tokenizer), _at_masks(together, rows, tokenizer)
    exact = np.vstack(ours)
    tolerance = _tolerance(file, exact)
    for outputs in (alone, together):
        error = rms(np.vstack(outputs) - exact)
        if not error <= tolerance:
            raise VerificationError(
                f"Nothing was written: the exported graph is {error:.3g} from the "
                f"model file's answers, over {tolerance:.3g}. Update its engine and try again."
            )
    return alone, tolerance


def _tolerance(file: ModelFile, exact: Array) -> float:
    """Both sides quantize, so each may be as far from the float model as its conversion allowed."""
    if file.spec.head.output == "word states":  # its report's limit is for states, not for logits
        return 2 * 0.2 * rms(exact - exact.mean(axis=0))
    allowed: float = file.manifest["report"]["logit_error_limit"]
    return 2 * max(logit_error_limit(exact), allowed)


def _at_masks(outputs: Sequence[Array], rows: Sequence[Row], tokenizer: Tokenizer) -> list[Array]:
    assert tokenizer.mask_id is not None
    places = [row.ids.index(tokenizer.mask_id) for row in rows]
    return [output[place].copy() for output, place in zip(outputs, places, strict=True)]


def _run_padded(file: ModelFile, exported: Exported, rows: Sequence[Row]) -> list[Array]:
    longest = max(len(row.ids) for row in rows)
    ids, type_ids, mask = np.zeros((3, len(rows), longest), np.int64)
    for at, row in enumerate(rows):
        real = at, slice(len(row.ids))
        ids[real], type_ids[real], mask[real] = row.ids, row.type_ids, 1
    inputs = {INPUT_IDS: ids, TYPE_IDS: type_ids, ATTENTION_MASK: mask}
    outputs = exported({name: inputs[name] for name in input_names(file.network())})
    return [
        output[: len(row.ids)] if output.ndim == 2 else output
        for output, row in zip(outputs, rows, strict=True)
    ]


def _tokens(model: Model, prompt: str, given: Text, encoding: Encoding) -> dict[str, Any]:
    (text, pair), offsets = given, encoding.offsets
    # A pair follows the next special token, and its offsets count from its own start.
    firsts = len(offsets) if pair is None else offsets.index((0, 0), model.tokenizer.prefix_length)
    in_text, in_pair = Utf16Counter(prompt + text), Utf16Counter(pair or "")
    return {
        "text": text,
        "pair": pair,
        INPUT_IDS: encoding.ids,
        TYPE_IDS: encoding.type_ids,
        "truncated": encoding.truncated,
        "offsets": offsets,
        "offsets_utf16": [
            list(map(in_text if at < firsts else in_pair, span)) for at, span in enumerate(offsets)
        ],
    }
