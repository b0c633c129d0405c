"""A Presidio recognizer."""

from collections.abc import Mapping
from typing import Any

from presidio_analyzer import AnalysisExplanation, EntityRecognizer, RecognizerResult
from presidio_analyzer.nlp_engine.ner_model_configuration import MODEL_TO_PRESIDIO_ENTITY_MAPPING

from edgebert_runtime.format.modelfile import ModelSource
from edgebert_runtime.tasks.model import check_threshold
from edgebert_runtime.tasks.tagging.entities import REDACTION_THRESHOLD
from edgebert_runtime.tasks.tagging.redaction import entity_types
from edgebert_runtime.tasks.tagging.tagger import Tagger
from edgebert_runtime.text.tags import split_tags


class EdgeBertRecognizer(EntityRecognizer):
    """Finds what `Tagger.redact` would hide. Other keywords are `Tagger`'s.

    `entities` maps the model's types to Presidio's, and leaves out the rest. By default every type
    is found, under Presidio's name for it if there is one: PER is PERSON, and MISC stays MISC.
    """

    def __init__(
        self,
        model: ModelSource,
        *,
        entities: Mapping[str, str] | None = None,
        threshold: float = REDACTION_THRESHOLD,
        supported_language: str = "en",
        **options: Any,
    ) -> None:
        check_threshold(threshold)
        self.tagger, self.threshold = Tagger(model, **options), threshold
        if entities is None:
            types = (kind for _, kind in split_tags(self.tagger.labels) if kind)
            entities = {t: MODEL_TO_PRESIDIO_ENTITY_MAPPING.get(t.upper(), t) for t in types}
        entity_types(entities, self.tagger.labels)
        self.entities = dict(entities)
        super().__init__(sorted(set(entities.values())), supported_language=supported_language)

    def load(self) -> None:
        """The model is loaded already, since its labels say what it supports."""

    def analyze(
        self, text: str, entities: list[str] | None, nlp_artifacts: object = None
    ) -> list[RecognizerResult]:
        wanted = [kind for kind, name in self.entities.items() if not entities or name in entities]
        if not wanted:
            return []
        (found,) = self.tagger.redactions([text], labels=wanted, threshold=self.threshold)
        return [
            RecognizerResult(
                self.entities[one.label],
                one.start,
                one.end,
                one.score,
                AnalysisExplanation(self.name, one.score, textual_explanation=f"Tag {one.label}"),
            )
            for one in found
        ]
