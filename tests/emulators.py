"""Run Python on other processors, with what tools/install_emulators.sh installs."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import edgebert
from edgebert_converters.data import read_examples
from edgebert_converters.options import TARGETS
from resources import hub_folder, shared_data, unavailable

ROOT = Path(__file__).resolve().parents[1]
SOURCES = (ROOT, ROOT / "converters", ROOT / "runtime")
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
HOME = Path(os.environ.get("EDGEBERT_EMULATORS") or _CACHE / "edgebert-emulators")

REAL_MODELS = {
    "sst2": ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", TARGETS),
    "ner": ("dslim/bert-base-NER", TARGETS),
    "albert": ("albert/albert-base-v2", ()),
}
# Small enough for an emulator to answer hundreds of texts: the teacher, and its training file.
STUDENTS = {
    "sst2_student": ("sst2", "sst2/train.tsv"),
    "ner_student": ("ner", "conll2003/train.conll"),
}
slow = pytest.mark.skipif(
    not os.environ.get("EDGEBERT_TEST_DEVICES"), reason="slow: `make test-devices` runs it"
)


def real_model(name, folder):
    """A checkpoint and its model file. EDGEBERT_TEST_MODELS names a folder to keep the files in."""
    path = Path(os.environ.get("EDGEBERT_TEST_MODELS", folder), f"{name}.ebert")
    if name in STUDENTS:
        if not path.exists():
            _distil(*STUDENTS[name], path)
        return path.with_suffix(""), path
    source, targets = REAL_MODELS[name]
    checkpoint = hub_folder(source, weights=True)
    if not path.exists():
        edgebert.convert(checkpoint, path, targets=targets)
    return checkpoint, path


def _distil(teacher, data, path):
    texts = [example.text for example in read_examples(shared_data(data))]
    edgebert.distill(
        real_model(teacher, path.parent)[1],
        path,
        data=texts[:: len(texts) // 2000],
        layers=2,
        epochs=3,
        augment=0,
        min_agreement=0.5,
        targets=TARGETS,
        save_checkpoint=path.with_suffix(""),
    )


def installed(part):
    """The folder of one part, such as arm64."""
    if not (HOME / part / "complete").exists():
        unavailable(f"needs the {part} part of tools/install_emulators.sh")
    return HOME / part


def program(name):
    return shutil.which(name) or unavailable(f"needs {name}: run tools/install_emulators.sh")


def output_of(command, folder=None, **variables):
    """The standard output of a command that has to succeed."""
    done = subprocess.run(
        [str(part) for part in command],
        env={**os.environ, **{name: str(value) for name, value in variables.items()}},
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def arm64_python(*arguments, engines=False, processor="neoverse-n1"):
    """Run Python on ARM64. It can import edgebert and numpy, and the engines if asked."""
    home = installed("arm64")
    root = home / "root"
    paths = [*SOURCES, home / "numpy", *([home / "engines"] if engines else [])]
    qemu = [program("qemu-aarch64"), "-cpu", processor, "-L", root]
    return output_of(
        [*qemu, root / "usr/bin/python3.11", "-S", *arguments],
        PYTHONHOME=root / "usr",
        PYTHONPATH=os.pathsep.join(map(str, paths)),
    )


def haswell_python(*arguments):
    """Run this Python on an x86 processor that has AVX2 and no VNNI."""
    return x86_python("Haswell", *arguments)


def x86_python(processor, *arguments):
    qemu = [program("qemu-x86_64"), "-cpu", processor]
    # A host may pin numpy's BLAS to kernels that the emulated processor cannot run.
    return output_of([*qemu, sys.executable, *arguments], OPENBLAS_CORETYPE=processor)


def windows_python(*arguments):
    """Run Python for Windows under Wine. It can import edgebert, numpy and OpenVINO."""
    home = installed("windows")
    paths = ";".join(f"Z:{path}" for path in (*SOURCES, home / "site"))
    return under_wine([home / "python/python.exe", "-B", *arguments], PYTHONPATH=paths)


def under_wine(command, **keywords):
    return output_of(
        [program("wine"), *command],
        WINEPREFIX=installed("windows") / "wine",
        WINEDEBUG="-all",
        WINEDLLOVERRIDES="mscoree,mshtml=",
        LC_ALL="C.UTF-8",
        **keywords,
    )


def require_plugin(module):
    if not importlib.util.find_spec(module):
        unavailable(f"needs {module}, which the test extra installs on x86-64 Linux")


def qnn_python(*arguments):
    """Run this Python with Qualcomm's emulator as its NPU."""
    require_plugin("onnxruntime_qnn")
    return output_of([sys.executable, *arguments], EDGEBERT_EMULATE_QNN=1)


def software_gpu():
    """The environment variables that make software Vulkan a process's GPU."""
    require_plugin("onnxruntime_ep_webgpu")
    home = installed("vulkan")
    return {
        "VK_ICD_FILENAMES": home / "mesa/share/vulkan/icd.d/lvp_icd.x86_64.json",
        "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": 1,
        "MESA_SHADER_CACHE_DIR": home,
    }


def webgpu_python(*arguments):
    return output_of([sys.executable, *arguments], **software_gpu())


def node(script, *arguments):
    """Run a CommonJS script that can require Transformers.js."""
    modules = installed("javascript") / "node_modules"
    return output_of(
        [program("node"), script, *arguments], NODE_PATH=modules, ORT_DISABLE_TELEMETRY=1
    )
