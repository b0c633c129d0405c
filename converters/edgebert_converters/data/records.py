"""The one way in which a record of any format becomes an example."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from edgebert_runtime.errors import InputError, any_option, option
from edgebert_runtime.read_options import ReadOptions

from .annotations import Spans, Withheld
from .cells import cell_label, cell_text, faults_in
from .columns import (
    TEXT_OR_PAIR_NAMES,
    Columns,
    choose_columns,
    find_column,
    joined_columns,
    listed,
    normalize,
    refuse_unread_heading,
)
from .example import Cells, Example, Record
from .label_studio import is_short_form, with_one_verdict
from .labelling_tools import annotated
from .labels import with_label_names
from .settling import Draft, settled
from .source import SAMPLE_LINES
from .squad import gold_answers
from .tables import TABLE_FORMATS, refusing_totals

_WORD_KEYS = ("tokens", "words")
_TAG_KEYS = ("nertags", "tags", "ner", "labels")


def examples_of(
    records: Iterable[Record], options: ReadOptions, labelled: bool = False
) -> Iterator[Example]:
    """`labelled` leaves out the rows whose labels are not to be trusted, and refuses bad labels."""
    records, wants_labels = iter(records), labelled or options.label_column is not None
    if not (sample := list(islice(records, 1))):
        return
    if wants_labels or is_short_form(sample[0].cells):
        sample += islice(records, SAMPLE_LINES - 1)
    if labelled and sample[0].format == "squad":
        raise InputError(
            "These are questions in SQuAD's layout, which only suit a model that answers "
            "questions. Use a file with a text and a label in each row."
        )
    if sample[0].format in ("conll", "fasttext"):  # whose readers name the text and the label
        options = replace(options, text_column=None, pair_column=None, label_column=None)
    pairs = annotated(chain(sample, records), options, labelled, [each.cells for each in sample])
    counts: Counter[str] = Counter()
    drafts = _drafts(with_one_verdict(pairs, labelled), options, labelled, counts)
    examples = settled(drafts, labelled, counts, may_wait=options.input_format != "jsonl")
    if labelled and sample[0].format in TABLE_FORMATS:
        examples = refusing_totals(examples)
    yield from (with_label_names(example, options.label_names) for example in examples)
    for what, count in (+counts).items():
        options.note(f"{count:,} {what}.")


def _drafts(
    pairs: Iterable[tuple[Cells, Record]],
    options: ReadOptions,
    labelled: bool,
    counts: Counter[str],
) -> Iterator[Draft]:
    choose, for_texts = functools.lru_cache(64)(_columns), replace(options, label_column=None)
    check_heading = functools.lru_cache(64)(refuse_unread_heading)
    in_use: dict[str, str | None] = {}
    has_label = False
    for written, record in pairs:
        is_annotated = record.annotation is not None
        if isinstance(record.annotation, Withheld):
            counts[f"row(s) {record.annotation}, so their labels are left out"] += 1
            if labelled:
                has_label = True
                continue
        with faults_in(f"Line {record.line}"):
            record = _with_joined_text(record, options)
            keys = tuple(record.cells)
            for_words = None if is_annotated else _options_for_words(record.cells, options)
            if is_annotated:
                chosen = choose(keys, for_texts, False, False)._replace(label=None)
            else:
                is_row = record.format in TABLE_FORMATS
                chosen = choose(keys, for_words or options, labelled, is_row)
            if for_words is None:
                _check_same_keys(chosen, in_use)
                if not isinstance(record.annotation, Spans | Withheld):
                    check_heading(keys, chosen, options)
            example = _example(record, chosen, written, is_split=for_words is not None)
        has_label |= is_annotated or chosen.label is not None
        yield example, record.annotation
    if not has_label and (labelled or options.label_column):
        raise InputError(
            f"No row has a label. Give {option('label_column')} one of {listed(keys)}."
        )


def _with_joined_text(record: Record, options: ReadOptions) -> Record:
    if not (keys := joined_columns(list(record.cells), options)):
        return record
    if isinstance(record.annotation, Spans):
        raise InputError(
            f"Spans count from one text's start. Give {option('text_column')} one name."
        )
    texts = (cell_text(record.cells[key]) for key in keys)
    text = "\n".join(text for text in texts if text.strip())
    return record._replace(cells=record.cells | {str(options.text_column): text})


def _example(record: Record, chosen: Columns, written: Cells, is_split: bool) -> Example:
    cells, words, tags = record.cells, None, None
    pair = None if chosen.pair is None else cell_text(cells[chosen.pair])
    label = None if chosen.label is None else cell_label(cells[chosen.label])
    if is_split:
        words, own = tuple(map(cell_text, cells[chosen.text])), cells.get("text")
        is_same = isinstance(own, str) and "".join(own.split()) == "".join(words)
        text = cells["text"] if is_same else " ".join(words)
    else:
        text = cell_text(cells[chosen.text])
    if words is not None and isinstance(label, tuple):
        if len(label) != len(words) or not all(label):
            flag = any_option("label_column")
            raise InputError(
                f"There are {len(words)} word(s) but {sum(map(bool, label))} tag(s). "
                f"Give each word one tag{flag and f', or choose the tags with {flag}'}."
            )
        label, tags = None, label
    has_answers = record.format == "squad" and "answers" in cells
    answers = gold_answers(cells["answers"], None, cells["context"]) if has_answers else None
    return Example(
        text,
        pair,
        label,
        words,
        tags,
        line=record.line,
        columns=written,
        answers=answers,
        file=record.file,
        ends_batch=record.ends_batch,
    )


def _columns(keys: tuple[str, ...], options: ReadOptions, labelled: bool, is_row: bool) -> Columns:
    # In a partly labelled file, some objects lack the label's key.
    label = options.label_column
    if not is_row and isinstance(label, str) and normalize(label) not in map(normalize, keys):
        return choose_columns(keys, replace(options, label_column=None), False)._replace(label=None)
    return choose_columns(keys, options, labelled)


def _check_same_keys(chosen: Columns, in_use: dict[str, str | None]) -> None:
    """An object that lacks its text must not be read by another of its keys instead."""
    for role, key in zip(chosen._fields, chosen, strict=True):
        name = key and normalize(key)
        if (name or role != "label") and in_use.setdefault(role, name) != name:
            raise InputError(
                f"This object does not keep its {role} where earlier ones do. "
                f"Give all objects the same keys, or choose one with {option(f'{role}_column')}."
            )


def _options_for_words(cells: Cells, options: ReadOptions) -> ReadOptions | None:
    """Options that name the words and tags, if this is a sentence that is split into words."""
    if not (lists := {normalize(key): key for key in cells if isinstance(cells[key], list)}):
        return None
    tags = options.label_column or next((lists[key] for key in _TAG_KEYS if key in lists), None)
    words = next((lists[key] for key in _WORD_KEYS if key in lists), None)
    if options.text_column is not None:
        words = find_column(list(cells), options.text_column, "text_column")
    elif isinstance(cells.get("text"), str) and normalize(tags) not in lists:
        return None
    elif tags and not words and TEXT_OR_PAIR_NAMES.isdisjoint(map(normalize, cells)):
        for key in (key for key in cells if normalize(key) in _WORD_KEYS):
            raise InputError(f'{key!r} is not a list. Write its words as ["Ada", "moved"].')
    is_split = words in lists.values()
    return replace(options, text_column=words, label_column=tags) if is_split else None
