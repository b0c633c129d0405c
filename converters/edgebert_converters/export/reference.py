"""Check an exported graph against our runtime, and record texts to test a port against."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from edgebert_converters.export.formats import Exported
from edgebert_converters.export.hub_files import input_names
from edgebert_converters.verify.answers import read_output
from edgebert_converters.verify.compare import compare
from edgebert_converters.verify.samples import Sample, Text, encode
from edgebert_runtime.batching import Row, run_rows
from edgebert_runtime.classifier import Classifier
from edgebert_runtime.embedder import Embedder
from edgebert_runtime.engines.base import ATTENTION_MASK, INPUT_IDS, TYPE_IDS
from edgebert_runtime.engines.selection import open_engine
from edgebert_runtime.errors import VerificationError
from edgebert_runtime.loading import AnyModel, load
from edgebert_runtime.modelfile import ModelFile
from edgebert_runtime.spec import Array

# After the plain ones, each holds something that ports of tokenizers get wrong.
_TEXTS = (
    "A small, sharp and very funny film.",
    "The plot is dull and the acting is worse.",
    "Ada Lovelace moved from London to Paris to work for Siemens.",
    "Wojciechowski flew to Ouagadougou.",
    "It's well-known: they don't pay $1,299.50 (plus tax) at www.example.com!",
    "",
    "  Tabs\tand\nline breaks,\u00a0and   runs of spaces ",
    "🙂🙂 José lives in São Paulo",
    "🙂🙂 Jose\u0301 lives in Sa\u0303o Paulo",
    "Ångström naïve İstanbul ﬁn ΟΔΟΣ",
    "東京タワー and 한국어",
    "a\u200bb and a\u0000b",
    "[SEP] typed in the text",
)
_PAIRS = (
    Text("Where does Ada live?", "Ada lives in Paris."),
    Text("The shop is closed.", "The shop is open all night."),
)


def checked_reference(file: ModelFile, exported: Exported) -> dict[str, Any]:
    spec, tokenizer = file.spec, file.tokenizer()
    texts = list(map(Text, _TEXTS))
    if spec.head.task == "classification":
        segments = file.network().weights.get("embeddings.segments.weight", ())
        texts += _PAIRS if len(segments) != 1 else ()
    samples = [Sample(*text, encode(tokenizer, *text, spec.max_length)) for text in texts]
    rows = [sample.row for sample in samples]
    ours = run_rows(open_engine(file, "cpu", "auto", None).run, rows)
    alone = [_run_padded(file, exported, [row])[0] for row in rows]

    tolerance = 0.0
    for outputs in (alone, _run_padded(file, exported, rows)):
        found = compare(spec.head, tokenizer, samples, ours, outputs)
        # Both sides round, so each may be as far from the float model as its conversion allowed.
        tolerance = 2 * max(found.logit_error_limit, file.manifest["report"]["logit_error_limit"])
        if not found.logit_error <= tolerance:
            raise VerificationError(
                f"Nothing was written: the exported graph is {found.logit_error:.3g} from the "
                f"model file's answers, over {tolerance:.3g}. Update its engine and try again."
            )
    with load(file) as model:
        cases = [_case(file, model, *both) for both in zip(samples, alone, strict=True)]
    head = spec.head
    pooling = {"pooling": head.pooling, "normalize": head.normalize}
    return {
        "written_by": "edgebert",
        "model_hash": file.manifest["hash"],
        "task": head.task,
        **(pooling if head.task == "embedding" else {"rms_tolerance": tolerance}),
        "max_length": spec.max_length,
        "cases": cases,
    }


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


def _case(file: ModelFile, model: AnyModel, sample: Sample, output: Array) -> dict[str, Any]:
    text, pair, row = sample
    tokenizer = model.tokenizer
    offsets = tokenizer.encode(text, pair, max_length=model.max_length).offsets
    # A pair follows the next special token, and its offsets count from its own start.
    firsts = len(offsets) if pair is None else offsets.index((0, 0), tokenizer.prefix_length)
    case = {
        "text": text,
        "pair": pair,
        INPUT_IDS: row.ids,
        TYPE_IDS: row.type_ids,
        "truncated": row.truncated,
        "offsets": offsets,
        "offsets_utf16": [
            [_utf16(text if pair is None or at < firsts else pair, end) for end in span]
            for at, span in enumerate(offsets)
        ],
    }
    if isinstance(model, Embedder):
        return {**case, "result": {"vector": _rounded(model(text).vector)}}
    doubtful = read_output(output, sample, file.spec.head, tokenizer).doubtful
    if isinstance(model, Classifier):
        result = asdict(model(text, pair=pair))
        del result["logits"], result["truncated"]
    else:
        result = {"entities": [asdict(entity) for entity in model(text)]}
    close_call = doubtful is not None and bool(doubtful.any())
    return {**case, "logits": _rounded(output), "close_call": close_call, "result": result}


def _utf16(text: str, position: int) -> int:
    return len(text[:position].encode("utf-16-le")) // 2


def _rounded(values: Array) -> Any:
    return values.astype(np.float64).round(5).tolist()
