"""Embed labelled rows, fit a head to them, and write the classifier."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgebert_runtime.atomic import check_output, replacing
from edgebert_runtime.errors import ModelFileError
from edgebert_runtime.fitting.head import Fitted, fit_head
from edgebert_runtime.fitting.report import FitReport
from edgebert_runtime.fitting.rows import Rows, name_as_text, read_rows
from edgebert_runtime.format.head import Familiarity, FittedHead, Head, is_bare
from edgebert_runtime.format.modelfile import ModelFile, ModelSource
from edgebert_runtime.format.tasks import TASKS
from edgebert_runtime.format.writing import with_head
from edgebert_runtime.progress import in_parts
from edgebert_runtime.tables.model import write_model
from edgebert_runtime.tasks.embedding.embedder import Embedder
from edgebert_runtime.tasks.example_passages import example_tokens


def fit_rows(
    model: ModelSource,
    output: Path,
    rows: Rows,
    *,
    problem: str | None,
    out_of_scope: str | None,
    open_embedder: Callable[[ModelFile], Embedder],
    progress: Callable[[str], object],
) -> FitReport:
    check_output(output, model)
    notes: list[str] = []
    file = _embedder_in(ModelFile.read(model))
    labelled_rows = read_rows(rows, problem, out_of_scope, notes)
    if is_bare(file.spec.head, file.manifest["origin"]):
        notes.append(
            "This encoder was not trained to embed sentences. One that was, such as "
            "sentence-transformers/all-MiniLM-L6-v2, needs far fewer examples."
        )
    named = {label: text for label in labelled_rows.labels if (text := name_as_text(label))}
    progress(f"Embedding {len(labelled_rows.texts)} texts")
    with open_embedder(file) as embed:
        parts = in_parts(labelled_rows.texts, "Embedding")
        embedded = [vector for part in parts for vector in embed.batch(part)]
        names = dict(zip(named, np.array(embed.batch(named.values())), strict=True))
    progress(f"Fitting {len(labelled_rows.labels)} labels")
    fitted = fit_head(labelled_rows, np.array(embedded), names, notes)
    if familiarity := fitted.familiarity:
        tokens = example_tokens(embed.tokenizer, labelled_rows.texts)
        fitted = fitted._replace(familiarity=replace(familiarity, example_tokens=tokens))
    with replacing(output) as draft:
        write_model(_classifier(file, fitted), draft)
    return fitted.report


def _embedder_in(file: ModelFile) -> ModelFile:
    """The file itself, or the embedder under its fitted head."""
    head = file.spec.head
    if head.output != "states":
        raise ModelFileError(
            f"fit needs an embedder, and this file holds {TASKS[head.task].description}. Convert "
            "one, such as sentence-transformers/all-MiniLM-L6-v2."
        )
    if not head.step(FittedHead):
        return file
    steps = head.without(FittedHead, Familiarity).steps
    return with_head(file, Head("embedding", steps=steps, usage=head.usage))


def _classifier(embedder: ModelFile, fitted: Fitted) -> ModelFile:
    report = fitted.report
    head = replace(
        embedder.spec.head.with_steps(FittedHead(), *filter(None, [fitted.familiarity])),
        task="classification",
        labels=tuple(report.labels),
        problem="multi_label" if report.problem == "multi_label" else "single_label",
    )
    file = with_head(embedder, head, fitted.tensors)
    made = {"made_by": "fit", "fitted_on": report.texts, "cross_validated": report.accuracy}
    return replace(file, manifest={**file.manifest, "origin": file.manifest["origin"] | made})
