"""`edgebert.Reranker`: the runtime's, with the calls of sentence-transformers' CrossEncoder."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from edgebert.compat.arguments import SCORE_FUNCTIONS, refuse_others, stated_function
from edgebert_runtime.encoder.numpy_ops import softmax
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks import reranker
from edgebert_runtime.tasks.model import as_batch, check_count
from edgebert_runtime.tasks.prompts import chosen_prompt
from edgebert_runtime.tasks.ranking import best_first


class Reranker(reranker.Reranker):
    """Opens any classifier of pairs that has one output or two."""

    def predict(
        self,
        inputs: Iterable[Any] | None = None,
        prompt_name: str | None = None,
        prompt: str | None = None,
        *,
        activation_fn: Callable[[Array], Any] | str | None = None,
        apply_softmax: bool = False,
        windows: bool = True,
        **others: Any,
    ) -> Any:
        """A score for a (query, text) pair, or an array of them for a list of pairs.

        It is the logit, after the activation that the checkpoint states. `activation_fn` overrules
        that: "identity", "sigmoid", torch.nn's modules of those names, or a function of an array.
        """
        given = others.pop("sentences", None) if inputs is None else inputs  # its older name
        refuse_others(others, self)
        activate = _activation(activation_fn or stated_function(self, "predict", "activation_fn"))
        pairs = as_batch(given, "pairs")
        is_one = bool(pairs) and isinstance(pairs[0], str)
        listed = list(map(_pair, [pairs] if is_one else pairs))
        prompt = chosen_prompt(self.head, prompt, prompt_name)
        rows = partial(self.rows, windows=windows, prompt=prompt)
        outputs = [logits for logits, _ in self.process(listed, rows, self.decode)]
        logits = np.array(outputs, np.float32).reshape(-1, len(self.labels))
        scores = np.asarray(activate(logits), np.float32)
        if len(self.labels) == 1:
            scores = scores.reshape(-1)
        elif apply_softmax:
            scores = softmax(scores)
        return scores[0] if is_one else scores

    def rank(
        self,
        query: str,
        documents: Iterable[str],
        top_k: int | None = None,
        return_documents: bool = False,
        **arguments: Any,
    ) -> list[dict[str, Any]]:
        """Each document's `corpus_id` and `predict`'s `score`, best first."""
        if len(self.labels) > 1:
            raise InputError("rank needs a model with one output. Call this reranker itself.")
        if top_k is not None:
            check_count(top_k, "top_k")
        texts = as_batch(documents, "documents")
        scores = self.predict([(query, text) for text in texts], **arguments)
        return [
            {"corpus_id": at, "score": scores.item(at)}
            | ({"text": texts[at]} if return_documents else {})
            for at in best_first(scores, top_k)
        ]


def _pair(given: Any) -> tuple[str, str]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping | set)
    pair = list(given) if is_list else []
    if len(pair) != 2 or pair[1] is None:
        raise InputError("Give a pair of a query and a text, or a list of such pairs.")
    return pair[0], pair[1]


def _activation(given: Callable[[Array], Any] | str) -> Callable[[Array], Any]:
    # torch's functions take no arrays, so they are known by their names.
    if not isinstance(given, str) and not str(getattr(given, "__module__", "")).startswith("torch"):
        return given
    name = given if isinstance(given, str) else getattr(given, "__name__", type(given).__name__)
    if name.lower() not in ("identity", "sigmoid"):
        raise InputError(
            f'edgebert has no activation {name!r}. Give activation_fn= as "identity", '
            '"sigmoid" or a function of a NumPy array.'
        )
    return SCORE_FUNCTIONS[name.lower()]
