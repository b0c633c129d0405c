"""Read SetFit's head, which is one matrix over a sentence's vector."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgebert_converters.checkpoint.files import SETFIT_CONFIG, SETFIT_HEAD
from edgebert_converters.checkpoint.findings import Findings
from edgebert_converters.checkpoint.joblib_pickle import Record, array, read_joblib
from edgebert_converters.checkpoint.source import Source
from edgebert_converters.checkpoint.tensor_files import diagnose
from edgebert_converters.checkpoint.torch_pickle import ForbiddenObjectError
from edgebert_runtime.errors import CheckpointError
from edgebert_runtime.format.head import FittedHead, Linear, Normalize, Problem, Truncate
from edgebert_runtime.format.spec import Array, Network

_BODY_ALONE = "`edgebert convert --task embedding` takes its embedder alone, for `edgebert fit`"
_CERTAIN = 30.0  # the logit of a label that every training text had


@dataclass(frozen=True)
class LinearHead:
    weight: Array  # [vector, labels]
    bias: Array
    labels: tuple[str, ...] = ()
    problem: Problem = "single_label"
    kind: Linear = "plain"


class _UnsupportedError(Exception):
    """A sound head that is not one matrix."""


def read_setfit(source: Source, findings: Findings) -> LinearHead | None:
    settings, path = source.json(SETFIT_CONFIG), source.folder / SETFIT_HEAD
    if "span_context" in settings:
        findings.reasons.append(f"it is a SetFit model of spans (span_context); {_BODY_ALONE}")
        return None
    findings.ignore(
        f"These settings of {SETFIT_CONFIG}", settings.keys() - {"labels", "normalize_embeddings"}
    )
    try:
        head, classes = _read_head(read_joblib(path))
    except ForbiddenObjectError as error:
        findings.reasons.append(
            f"{SETFIT_HEAD} asks to run {str(error)!r}, and edgebert loads only arrays; "
            + _BODY_ALONE
        )
    except _UnsupportedError as error:
        findings.reasons.append(
            f"its SetFit head is {error}, and only logistic regressions and SetFitHead convert; "
            + _BODY_ALONE
        )
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise CheckpointError(f"{SETFIT_HEAD} {diagnose(path, error)}") from error
    else:
        return replace(head, labels=_names(classes, settings.get("labels"), findings))
    return None


def with_head(network: Network, linear: LinearHead, source: Source, findings: Findings) -> Network:
    """The embedder as a classifier."""
    head = network.spec.head.with_steps(FittedHead(linear.kind))
    if len(linear.weight) != network.vector_size:
        findings.reasons.append(
            f"its SetFit head reads vectors of {len(linear.weight)} numbers, and its embedder "
            f"gives {network.vector_size}"
        )
    if source.json(SETFIT_CONFIG).get("normalize_embeddings"):
        head = head.with_steps(Normalize())
        if head.step(Truncate):
            findings.reasons.append(
                f"it sets both truncate_dim and normalize_embeddings; {_BODY_ALONE}"
            )
    head = replace(head, task="classification", labels=linear.labels, problem=linear.problem)
    tensors = {"head.output.weight": linear.weight, "head.output.bias": linear.bias}
    return replace(network.with_head(head), weights={**network.weights, **tensors})


def _names(classes: list[Any], stated: object, findings: Findings) -> tuple[str, ...]:
    """A head that learned from numbers has its names in the settings, if anywhere."""
    if all(isinstance(name, str) for name in classes):
        return tuple(classes)
    if isinstance(stated, list) and all(number in range(len(stated)) for number in classes):
        return tuple(str(stated[int(number)]) for number in classes)
    if stated:
        findings.ignore(
            f"These settings of {SETFIT_CONFIG}, which do not fit its head,", ["labels"]
        )
    return tuple(map(str, classes))


def _read_head(saved: Record) -> tuple[LinearHead, list[Any]]:
    """The head, and what it calls each of its outputs."""
    if saved.kind not in _READERS:
        raise _UnsupportedError(f"a {saved.kind}")
    if not any(key.endswith("_") or key == "_modules" for key in saved.state):
        raise _UnsupportedError(f"a {saved.kind} that was never trained")
    head, classes = _READERS[saved.kind](saved.state)
    weight, bias = (np.ascontiguousarray(part, np.float32) for part in (head.weight, head.bias))
    if not (weight.shape[1:] == bias.shape == (len(classes),) and len(classes)):
        raise ValueError("its arrays do not fit together")
    if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
        raise ValueError("it holds NaN or infinity")
    return replace(head, weight=weight, bias=bias), classes


def _logistic(state: dict[str, Any]) -> tuple[LinearHead, list[Any]]:
    weight, classes = array(state["coef_"]).T, array(state["classes_"]).tolist()
    bias, scheme = np.zeros(weight.shape[1]) + array(state["intercept_"]), state.get("multi_class")
    if len(classes) == 2:  # one logit, for the second class; the first's mirrors it or is zero
        sides = np.array([-1 if scheme == "multinomial" else 0, 1])
        return LinearHead(weight * sides, bias * sides), classes
    separate = scheme in ("ovr", "warn") or state.get("solver") == "liblinear"
    return LinearHead(weight, bias, kind="one_vs_rest" if separate else "plain"), classes


def _for_each_label(state: dict[str, Any]) -> tuple[LinearHead, list[Any]]:
    columns = [_yes_or_no(estimator) for estimator in state["estimators_"]]
    size = max(np.size(weight) for weight, _ in columns)
    weight = np.stack([np.broadcast_to(weight, size) for weight, _ in columns], axis=1)
    bias = np.array([bias for _, bias in columns])
    return LinearHead(weight, bias, problem="multi_label"), list(range(len(columns)))


def _yes_or_no(estimator: Record) -> tuple[Array | float, float]:
    """The weights and the bias of one label's log-odds."""
    if estimator.kind == "_ConstantPredictor":
        return 0, _CERTAIN if array(estimator.state["y_"]).all() else -_CERTAIN
    if estimator.kind != "LogisticRegression":
        raise _UnsupportedError(f"made of {estimator.kind}s")
    head, classes = _logistic(estimator.state)
    if classes != [0, 1]:
        raise _UnsupportedError(f"made of outputs that are not yes or no, but {classes}")
    return head.weight[:, 1] - head.weight[:, 0], head.bias[1] - head.bias[0]


def _one_vs_rest(state: dict[str, Any]) -> tuple[LinearHead, list[Any]]:
    head, numbers = _for_each_label(state)
    if state["label_binarizer_"].state["y_type_"].startswith("multilabel"):
        return head, numbers
    classes = array(state["classes_"]).tolist()
    if len(numbers) == 1:
        return LinearHead(head.weight * [0, 1], head.bias * [0, 1]), classes
    return LinearHead(head.weight, head.bias, kind="one_vs_rest"), classes


def _differentiable(state: dict[str, Any]) -> tuple[LinearHead, list[Any]]:
    parameters = state["_modules"]["linear"].state["_parameters"]
    weight = array(parameters["weight"]).T.astype(np.float64)
    bias = np.zeros(weight.shape[1]) + array(
        0 if parameters["bias"] is None else parameters["bias"]
    )
    temperature = state["temperature"] + state.get("eps", 0)
    problem: Problem = "multi_label" if state.get("multitarget") else "single_label"
    head = LinearHead(weight / temperature, bias / temperature, problem=problem)
    if len(bias) == 1:  # early releases gave two classes one output
        head = LinearHead(head.weight * [0, 1], head.bias * [0, 1])
    return head, list(range(len(head.bias)))


_READERS = {
    "LogisticRegression": _logistic,
    "OneVsRestClassifier": _one_vs_rest,
    "MultiOutputClassifier": _for_each_label,
    "SetFitHead": _differentiable,
}
