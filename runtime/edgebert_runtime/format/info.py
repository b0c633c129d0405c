"""What `inspect` and `Model.info` tell about a model file."""

import json
from typing import Any

from edgebert_runtime.format.head import Familiarity
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.stored_head import settings
from edgebert_runtime.format.tasks import TASKS
from edgebert_runtime.tokenizer import Tokenizer


def describe(file: ModelFile, tokenizer: Tokenizer) -> dict[str, Any]:
    manifest, spec = file.manifest, file.spec
    head, precision = spec.head, manifest["precision"]
    shown = {
        **settings(head),
        "dense_layers": len(head.dense_layers),
        "tells_out_of_scope": head.step(Familiarity) is not None,
    }
    info = {
        **manifest["origin"],
        "hash": manifest["hash"],
        "format_version": manifest["format_version"],
        "written_by": manifest["written_by"],
        "family": spec.family,
        "layers": len(spec.layers),
        "task": head.task,
        **{name: shown[name] for name in TASKS[head.task].settings},
        "labels": head.labels,
        "max_length": spec.max_length,
        "precision": precision,
        "targets": sorted(manifest.get("targets", ())),
        "tokenizer": tokenizer.description,
        "report": manifest["report"],
    }
    plain: dict[str, Any] = json.loads(json.dumps(info))
    return plain
