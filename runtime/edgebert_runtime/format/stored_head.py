"""A head as the manifest stores it: flat settings, which every released reader knows."""

import base64
import math
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

from edgebert_runtime.format.head import (
    Dense,
    Familiarity,
    FittedHead,
    Head,
    Normalize,
    Pool,
    Readout,
    Step,
    Truncate,
    Usage,
)
from edgebert_runtime.format.tasks import TASKS
from edgebert_runtime.format.versions import SETTINGS

# These are stored beside the spec, where a reader that does not know them passes over them.
_BESIDE_THE_SPEC = ("unit", "recase", "similarity", "abstains")


def settings(head: Head) -> dict[str, Any]:
    """Every setting, by the name that files, exports and `info` give it."""
    pool, fitted, cut = head.step(Pool) or Pool(), head.step(FittedHead), head.step(Truncate)
    return {
        "task": head.task,
        "labels": head.labels,
        "problem": head.problem,
        "reranks": head.reranks,
        "pooler_activation": head.readout.activation,
        "transforms": head.readout.transforms,
        "mean_pooled": head.readout.mean_pooled,
        "pooling": pool.mode,
        "include_prompt": pool.include_prompt,
        "dense": tuple(layer.activation for layer in head.dense_layers),
        "normalize": head.step(Normalize) is not None,
        "dimensions": cut and cut.dimensions,
        "fitted": fitted is not None,
        "linear": fitted and fitted.linear,
        **asdict(head.usage),
    }


_DEFAULTS = settings(Head("embedding"))


def in_spec(head: Head) -> dict[str, Any]:
    """Later versions' settings are left out where unset, since older readers refuse them."""
    return {
        key: value
        for key, value in settings(head).items()
        if key in SETTINGS[1] or (value != _DEFAULTS[key] and key not in _BESIDE_THE_SPEC)
    }


def beside_spec(head: Head) -> dict[str, Any]:
    """The manifest's `usage` and `familiarity`, where the head has any."""
    parts: dict[str, Any] = {}
    flat = settings(head)
    if usage := {key: flat[key] for key in _BESIDE_THE_SPEC if flat[key] != _DEFAULTS[key]}:
        parts["usage"] = usage
    if familiarity := head.step(Familiarity):
        parts["familiarity"] = {"held_out": familiarity.held_out}
        if familiarity.example_tokens:
            parts["familiarity"]["example_tokens"] = familiarity.example_tokens
        if familiarity.known_tokens:
            parts["familiarity"] |= {
                "known_tokens": base64.b64encode(familiarity.known_tokens).decode(),
                "token_weight": familiarity.token_weight,
            }
    return parts


def read_head(manifest: Mapping[str, Any]) -> Head:
    stored, usage = manifest["spec"]["head"], manifest.get("usage", {})
    if unknown := stored.keys() - _DEFAULTS.keys():
        raise ValueError(f"its head has the unknown setting {min(unknown)}")
    flat = {**_DEFAULTS, **stored, **{key: usage[key] for key in _BESIDE_THE_SPEC if key in usage}}
    if not all(isinstance(flat[key], list | tuple) for key in ("labels", "dense")):
        raise ValueError("its head is invalid")
    steps: list[Step] = []
    if flat["fitted"] or TASKS[flat["task"]].output == "states":
        steps.append(Pool(flat["pooling"], flat["include_prompt"]))
        steps += [Dense(index, activation) for index, activation in enumerate(flat["dense"])]
        if flat["normalize"]:
            steps.append(Normalize())
        if flat["dimensions"] is not None:
            steps.append(Truncate(flat["dimensions"]))
    if flat["fitted"]:
        steps.append(FittedHead(flat["linear"]))
    if (familiarity := manifest.get("familiarity")) is not None:
        steps.append(_read_familiarity(familiarity, by_tokens=not flat["fitted"]))
    return Head(
        flat["task"],
        tuple(flat["labels"]),
        flat["problem"],
        flat["reranks"],
        Readout(flat["pooler_activation"], flat["transforms"], flat["mean_pooled"]),
        tuple(steps),
        Usage(**{field.name: flat[field.name] for field in fields(Usage)}),
    )


def _read_familiarity(stored: Mapping[str, Any], by_tokens: bool) -> Familiarity:
    held_out = tuple(sorted(map(float, stored["held_out"])))
    weight = float(stored["token_weight"]) if by_tokens else 0.0
    if not held_out or not all(map(math.isfinite, (*held_out, weight))):
        raise ValueError("its familiarity is invalid")
    known = base64.b64decode(stored["known_tokens"]) if by_tokens else b""
    return Familiarity(held_out, known, weight, stored.get("example_tokens"))
