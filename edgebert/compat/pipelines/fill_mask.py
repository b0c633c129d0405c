"""Words for masks."""

from collections.abc import Iterable, Mapping
from typing import Any

from edgebert.compat.arguments import refuse_others
from edgebert.compat.pipelines.base import Pipeline
from edgebert.compat.pipelines.pieces import continues_word, decoded
from edgebert_runtime.tasks.fill_mask.mask_filler import Mask, MaskFiller, Suggestion


class FillMask(Pipeline[MaskFiller]):
    runs = MaskFiller
    converted_for = "fill-mask"

    def __call__(self, inputs: Any, **arguments: Any) -> Any:
        found = self._results(inputs, arguments)
        return found[0] if isinstance(inputs, list) and len(inputs) == 1 else found

    def _run(
        self,
        texts: list[str],
        *,
        top_k: int | None = None,
        targets: str | Iterable[str] | None = None,
        tokenizer_kwargs: Mapping[str, Any] | None = None,
    ) -> list[Any]:
        # No text needs cutting, since each mask is filled from a window that holds it.
        refuse_others({k: v for k, v in (tokenizer_kwargs or {}).items() if k != "truncation"})
        words = [targets] if isinstance(targets, str) else targets
        filled = self.model.batch(texts, top_k=5 if top_k is None else top_k, words=words)
        found = [
            [[self._entry(text, mask, one) for one in mask.suggestions] for mask in masks]
            for text, masks in zip(texts, filled, strict=True)
        ]
        return [masks[0] if len(masks) == 1 else masks for masks in found]

    def _entry(self, text: str, mask: Mask, suggestion: Suggestion) -> dict[str, Any]:
        tokenizer, token, before = self.tokenizer, suggestion.id, text[: mask.start]
        if continues_word(tokenizer, token):
            before = before.rstrip(" ")
        return {
            "score": suggestion.score,
            "token": token,
            "token_str": decoded(tokenizer, token),
            "sequence": before + tokenizer.token_text(token) + text[mask.end :],
        }
