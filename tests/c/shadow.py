"""Run the tasks' and the tokenizer's own tests through the C library too.

In the tests that SHADOWED names, each call that Python answers is made again in C, and the answers
must agree. Where a test scripts the engine or uses another, C is given the outputs that Python
got, and so must also ask for the same rows.
"""

import functools
import re
import tempfile
import threading
import weakref
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from sanitized import Sanitized, can_build

from edgebert_runtime.engines.selection import SharedEngine
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.tables.model import write_model
from edgebert_runtime.tables.tokenizer import add_tokenizer
from edgebert_runtime.tables.words import Words
from edgebert_runtime.tasks.classifier import Classifier
from edgebert_runtime.tasks.embedding.embedder import Embedder
from edgebert_runtime.tasks.model import Model
from edgebert_runtime.tasks.reranker import Reranker
from edgebert_runtime.tasks.tagging.readings import recases
from edgebert_runtime.tasks.tagging.redaction import redacted
from edgebert_runtime.tasks.tagging.redactor import Redactor
from edgebert_runtime.tasks.tagging.tagger import Tagger
from edgebert_runtime.tokenizer import Tokenizer
from resources import unavailable

SHADOWED = re.compile(
    r"tests/(tasks/|redaction/|fitting/|tokenizer/|c/test_same|test_real_models|format/test_released"
    r"|checkpoint/test_(setfit|sentence|families|real)|training/test_(trained_fam|few_examples))"
)
TOLERANCE = 1e-5
compared = Counter()  # calls, by their function in C


def close_to(expected):
    return pytest.approx(expected, abs=TOLERANCE, rel=TOLERANCE / 10)


class Shadow:
    def __init__(self):
        self.c, self._ran = Sanitized(), threading.local()
        self.files, self._handles = weakref.WeakKeyDictionary(), weakref.WeakKeyDictionary()
        self._dropped = []

    def handle(self, owner, open_it, close="close"):
        while self._dropped:
            method, handle = self._dropped.pop(0)
            getattr(self.c, method)(handle)
        if owner not in self._handles:
            self._handles[owner] = handle = open_it()
            weakref.finalize(owner, self._dropped.append, (close, handle))
        return self._handles[owner]

    def model(self, model):
        def open_it():
            file = self.files.get(model) or ModelFile.read(model._path)
            with tempfile.TemporaryDirectory() as folder:
                write_model(file, path := Path(folder, "model.ebert"))
                return self.c.open(str(path))

        return self.handle(model, open_it)

    def tokenizer(self, tokenizer):
        def open_it():
            words, stored = Words(), tokenizer.to_bytes()
            add_tokenizer(words, Tokenizer.from_bytes(stored), stored)
            return self.c.open_tokenizer(bytes(words.content), stored)

        return self.handle(tokenizer, open_it)

    def note_outputs(self, rows, outputs):
        if (noted := getattr(self._ran, "outputs", None)) is not None:
            for row, output in zip(rows, outputs, strict=True):
                key, content = (tuple(row.ids), tuple(row.type_ids)), np.float32(output).tobytes()
                noted[key] = content

    def both(self, model, in_python):
        """Python's result, and a function that makes a call in C on the same engine."""
        engine = model._engine._choice and model._engine._choice.engine
        is_native = model.engine == "native" and "run" not in vars(engine or model)
        self._ran.outputs = outputs = None if is_native else {}
        try:
            result = in_python()
        finally:
            self._ran.outputs = None

        def in_c(method, *arguments, **options):
            compared[method] += 1
            if is_native:
                return getattr(self.c, method)(*arguments, **options)
            return self.c.scripted(outputs, method, *arguments, **options)

        return result, in_c


def is_utf8(*texts):
    return not any(re.search("[\ud800-\udfff]", text or "") for text in texts)


def kept(items):
    """What can be read twice, and is refused as before."""
    return list(items) if isinstance(items, Iterator) else items


def check_classify(shadow, real, model, texts, *, pairs=None, **options):
    texts, pairs = kept(texts), kept(pairs)
    found, in_c = shadow.both(model, lambda: real(model, texts, pairs=pairs, **options))
    texts, pairs = list(texts), None if pairs is None else list(pairs)
    if is_utf8(*texts, *(pairs or ())):
        answers = in_c("classify", shadow.model(model), texts, pairs, **options)
        for answer, one in zip(answers, found, strict=True):
            # Python's own scores are float32, so one that is the threshold may fall either way.
            edge = {x for x, s in one.scores.items() if s == close_to(options.get("threshold", -1))}
            assert [x for x in answer.pop("labels") if x not in edge] == [
                x for x in one.labels if x not in edge
            ]
            assert answer == {
                "label": one.label,
                "score": close_to(one.score),
                "scores": close_to(list(one.scores.values())),
                "logits": close_to(one.logits),
                "familiarity": -1 if one.familiarity is None else one.familiarity,
                "out_of_scope": bool(one.out_of_scope),
                "truncated": one.truncated,
                "passage": tuple(
                    x or 0 for x in (one.start, one.end, one.start_utf16, one.end_utf16)
                ),
            }
    return found


def check_rerank(shadow, real, model, queries, texts, *, top_k=None, **options):
    queries, texts = kept(queries), kept(texts)
    texts = [*map(kept, texts)] if isinstance(texts, list) else texts
    found, in_c = shadow.both(model, lambda: real(model, queries, texts, top_k=top_k, **options))
    for query, listed, matches in zip(queries, texts, found, strict=True):
        if is_utf8(query, *listed):
            answers = in_c("rerank", shadow.model(model), query, list(listed), **options)
            assert answers[:top_k] == [(m.index, close_to(m.score), m.truncated) for m in matches]
    return found


def check_embed(shadow, real, model, texts, **options):
    texts = kept(texts)
    found, in_c = shadow.both(model, lambda: real(model, texts, **options))
    if is_utf8(*texts):
        answers = in_c("embed", shadow.model(model), list(texts), **options)
        assert [cut for _, cut in answers] == [one.truncated for one in found]
        vectors = [vector for vector, _ in answers], [one.vector for one in found]
        np.testing.assert_allclose(*vectors, atol=TOLERANCE, rtol=TOLERANCE / 10)
    return found


def tagger_options(model, options):
    """A test may have changed the model's own default."""
    if options.get("recase") is None and model.recase != recases(
        model.head, model.tokenizer, model._origin
    ):
        options = {**options, "recase": model.recase}
    return options | ({"labels": list(options["labels"])} if options.get("labels") else {})


def check_entities(function, shadow, real, model, texts, **options):
    texts, options = kept(texts), {name: kept(value) for name, value in options.items()}
    found, in_c = shadow.both(model, lambda: real(model, texts, **options))
    if is_utf8(*texts):
        answers = in_c(function, shadow.model(model), list(texts), **tagger_options(model, options))
        for text, entities, (theirs, hidden) in zip(texts, found, answers, strict=True):
            assert [one[:-1] for one in theirs] == [
                (e.label, e.start, e.end, e.start_utf16, e.end_utf16) for e in entities
            ], ascii(text[:2000])
            assert [one[-1] for one in theirs] == close_to([e.score for e in entities])
            assert hidden == (redacted(text, entities) if function == "redact" else None)
    return found


def check_redactor(shadow, real, redactor, tag, mapping=None, **options):
    real(redactor, tag, mapping, **options)
    entries, options = list((mapping or {}).items()), tagger_options(tag, options)
    if is_utf8(*(text for entry in entries for text in entry)):
        opener = functools.partial(shadow.c.open_redactor, shadow.model(tag), entries, **options)
        redactor.in_c = shadow.handle(redactor, opener, "close_redactor")


def check_turn(function, shadow, real, redactor, text):
    found, in_c = shadow.both(redactor._tag, lambda: real(redactor, text))
    if not is_utf8(text):
        redactor.in_c = None
    if handle := getattr(redactor, "in_c", None):
        assert in_c(function, handle, text) == found, ascii(text[:2000])
        assert shadow.c.mapping(handle) == list(redactor.mapping.items())
    return found


def check_pieces(shadow, real, tokenizer, text):
    found = real(tokenizer, text)
    if is_utf8(text):
        tokens = shadow.c.tokens(shadow.tokenizer(tokenizer), text)
        ids, starts, ends, words = np.frombuffer(tokens, np.uint32).reshape(-1, 4).T.tolist()
        assert (ids, list(zip(starts, ends, strict=True)), words) == found, ascii(text[:2000])
    return found


def note_file(shadow, real, model, file):
    real(model, file)
    shadow.files[model] = file.in_memory()


def note_run(shadow, real, engine, held, rows):
    outputs = real(engine, held, rows)
    shadow.note_outputs(rows, outputs)
    return outputs


CHECKS = {
    (Model, "_open"): note_file,
    (SharedEngine, "_run"): note_run,
    (Classifier, "batch"): check_classify,
    (Reranker, "batch"): check_rerank,
    (Embedder, "batch"): check_embed,
    (Tagger, "batch"): functools.partial(check_entities, "tag"),
    (Tagger, "redactions"): functools.partial(check_entities, "redact"),
    (Redactor, "__init__"): check_redactor,
    (Redactor, "redact"): functools.partial(check_turn, "hide"),
    (Redactor, "restore"): functools.partial(check_turn, "restore"),
}


@functools.cache
def the_shadow():
    return Shadow()


@pytest.fixture(scope="session")
def c_library():
    """`binding.Library`'s methods, under sanitizers."""
    if not can_build():
        unavailable("needs gcc on Linux")
    library = Sanitized()
    yield library
    library.stop()


@pytest.fixture(autouse=True)
def _through_c(request):
    """Where the library cannot be built, the tests of tests/c say so."""
    name = request.node.nodeid
    if not (SHADOWED.match(name) and can_build()) or request.node.get_closest_marker("python_only"):
        yield
        return
    checks = {(Tokenizer, "pieces"): check_pieces} if name.startswith("tests/tokenizer") else CHECKS
    with pytest.MonkeyPatch.context() as patch:
        for (kind, method), check in checks.items():
            checked = functools.partial(check, the_shadow(), getattr(kind, method))
            patch.setattr(kind, method, functools.partialmethod(_called, checked))
        yield


def _called(instance, checked, *arguments, **options):
    return checked(instance, *arguments, **options)
