"""Record what a release offers and writes, for later ones to be held to. Never record one twice.

Run it with that release's packages on the path, and tests/ after them:

    python tests/compatibility/record_release.py tests/fixtures/releaseN
"""

import json
import os
import pickle
import sys
import tempfile
from pathlib import Path

import interface
import numpy as np

import edgebert
from edgebert_converters.verify.compare import Change

TEXT, OTHER = "Ada loves the old city", "Rome is old"
# For each class: a tiny model's family and head, and a call that gives the class's results.
MODELS = {
    "Classifier": ("bert", "single_label", lambda model: model(TEXT)),
    "Tagger": ("electra", "tagging", lambda model: model(TEXT)),
    "Embedder": ("mpnet", "bare", lambda model: [model(TEXT), model.tokens(OTHER)]),
    "Reranker": ("deberta-v2", "reranking", lambda model: model(TEXT, [OTHER])),
    "Answerer": ("roberta", "answering", lambda model: model("Who?", TEXT)),
    "MaskFiller": ("albert", "fill-mask", lambda model: model("Ada [MASK]", words=["the"])),
    "Chooser": ("distilbert", "multiple-choice", lambda model: model(TEXT, [OTHER, TEXT])),
}
USES = {
    "Tokenizer": lambda tokenizer: tokenizer.encode(TEXT),
    "Corpus": lambda corpus: [corpus.texts, corpus.vectors, corpus.search(OTHER, top_k=1)],
    "ZeroShot by similarity": lambda label: label(TEXT, [TEXT, OTHER]),
    "ZeroShot by entailment": lambda label: label(TEXT, [TEXT, OTHER]),
}


def content(value):
    """What a program can read of an object, as plain values."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [content(item) for item in value]
    if isinstance(value, dict):
        return {key: content(item) for key, item in value.items()}
    if isinstance(value, str | int | float | None):
        return value
    names = getattr(value, "__dataclass_fields__", None) or vars(value)
    return {name: content(getattr(value, name)) for name in names if not name.startswith("_")}


def record(scratch):
    import tiny

    models, results = {}, {}
    for name, (family, head, call) in MODELS.items():
        tiny.save_checkpoint(scratch / name, family, head)
        results["Report"] = edgebert.convert(
            scratch / name,
            f"{name}.ebert",
            task=tiny.task_of(head),
            labels=["contradiction", "neutral", "entailment"] if name == "Classifier" else None,
        )
        models[name] = model = edgebert.load(f"{name}.ebert", engine="numpy")
        model._path = f"{name}.ebert"  # relative, so that it loads from any checkout
        results[name] = call(model)

    embed = models["Embedder"]
    results["Encoding"] = embed.tokenizer.encode(TEXT, OTHER)
    results["PassedOver"] = edgebert.load("Tagger.ebert", device="auto", engine="numpy").passed_over
    rows = [{"text": f"{text} {n}", "label": text} for n in range(40) for text in (TEXT, OTHER)]
    quick = {"data": rows, "epochs": 1, "precision": "fp32"}
    results["TrainingReport"] = edgebert.train(scratch / "Embedder", scratch / "a.ebert", **quick)
    results["DistillationReport"] = edgebert.distill(
        scratch / "a.ebert", scratch / "b.ebert", layers=1, min_agreement=0, augment=0, **quick
    )
    results["Change"] = Change(TEXT, None, ("good",), ("bad",), undecided=False)

    tools = {
        "Tokenizer": embed.tokenizer,
        "Corpus": edgebert.Corpus(embed, [TEXT, OTHER]),
        "ZeroShot by similarity": edgebert.ZeroShot(embed),
        "ZeroShot by entailment": edgebert.ZeroShot(models["Classifier"]),
    }
    used = {name: content(USES[name](tool)) for name, tool in tools.items()}
    pickles = {name: pickle.dumps(value) for name, value in (results | tools).items()}
    pickles |= {f"{name} model": pickle.dumps(model) for name, model in models.items()}
    Path("pickles.pickle").write_bytes(pickle.dumps(pickles))  # so that each loads by itself
    Path("results.json").write_text(json.dumps(content(results) | used))
    Path("interface.json").write_text(json.dumps(interface.describe()))


if __name__ == "__main__":
    os.mkdir(sys.argv[1])
    os.chdir(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        record(Path(folder))
