"""Entities, or any tag for each word."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import islice
from typing import Any

import numpy as np

from edgebert_converters.data import Example, LabelMatcher
from edgebert_converters.data.chunking import single_texts
from edgebert_converters.scoring import metrics
from edgebert_converters.scoring.agreement import Agreement, Sides, of_answers, overlap, share
from edgebert_converters.scoring.evaluation import labelled_chunks
from edgebert_converters.scoring.metrics import Scores, Span
from edgebert_converters.scoring.outcomes import Outcome, Tagged, span_of
from edgebert_converters.scoring.plain_text import placed_spans, plain_text, word_places
from edgebert_converters.scoring.readings import Answer, Reading, Text, are_close_calls
from edgebert_converters.scoring.recasing import should_recase
from edgebert_converters.targets.rows import Taught, TrainingRow, has_label
from edgebert_converters.targets.words import TagScheme
from edgebert_converters.tasks import cells
from edgebert_converters.tasks.task import Commands, Lines, Result, Task
from edgebert_runtime.encoder.numpy_ops import softmax
from edgebert_runtime.engines.base import INPUT_IDS
from edgebert_runtime.errors import option
from edgebert_runtime.format.head import Head
from edgebert_runtime.format.spec import Array
from edgebert_runtime.read_options import note
from edgebert_runtime.tasks.model import Ran
from edgebert_runtime.tasks.tagging.readings import surest
from edgebert_runtime.tasks.tagging.tagger import Tagger
from edgebert_runtime.tasks.tagging.windows import window_texts
from edgebert_runtime.text.tags import spans, split_tags

_UNITS_A_TEXT = 40
# An order that is wrong for all types but one still scores about a quarter.
_SUSPECT_F1 = 0.4


def units(model: Tagger, texts: Sequence[Text]) -> Iterable[Text]:
    """The sentences, or larger units, that a tagger reads of each text."""
    cut = (window_texts(model.tokenizer, text, model.unit, model.max_length) for text, _ in texts)
    return dict.fromkeys(Text(unit) for units in cut for unit in islice(units, _UNITS_A_TEXT))


def read(model: Tagger, ran: Sequence[Ran]) -> Iterator[Reading]:
    none = np.empty((0, len(model.labels)), np.float32)
    for (text, _, outputs), entities in zip(ran, model.decode(ran), strict=True):
        windows = list(surest(outputs))
        logits = np.concatenate([none, *(own for own, _ in windows)])
        words = [place for _, window in windows for place in window.places]
        # The words on either side decide where an entity ends, so it rests on them too.
        close_calls = [
            (words[max(at - 1, 0)][0], words[min(at + 1, len(words) - 1)][1])
            for at in np.flatnonzero(are_close_calls(logits)).tolist()
        ]
        answers = frozenset(Answer(*span_of(entity), entity.text) for entity in entities)
        yield Reading(Text(text), logits, softmax(logits), answers, close_calls, words=words)


def agree(head: Head, sides: Sides, limit: float) -> Agreement:
    """An F1 over entities, not a share of texts."""
    types = dict.fromkeys(kind for _, kind in split_tags(head.labels) if kind)
    decided, undecided = [], 0
    for before, after in sides:
        wanted, given = before.answers or frozenset(), after.answers or frozenset()
        decided += [one in wanted & given for one in (*wanted, *given) if not before.doubts(one)]
        undecided += sum(map(before.doubts, wanted))
    return replace(
        of_answers("entity", sides, tuple(types)),
        agreement=share(sum(decided), len(decided)),
        raw_agreement=overlap(sides).share,
        undecided=undecided,
    )


def settle(model: Tagger, given: Sequence[Text]) -> Head:
    return model.head.with_usage(recase=should_recase(model, (text for text, _ in given)))


def export_case(model: Tagger, text: Text, output: Array) -> Result:
    """A tagger reads a text unit by unit, so its result comes from other rows than `output`.

    A port reads text as it is typed.
    """
    (reading,) = TAGGING.readings(model, [text], recase=False)
    return {
        "logits": cells.rounded(output),
        "rows": [
            {INPUT_IDS: row.ids, "words": window.places, "first_tokens": window.tokens}
            for row, window in model.rows(text.text, recase=False)
        ],
        "close_call": bool(reading.close_calls),
        "result": {"entities": [asdict(entity) for entity in model(text.text, recase=False)]},
    }


def training_rows(model: Tagger, taught: Iterable[Taught]) -> Iterator[list[TrainingRow]]:
    matcher, scheme = LabelMatcher(model.labels), TagScheme(model.labels)
    for example, output in taught:
        windows = [window for _, window in model.rows(example.text, recase=False)]
        words = [place for window in windows for place in window.places]
        teacher = gold = None
        if words and output and output.words:
            teacher = scheme.aligned(words, output.words, output.logits)
        if has_label(example):
            given = word_places(example.text, example.words or ())
            gold = scheme.gold(words, placed_spans(matcher.tags(example), given))
        rows, first = [], 0
        for window in windows:
            own = slice(first, first := first + len(window.tokens))
            soft, hard = (None if side is None else side[own] for side in (teacher, gold))
            rows.append(TrainingRow(window.row, window.tokens, soft, hard))
        yield [] if teacher is None and gold is None else rows


def run(model: Tagger, chunk: list[Example], **keywords: Any) -> list[Result]:
    found = model.batch(single_texts(chunk), **keywords)
    return [{"entities": list(map(vars, entities))} for entities in found]


def show(example: Example, result: Result) -> Lines:
    yield [cells.title(example)]
    for entity in result["entities"]:
        yield "", entity["label"], cells.score(entity), cells.place(entity), entity["text"]
    if not result["entities"]:
        yield "", "(no entities)"


def evaluate(
    tagger: Tagger,
    examples: Iterable[Example],
    outcomes: list[Outcome] | None = None,
    **options: Any,
) -> Scores:
    """The words as the data splits them, and for `raw_text_f1` the plain text that an app has."""
    gold: list[list[str]] = []
    predicted: list[list[str]] = []
    placed: list[list[Span]] = []
    found: list[list[Span]] = []
    numbered = False
    matcher = LabelMatcher(tagger.labels)
    for chunk in labelled_chunks(examples, matcher.tags, gold):
        predicted += tagger.tag_words([example.words or () for example in chunk])
        texts, places = zip(*map(plain_text, chunk), strict=True)
        placed += map(placed_spans, gold[-len(chunk) :], places)
        entities = tagger.batch(texts, **options)
        found += (list(map(span_of, row)) for row in entities)
        if outcomes is not None:
            outcomes += map(Tagged, chunk, texts, placed[-len(chunk) :], entities)
        numbered = numbered or any(tag.isdigit() for one in chunk for tag in one.tags or ())
    matcher.check_entity_types()
    right = [
        a == b for both in zip(gold, predicted, strict=True) for a, b in zip(*both, strict=True)
    ]
    scores = metrics.entity_scores(list(map(spans, gold)), list(map(spans, predicted)))
    if numbered and scores["f1"] < _SUSPECT_F1:
        note(
            f"An F1 of {scores['f1']:.2f} on numbered tags most likely means that the file numbers "
            "them in another order than the model. Give the names of the file's ids, in order, "
            f"with {option('label_names')}, such as "
            "O,B-PER,I-PER,B-ORG,I-ORG,B-LOC,I-LOC,B-MISC,I-MISC."
        )
    return {
        **scores,
        "raw_text_f1": metrics.entity_scores(placed, found)["f1"],
        "accuracy": sum(right) / max(len(right), 1),
    }


TAGGING = Task(
    name="tagging",
    model=Tagger,
    # It reads in windows with or without the flag.
    commands=Commands(
        run,
        show,
        evaluate,
        keywords=("threshold", "unit", "recase"),
        other_flags=("windows", "redact"),
    ),
    class_ending="ForTokenClassification",
    saved_head="tagging",
    arrange=units,
    # Very long and upper-case texts must reach the encoder as they are, which a call can ask for.
    verified_with={"unit": "window", "recase": False},
    settle=settle,
    read=read,
    agree=agree,
    export_case=export_case,
    training_rows=training_rows,
    teaches=True,
)
CHOICES = (TAGGING,)
