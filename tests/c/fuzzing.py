"""Fuzz the C library with libFuzzer, under AddressSanitizer and UBSan. It needs clang.

    PYTHONPATH=tests/c python -m fuzzing file|text SECONDS

Its inputs are kept in build/fuzzing, so a later run goes on from there.
"""

import os
import struct
import subprocess
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import subjects
from sanitized import FLAGS, HERE, NATIVE, SANITIZERS

from edgebert_runtime.format.modelfile import TOKENIZER, ModelFile
from edgebert_runtime.format.spec import Relative
from edgebert_runtime.format.writing import WeightStore, assemble
from edgebert_runtime.tables.model import tables_of, write_model
from edgebert_runtime.tables.words import Words
from edgebert_runtime.tokenizer import packing


def build(folder):
    """The kernels are checked, and do not guide the search: counting their branches is slow."""
    flags = [*FLAGS, *SANITIZERS, "-DPORTABLE_ONLY", "-DNO_UNROLLING", "-Wno-unused-function"]
    kernels, program = folder / "portable.o", folder / "fuzz"
    subprocess.run(
        ["clang", *flags, "-c", NATIVE / "engine/sets/portable.c", "-o", kernels], check=True
    )
    sources = [HERE / "fuzz.c", NATIVE / "engine/all.c", kernels]
    subprocess.run(["clang", *flags, "-fsanitize=fuzzer", *sources, "-o", program], check=True)
    return program


def with_positions(file, relative):
    """Rotary positions, or else relative ones."""
    spec, weights = file.spec, dict(file.network().weights)
    if relative:
        shape = relative.rows, 2 if "bias" in relative.terms else subjects.WIDTH
        weights["embeddings.relative.weight"] = np.ones(shape, np.float32)
        spec = replace(spec, relative=relative)
    else:
        spec = replace(spec, layers=(replace(spec.layers[0], rope_theta=1e4, window=3),))
    store = WeightStore()
    tensors = store.add(weights)
    return assemble(spec, tensors, file.members, store.to_bytes(), file.manifest)


def models():
    tokenizers = [tokenizer for _, tokenizer in subjects.small_tokenizers()]
    yield from (subjects.random_file(tokenizer, "tagger") for tokenizer in 2 * tokenizers)
    for at, head in enumerate(list(subjects.HEADS)[1:]):
        yield subjects.random_file(tokenizers[at % 3], head, seed=at + 1)
    for relative in (None, Relative(("bias",), 8, 20), Relative(("keys", "queries"), 8, 20)):
        yield with_positions(subjects.random_file(tokenizers[0], "classifier", seed=9), relative)
    yield ModelFile.read(HERE.parent / "fixtures" / "format3-classifier.ebert")  # it is int8
    yield ModelFile.read(HERE.parent / "fixtures" / "format4-classifier.ebert")  # and this packed


def open_tables(file):
    """With the vocabulary inside them and not compressed, so that a changed byte changes it."""
    tables, stored = tables_of(file), file.members[TOKENIZER]
    start = 8
    for step in ("blob", "blob", "word", "word", "blob"):  # see tables_of
        size = struct.unpack_from("<Q", tables, start)[0] if step == "blob" else 0
        start += 8 + size + -size % 8
    own = Words()
    own.blob(stored[:8] + zlib.compress(packing.sections(stored)[0], 0))
    return tables[:start] + own.content + tables[start + 8 :]


def write_seeds(folder):
    """Gives the models' paths."""
    paths, random = [], np.random.default_rng(0)
    for target in ("file", "text"):
        (folder / target).mkdir(parents=True, exist_ok=True)
    for at, file in enumerate(models()):
        write_model(file, path := folder / f"{at}.ebert")
        paths.append(str(path))
        (folder / "file" / f"tables-{at}").write_bytes(open_tables(file))
    (folder / "file" / "zip").write_bytes(Path(paths[0]).read_bytes())
    for at in range(200):
        (folder / "text" / f"seed-{at}").write_bytes(
            random.bytes(4) + subjects.random_text(random).encode()
        )
    spelled = ("".join(f"\\x{byte:02x}" for byte in one.encode()) for one in subjects.FRAGMENTS)
    (folder / "fragments").write_text("".join(f'"{one}"\n' for one in spelled))
    return paths


def fuzz(program, paths, target, *flags, **keywords):
    folder = program.parent
    own = (
        ["-max_len=600", f"-dict={folder / 'fragments'}"]
        if target == "text"
        else ["-max_len=40000"]
    )
    command = [program, *own, "-timeout=60", "-malloc_limit_mb=1000", *flags, folder / target]
    variables = {**os.environ, "FUZZ_TARGET": target, "FUZZ_MODELS": ":".join(paths)}
    return subprocess.run(command, cwd=folder, env=variables, **keywords)


if __name__ == "__main__":
    work = HERE.parents[1] / "build" / "fuzzing"
    written = write_seeds(work)
    sys.exit(fuzz(build(work), written, sys.argv[1], f"-max_total_time={sys.argv[2]}").returncode)
