"""The cases that every binding's tests check: small models, calls, and Python's answers.

    PYTHONPATH=tests/c:tests/engines/native python tests/packages/reference.py FOLDER

cases.json lists them. Each has a `model`, a `call` with its `texts` and `options`, and what is
`expected`, or else an `error`. A call that takes one text is made for each. An answer must have
every key that is expected, and each number within the case's `tolerance`.
"""

import json
import math
import re
import shutil
import string
import sys
from dataclasses import asdict, replace
from pathlib import Path

import native_cases
import numpy as np
import subjects
import tokenizers

import edgebert
from edgebert_runtime.format.modelfile import TOKENIZER, ModelFile
from edgebert_runtime.format.stored_head import read_head
from edgebert_runtime.format.writing import WeightStore, assemble
from edgebert_runtime.tables.model import write_model
from edgebert_runtime.tokenizer import Tokenizer

FIXTURES = Path(__file__).parents[1] / "fixtures"
# What goes wrong between a language's strings and UTF-8: a byte order mark, a zero, a surrogate
# pair, a letter that is two code points, and line ends that Swift takes for one character.
TEXTS = [
    "",
    "\ufeffAda loves Paris.",
    "🙂 mail 𝐀da\0 at ada@example.org, or Zoe\u0308 at 555-0101.\r\n東京 👩‍👩‍👧 192.0.2.44",
    "Will met Ada in Paris. " * 12,
    *(subjects.random_text(np.random.default_rng(seed)) for seed in range(8)),
]
# Processors round int8's inputs differently.
TOLERANCES = {"fp32": 1e-4, "fp16": 3e-3, "int8-weights": 3e-3, "int8": 0.05}
OPENERS = {
    "classification": edgebert.Classifier,
    "tagging": edgebert.Tagger,
    "embedding": edgebert.Embedder,
}


def camel(name):
    return re.sub("_(.)", lambda found: found[1].upper(), name)


def spelled(result):
    """As the bindings have it: their offsets count UTF-16 units."""
    fields = {
        name: x.tolist() if isinstance(x, np.ndarray) else x for name, x in asdict(result).items()
    }
    for end in ("start", "end"):
        fields.pop(end, None)
        if f"{end}_utf16" in fields:
            fields[end] = fields.pop(f"{end}_utf16")
    return {camel(name): value for name, value in fields.items()}


def converse(tag, texts, **options):
    redactor = edgebert.Redactor(tag, **options)
    redacted = [redactor.redact(text) for text in texts]
    return {
        "redacted": redacted,
        "restored": list(map(redactor.restore, redacted)),
        "mapping": redactor.mapping,
    }


def answer(model, call, texts, options):
    match call.removesuffix("Batch"):
        case "info":
            facts = {
                camel(name): model.info.get(name)
                for name in ("task", "problem", "max_length", "hash")
            }
            return {**facts, "labels": model.info["labels"]}
        case "classify" | "embed":
            found = (
                model.batch(texts, **options)
                if "Batch" in call
                else [model(x, **options) for x in texts]
            )
            return list(map(spelled, found))
        case "rerank":
            return list(map(spelled, model(texts[0], texts[1:], **options)))
        case "tag" | "redactions":
            found = (model.redactions if call == "redactions" else model.batch)(texts, **options)
            return [list(map(spelled, entities)) for entities in found]
        case "redact":
            return [model.redact(text, **options) for text in texts]
        case "redactor":
            return converse(model, texts, **options)


def case(path, call, texts=TEXTS, tolerance=1e-4, error=None, engine="native", **options):
    found = {"model": path.name, "call": call, "texts": texts, "tolerance": tolerance}
    found["options"] = {camel(name): value for name, value in options.items()}
    if error:
        return {**found, "error": error}
    task = ModelFile.read(path).spec.head.task
    model = (edgebert.Reranker if call == "rerank" else OPENERS[task])(path, engine=engine)
    return {**found, "expected": answer(model, call, texts, options)}


def task_cases(folder):
    """These models are in float, so nothing in them is a close call."""
    kinds, paths = [tokenizer for _, tokenizer in subjects.small_tokenizers()], {}
    for at, head in enumerate(subjects.HEADS):
        file = subjects.random_file(kinds[at % 3], head, seed=1)
        file.manifest["origin"]["score"] = math.nan  # which is not JSON
        write_model(file, paths.setdefault(head, folder / f"{head.replace(' ', '-')}.ebert"))
        yield case(paths[head], "info", [])
    for head in ("classifier", "multi-label", "regressor", "fitted", "setfit"):
        yield case(paths[head], "classifyBatch")
    classifier, tagger, embedder = paths["classifier"], paths["tagger"], paths["embedder"]
    yield case(classifier, "classify", pair="🙂 the pair", windows=False)
    yield case(classifier, "classifyBatch", TEXTS[:3], pairs=["Ada", None, ""], min_familiarity=0.9)
    yield case(classifier, "classifyBatch", [])
    yield case(paths["multi-label"], "classify", threshold=0.1)
    yield case(paths["regressor"], "rerank", TEXTS[1:])
    yield case(classifier, "rerank", TEXTS[1:], windows=False)
    yield case(embedder, "embedBatch")
    for options in (
        {"role": "query"},
        {"prompt_name": "passage"},
        {"prompt": "東 ", "windows": False},
    ):
        yield case(embedder, "embed", **options)
    yield case(paths["parts of speech"], "tagBatch")
    for call in ("tag", "tagBatch", "redact", "redactBatch", "redactions", "redactor"):
        yield case(tagger, call)
        yield case(tagger, call, threshold=0.3, unit="window", recase=False)
        if "redact" in call:
            yield case(tagger, call, labels=["EMAIL", "LOC"])
    yield case(tagger, "redactor", mapping={"[EMAIL_7]": "ada@example.org", "[PER_2]": "Zoë 🙂"})

    yield case(classifier, "tag", error="FILE_ERROR")
    yield case(classifier, "classifyBatch", pairs=[], error="INPUT_ERROR")
    yield case(embedder, "embed", prompt="cut\0here", error="INPUT_ERROR")
    yield case(tagger, "redactor", mapping={"Ada": "[PER_1]"}, error="INPUT_ERROR")
    for options in (
        {"threshold": -1},
        {"labels": ["NOBODY"]},
        {"labels": []},
        {"labels": ["PER\0"]},
    ):
        yield case(tagger, "redact", error="INPUT_ERROR", **options)
    content = bytearray(classifier.read_bytes())
    content[200] ^= 1
    (folder / "damaged.ebert").write_bytes(content)
    (folder / "empty.ebert").write_bytes(b"")
    shutil.copy(FIXTURES / "format3-classifier.ebert", folder / "older.ebert")
    for name in ("damaged", "empty", "older", "missing"):
        yield case(folder / f"{name}.ebert", "info", [], error="FILE_ERROR")


def as_embedder(network):
    built = tokenizers.Tokenizer(
        tokenizers.models.WordPiece(
            {
                x: at
                for at, x in enumerate(["[UNK]", *string.ascii_letters[: native_cases.WORDS - 1]])
            }
        )
    )
    built.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    members, store = {TOKENIZER: Tokenizer.from_json(built.to_str()).to_bytes()}, WeightStore()
    tensors = store.add(
        {name: x for name, x in network.weights.items() if not name.startswith("head.")}
    )
    precisions = {
        name: x for name, x in network.spec.precisions.items() if not name.startswith("head.")
    }
    spec = replace(
        network.spec,
        head=read_head({"spec": {"head": {"task": "embedding"}}}),
        precisions=precisions,
    )
    facts = {"origin": {}, "precision": "int8", "known_answers": [], "report": None}
    return assemble(spec, json.loads(json.dumps(tensors)), members, store.to_bytes(), facts)


def kernel_cases(folder):
    """Networks of awkward sizes, in each precision. They have no self-test to fall back from."""
    random = np.random.default_rng(0)
    texts = [
        " ".join(random.choice(list(string.ascii_lowercase), size)) for size in (1, 2, 7, 33, 130)
    ]
    for at, precision in enumerate(6 * native_cases.PRECISIONS):
        network = native_cases.random_network(random, precision)
        name, engine = f"{precision}-{at}", "native"
        if at == 2:  # these neighbours overflow a sum in 16 bits, so other kernels must take over
            network.weights["block0.qkv.weight"][:2, 0] = 127
            name, engine = "saturating", "numpy"
        write_model(as_embedder(network), path := folder / f"{name}.ebert")
        yield case(path, "embedBatch", texts, TOLERANCES[precision], engine=engine)
    yield case(Path(shutil.copy(FIXTURES / "tables1.ebert", folder)), "info", [])
    packed = Path(shutil.copy(FIXTURES / "format4-classifier.ebert", folder))
    yield case(
        packed, "classify", [json.loads((FIXTURES / "format4.json").read_text())["text"]], 0.1
    )


def write(folder, cases=None):
    folder.mkdir(parents=True, exist_ok=True)
    cases = cases or [*task_cases(folder), *kernel_cases(folder)]
    (folder / "cases.json").write_text(json.dumps(cases, allow_nan=False))
    return folder


if __name__ == "__main__":
    write(Path(sys.argv[1]))
