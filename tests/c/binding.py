"""edgebert.h through ctypes, with results as plain values.

As a script, it serves calls of `Library`'s methods over its standard streams. That process runs
under AddressSanitizer, so it imports little.
"""

import pickle
import sys
from array import array
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    byref,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_long,
    c_size_t,
    c_uint32,
    c_void_p,
    cast,
    create_string_buffer,
    memmove,
    sizeof,
    string_at,
)
from itertools import count

STATUSES = ("OK", "FILE_ERROR", "INPUT_ERROR", "DEVICE_ERROR", "NO_MEMORY", "CANCELLED")
CANCELLED = CFUNCTYPE(c_int, c_void_p)
SCRIPT = CFUNCTYPE(None, c_size_t, *[POINTER(c_uint32)] * 3, c_void_p)


class CError(Exception):
    """Its text is the status's name, then the message."""


def struct(**fields):
    return type("Struct", (Structure,), {"_fields_": list(fields.items())})


Text = struct(bytes=POINTER(c_char), size=c_size_t)
Span = struct(start=c_size_t, end=c_size_t, start_utf16=c_size_t, end_utf16=c_size_t)
Strings, Doubles = POINTER(c_char_p), POINTER(c_double)
Info = struct(
    task=c_char_p, problem=c_char_p, labels=Strings, label_count=c_size_t, max_length=c_size_t,
    example_tokens=c_size_t, kernels=c_char_p, json=c_char_p,
)  # fmt: skip
Options = struct(
    size=c_size_t, cancelled=CANCELLED, context=c_void_p, threshold=c_double,
    min_familiarity=c_double, windows=c_int, recase=c_int, unit=c_char_p, labels=Strings,
    role=c_char_p, prompt=c_char_p, prompt_name=c_char_p,
)  # fmt: skip
Prediction = struct(
    label=c_char_p, score=c_double, scores=Doubles, logits=Doubles, labels=Strings,
    label_count=c_size_t, familiarity=c_double, out_of_scope=c_int, truncated=c_int, passage=Span,
)  # fmt: skip
Match = struct(index=c_size_t, score=c_double, truncated=c_int)
Embedding = struct(vector=POINTER(c_float), dimensions=c_size_t, truncated=c_int)
Entity = struct(label=c_char_p, score=c_double, span=Span)
Tagged = struct(entities=POINTER(Entity), count=c_size_t, redacted=Text)


def encoded(text):
    return text.encode() if isinstance(text, str) else text


def text_of(text):
    if text is None:
        return Text()
    content = encoded(text)
    return Text((c_char * len(content)).from_buffer_copy(content), len(content))


def texts_of(texts):
    return (Text * len(texts))(*map(text_of, texts))


def read(text):
    assert text.bytes[text.size] == b"\0"
    return string_at(text.bytes, text.size).decode()


def place(text, span):
    """As Python has it: in characters, and then in UTF-16 units."""
    start, end = (len(encoded(text)[:at].decode()) for at in (span.start, span.end))
    return start, end, span.start_utf16, span.end_utf16


def options_of(given):
    """`cancel_at` is how many times the call may ask before it is cancelled."""
    options = Options(sizeof(Options), threshold=-1, min_familiarity=-1, windows=-1, recase=-1)
    for name, value in given.items():
        if name == "cancel_at":
            asked = count()
            options.cancelled = CANCELLED(lambda _, at=value, asked=asked: next(asked) >= at)
        elif name == "labels" and value is not None:
            options.labels = (c_char_p * (len(value) + 1))(*map(encoded, value))
        elif value is not None:
            setattr(options, name, encoded(value))
    return byref(options)


class Library:
    """Models and redactors are their addresses."""

    def __init__(self, path):
        self.c, self.kept = CDLL(str(path)), {}
        self.c.edgebert_describe.restype = POINTER(Info)
        self.c.edgebert_version.restype = c_char_p

    def call(self, function, *arguments):
        error = create_string_buffer(1024)
        if status := getattr(self.c, f"edgebert_{function}")(*arguments, error):
            raise CError(f"{STATUSES[status]}: {error.value.decode()}")

    def results(self, function, kind, convert, handle, *arguments):
        found = POINTER(kind)()
        self.call(function, c_void_p(handle), *arguments, byref(found))
        try:
            return convert(found)
        finally:
            self.c.edgebert_free(found)

    def version(self):
        return self.c.edgebert_version().decode()

    def open(self, source, threads=1, shift=0):
        """A path, or bytes, which `shift` moves off their alignment."""
        model = c_void_p()
        if isinstance(source, str):
            self.call("open", source.encode(), c_size_t(threads), byref(model))
        else:
            memory = (c_char * (shift + len(source))).from_buffer_copy(bytes(shift) + source)
            sizes = c_size_t(len(source)), c_size_t(threads)
            self.call("open_memory", byref(memory, shift), *sizes, byref(model))
            self.kept[model.value] = memory
        return model.value

    def close(self, model):
        self.c.edgebert_close(c_void_p(model))
        self.kept.pop(model, None)

    def describe(self, model):
        info = self.c.edgebert_describe(c_void_p(model)).contents
        found = {name: getattr(info, name) for name, _ in Info._fields_}
        found = {name: x.decode() if isinstance(x, bytes) else x for name, x in found.items()}
        return found | {"labels": [x.decode() for x in info.labels[: found.pop("label_count")]]}

    def classify(self, model, texts, pairs=None, **options):
        width = len(self.describe(model)["labels"]) if model else 0

        def convert(found):
            return [
                {
                    "label": one.label.decode(),
                    "score": one.score,
                    "scores": one.scores[:width],
                    "logits": one.logits[:width],
                    "labels": tuple(x.decode() for x in one.labels[: one.label_count]),
                    "familiarity": one.familiarity,
                    "out_of_scope": bool(one.out_of_scope),
                    "truncated": bool(one.truncated),
                    "passage": place(text, one.passage),
                }
                for text, one in zip(texts, found[: len(texts)], strict=True)
            ]

        inputs = texts_of(texts), pairs and texts_of(pairs), c_size_t(len(texts))
        inputs = inputs if pairs else (inputs[0], None, inputs[2])
        return self.results("classify", Prediction, convert, model, *inputs, options_of(options))

    def rerank(self, model, query, texts, **options):
        def convert(found):
            return [(one.index, one.score, bool(one.truncated)) for one in found[: len(texts)]]

        inputs = text_of(query), texts_of(texts), c_size_t(len(texts))
        return self.results("rerank", Match, convert, model, *inputs, options_of(options))

    def embed(self, model, texts, **options):
        def convert(found):
            return [(x.vector[: x.dimensions], bool(x.truncated)) for x in found[: len(texts)]]

        inputs = texts_of(texts), c_size_t(len(texts))
        return self.results("embed", Embedding, convert, model, *inputs, options_of(options))

    def tag(self, model, texts, function="tag", **options):
        """For each text, its entities and its redacted form."""

        def convert(found):
            return [
                (
                    [
                        (x.label.decode(), *place(text, x.span), x.score)
                        for x in one.entities[: one.count]
                    ],
                    read(one.redacted) if one.redacted.bytes else None,
                )
                for text, one in zip(texts, found[: len(texts)], strict=True)
            ]

        inputs = texts_of(texts), c_size_t(len(texts))
        return self.results(function, Tagged, convert, model, *inputs, options_of(options))

    def redact(self, model, texts, **options):
        return self.tag(model, texts, "redact", **options)

    def open_redactor(self, model, mapping=(), **options):
        redactor, entries = c_void_p(), texts_of([text for entry in mapping for text in entry])
        inputs = c_void_p(model), entries, c_size_t(len(mapping)), options_of(options)
        self.call("redactor_open", *inputs, byref(redactor))
        return redactor.value

    def close_redactor(self, redactor):
        self.c.edgebert_redactor_close(c_void_p(redactor))

    def hide(self, redactor, text, **options):
        inputs = text_of(text), options_of(options)
        return self.results("redactor_redact", Text, lambda x: read(x[0]), redactor, *inputs)

    def restore(self, redactor, text):
        return self.results("redactor_restore", Text, lambda x: read(x[0]), redactor, text_of(text))

    def mapping(self, redactor):
        found, size = POINTER(Text)(), c_size_t()
        self.call("redactor_mapping", c_void_p(redactor), byref(found), byref(size))
        texts = list(map(read, found[: 2 * size.value]))
        self.c.edgebert_free(found)
        return list(zip(texts[::2], texts[1::2], strict=True))

    # The rest needs probe.c.

    def scripted(self, outputs, method, *arguments, **options):
        """`outputs` has the bytes for each row's ids and type ids, and C may ask for no others."""
        unknown = []

        def answer(texts, lengths, ids, type_ids, to):
            start = 0
            for length in lengths[:texts]:
                row = tuple(ids[start : start + length]), tuple(type_ids[start : start + length])
                if row not in outputs:
                    return unknown.append(row)
                memmove(to, outputs[row], len(outputs[row]))
                start, to = start + length, to + len(outputs[row])
            return None

        slot, script = c_void_p.in_dll(self.c, "probe_script"), SCRIPT(answer)
        slot.value = cast(script, c_void_p).value
        try:
            return getattr(self, method)(*arguments, **options)
        finally:
            slot.value = None
            assert not unknown, f"Python did not run this row: {unknown[0]}"

    def blocks(self):
        return c_long.in_dll(self.c, "probe_blocks").value

    def starved(self, allocations, method, *arguments, **options):
        """Make a call whose next allocation after so many fails."""
        left = c_long.in_dll(self.c, "probe_fails_in")
        left.value = allocations
        try:
            return getattr(self, method)(*arguments, **options)
        finally:
            left.value = -1

    def open_tokenizer(self, settings, stored):
        words = array("Q", settings)
        self.c.probe_tokenizer.restype = c_void_p
        sources = c_void_p(words.buffer_info()[0]), c_size_t(len(settings)), stored
        model = self.c.probe_tokenizer(*sources, c_size_t(len(stored)))
        assert model
        self.kept[model] = words
        return model

    def tokens(self, model, text):
        """The bytes of each token's id, start, end and word number."""
        found = c_void_p()
        size = 16 * self.c.probe_tokens(c_void_p(model), text_of(text), byref(found))
        content = string_at(found, size)
        self.c.edgebert_free(found)
        return content

    def inflates(self, deflated, expected):
        self.c.probe_inflates.restype = c_bool
        sizes = c_size_t(len(deflated)), c_size_t(len(expected))
        return self.c.probe_inflates(deflated, sizes[0], expected, sizes[1])

    def crc(self, content, so_far):
        self.c.probe_crc.restype = c_uint32
        return self.c.probe_crc(content, c_size_t(len(content)), c_uint32(so_far))


def serve(library):
    while sys.stdin.buffer.peek(1):
        method, arguments, options = pickle.load(sys.stdin.buffer)
        try:
            answer = None, getattr(library, method)(*arguments, **options)
        except Exception as error:
            answer = (isinstance(error, CError), str(error) or repr(error)), None
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(Library(sys.argv[1]))
