"""What other libraries apply to a classifier's logits, so that our drop-in calls can do the same.

The head does not tell. Of two rerankers with one output, one is read through a sigmoid, and the
other is not.
"""

from typing import Any

from edgebert_converters.checkpoint.findings import Config
from edgebert_runtime.format.spec import Head


def score_functions(config: Config, head: Head) -> dict[str, Any]:
    """Facts for a file's origin: the functions of `pipeline` and of `CrossEncoder.predict`."""
    if head.task != "classification" or not head.per_text:
        return {}
    newer = config.get("sentence_transformers")
    stated = newer.get("activation_fn") if isinstance(newer, dict) else None
    stated = stated or config.get("sbert_ce_default_activation_function")
    functions = {}
    if len(head.labels) == 1:
        regresses = config.get("problem_type") == "regression"
        functions = {"pipeline": "identity" if regresses else "sigmoid", "predict": "sigmoid"}
    if stated:
        functions["predict"] = str(stated).rpartition(".")[2].lower()
    return {"score_functions": functions} if functions else {}
