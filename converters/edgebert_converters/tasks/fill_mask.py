"""Words for masks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from edgebert_converters.calls import Calls
from edgebert_converters.data import Example, read_examples
from edgebert_converters.data.chunking import chunks, single_texts
from edgebert_converters.scoring.agreement import Agreement, Change, Sides, share
from edgebert_converters.scoring.metrics import Scores
from edgebert_converters.scoring.readings import Answer, Reading, Text
from edgebert_converters.tasks import cells
from edgebert_converters.tasks.task import Commands, Lines, Result, Task
from edgebert_converters.tasks.texts import PORT_TEXTS
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.head import Head
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.fill_mask.mask_filler import MaskFiller
from edgebert_runtime.tasks.fill_mask.masks import find_masks, hide_a_word
from edgebert_runtime.tasks.model import Ran
from edgebert_runtime.tasks.ranking import best_first

_TOP_WORDS = 3
_WORDS_EXPORTED = 10


def masked(model: MaskFiller, texts: Sequence[Text]) -> Iterator[Text]:
    for text, _ in texts:
        if places := find_masks(text, model.tokenizer):
            for start, end in reversed(places):
                text = f"{text[:start]}{model.tokenizer.mask_token}{text[end:]}"
            yield Text(text)
        elif hidden := hide_a_word(text, model.tokenizer, model.max_length):
            yield Text(hidden[0])


def read(model: MaskFiller, ran: Sequence[Ran]) -> Iterator[Reading]:
    for (text, _, outputs), masks in zip(ran, model.decode(ran, _TOP_WORDS), strict=True):
        yield Reading(
            Text(text),
            np.concatenate([output for output, _ in outputs]),
            answers=frozenset(Answer(mask.word, mask.start, mask.end) for mask in masks),
            runners_up=[Answer(one.word, m.start, m.end) for m in masks for one in m.suggestions],
        )


def agree(head: Head, sides: Sides, limit: float) -> Agreement:
    """The share of masks whose best word in float is among the other side's best few."""
    masks = [
        (before.input, best.label, [one.label for one in after.runners_up if one[1:] == best[1:]])
        for before, after in sides
        for best in sorted(before.answers or ())
    ]
    changed = tuple(
        Change(*text, (best,), tuple(top), undecided=False)
        for text, best, top in masks
        if best not in top
    )
    kept = share(len(masks) - len(changed), len(masks))
    return Agreement("masked word", kept, kept, changed=changed)


def export_texts(model: MaskFiller) -> list[Text]:
    """The mask comes first, where no length limit cuts it off."""
    return [Text(f"{model.tokenizer.mask_token} {text}") for text in PORT_TEXTS]


def export_case(model: MaskFiller, text: Text, output: Array) -> Result:
    best = best_first(output, _WORDS_EXPORTED)
    return {"word_ids": best, "logits": cells.rounded(output[best])}


def run(model: MaskFiller, chunk: list[Example], **keywords: Any) -> list[Result]:
    texts = single_texts(chunk)
    for example in chunk:
        if example.line and not find_masks(example.text, model.tokenizer):
            raise InputError(f"Line {example.line} has no mask. Write [MASK] for the word.")
    return [{"masks": list(map(asdict, masks))} for masks in model.batch(texts, **keywords)]


def show(example: Example, result: Result) -> Lines:
    yield [example.text]
    for mask in result["masks"]:
        for suggestion in mask["suggestions"]:
            yield "", cells.score(suggestion), cells.place(mask), suggestion["word"]


def evaluate(fill: MaskFiller, examples: Iterable[Example]) -> Scores:
    right: list[bool] = []
    skipped = 0
    for chunk in chunks(examples):
        for example in chunk:
            if find_masks(example.text, fill.tokenizer):
                raise InputError(
                    f"Line {example.line} holds a mask. Give plain text: eval hides words itself."
                )
        tests = [hide_a_word(example.text, fill.tokenizer, fill.max_length) for example in chunk]
        usable = list(filter(None, tests))
        skipped += len(tests) - len(usable)
        results = fill.batch([text for text, _ in usable], top_k=1)
        right += [
            mask.suggestions[0].id == token
            for (mask,), (_, token) in zip(results, usable, strict=True)
        ]
    if not right:
        raise InputError("No text has a word that is one token of this model. Check the file.")
    return {"count": len(right), "accuracy": sum(right) / len(right), "skipped": skipped}


CHOICES = (
    Task(
        name="fill-mask",
        model=MaskFiller,
        commands=Commands(
            run,
            show,
            evaluate,
            keywords=("top_k", "words"),
            read=lambda path, reading, _: read_examples(path, reading),
            truncation_warning=None,
            calls=Calls(needs_mask=True),
        ),
        class_ending="ForMaskedLM",
        saved_head="fill-mask",
        labels=(),
        pretraining=True,
        arrange=masked,
        read=read,
        agree=agree,
        export_texts=export_texts,
        export_case=export_case,
    ),
)
