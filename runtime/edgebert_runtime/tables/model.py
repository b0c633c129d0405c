"""Write a model file with its tables, in the order that runtime/native/tasks/open.c reads them."""

import json
import zlib
from pathlib import Path

import numpy as np

from edgebert_runtime.engines.known_answers import excerpt_places
from edgebert_runtime.engines.native.recorder import record
from edgebert_runtime.format.info import describe
from edgebert_runtime.format.modelfile import TOKENIZER, ModelFile
from edgebert_runtime.format.tasks import TASKS
from edgebert_runtime.tables.head import add_head
from edgebert_runtime.tables.tokenizer import add_tokenizer
from edgebert_runtime.tables.words import Words

# Files keep their tables, so the C library must go on reading every version.
TABLES_VERSION = 1
TASKS_IN_C = ("classification", "tagging", "embedding")


def write_model(file: ModelFile, path: Path) -> None:
    file.write(path, tables_of(file))


def tables_of(file: ModelFile) -> bytes:
    words, task = Words(), file.spec.head.task
    words.numbers(TABLES_VERSION)
    words.strings(task, TASKS[task].description)
    if task in TASKS_IN_C:
        tokenizer = file.tokenizer()
        # These tie the tables to the members that they describe.
        words.numbers(zlib.crc32(file.weights.data), zlib.crc32(file.members[TOKENIZER]))
        # Python writes NaN as it is, and other languages' parsers refuse that.
        info = json.loads(json.dumps(describe(file, tokenizer)), parse_constant=lambda _: None)
        words.strings(json.dumps(info, sort_keys=True))
        add_tokenizer(words, tokenizer, file.members[TOKENIZER])
        words.blob(record(file).tobytes())
        words.numbers(hidden_size := file.outline().width)
        _add_known_answers(words, file, hidden_size)
        add_head(words, file, tokenizer)
    return bytes(words.content)


def _add_known_answers(words: Words, file: ModelFile, hidden_size: int) -> None:
    head, answers = file.spec.head, file.manifest["known_answers"]
    width = hidden_size if head.output == "states" else len(head.labels)
    words.numbers(len(answers))
    for known in answers:
        words.array(known["ids"], np.uint32)
        words.array(known["type_ids"], np.uint32)
        words.array(excerpt_places(width * (1 if head.per_text else len(known["ids"]))), np.uint32)
        words.array(known["output"], np.float32)
        words.real(known["tolerance"])
