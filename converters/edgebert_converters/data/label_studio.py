"""Label Studio's exports: JSON, and the short forms, JSON-MIN and CSV."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from edgebert_runtime.read_options import ReadOptions

from .annotations import Withheld, annotation_in, is_annotation, objects_in, refuse_several
from .cell_lists import cell_structure, undamaged_structure
from .cells import is_blank
from .columns import LABEL_NAMES, TEXT_NAMES, label_columns, normalize
from .example import Cells, Record
from .spans import parse_span

_DISAGREE, _MISSING = Withheld("have annotations that disagree"), Withheld("have no annotation")


def is_label_studio(value: object) -> bool:
    match value:
        case {"data": dict(), "annotations": list()} | {"data": dict(), "completions": list()}:
            return True
    return False


def label_studio(seen: set[str], record: Record, options: ReadOptions) -> Record:
    """`seen` gathers the names of the form's controls, of which one holds the labels."""
    if not is_label_studio(task := record.cells):
        return record
    annotations = objects_in(task.get("annotations", task.get("completions")))
    done = [each for each in annotations if not each.get("was_cancelled")]
    verdicts = list(map(_controls, [each for each in done if each.get("ground_truth")] or done))
    if not verdicts or verdicts.count(verdicts[0]) < len(verdicts):
        return record._replace(annotation=_DISAGREE if verdicts else _MISSING)
    seen.update(controls := verdicts[0])
    if (given := options.label_column) is None:
        refuse_several(sorted(seen))
    names = [name for name in controls if given is None or normalize(given) == normalize(name)]
    return record._replace(annotation=annotation_in("", controls[names[0]], task) if names else [])


def _controls(annotation: Cells) -> dict[str, list[Any]]:
    controls: dict[str, list[Any]] = {}
    for result in objects_in(annotation.get("result")):
        match result:
            case {"from_name": str(name), "value": {"choices": list(items)}}:
                pass
            case {"from_name": str(name), "value": {"labels": [_, *_]} as span}:
                items = [span]
            case {"from_name": str(name), "value": {"rating": item} | {"number": item}}:
                items = [item]
            case _:
                continue
        items = [*controls.get(name, []), *items]
        controls[name] = sorted(items, key=_order)
    return controls


def is_short_form(cells: Cells) -> bool:
    return "annotation_id" in cells and "annotator" in cells and "id" in cells


def short_form_controls(sample: Sequence[Cells], options: ReadOptions) -> list[str]:
    """The keys that may hold the annotation, which stands beside the task's own data."""
    found: dict[str, None] = {}
    placed: dict[str, None] = {}
    for cells in filter(is_short_form, sample):
        keys = list(cells)
        if options.label_column is not None:
            found |= dict.fromkeys(label_columns(keys, options))
            continue
        # JSON-MIN writes the controls between these two keys. CSV sorts its columns.
        placed |= dict.fromkeys(keys[keys.index("id") + 1 : keys.index("annotator")])
        for key in keys:
            if normalize(key) in LABEL_NAMES or is_annotation(key, cell_structure(cells[key])):
                found[key] = None
    found.pop("annotator", None)
    are_controls = TEXT_NAMES.isdisjoint(map(normalize, placed))  # not if the data has an `id`
    others = placed if are_controls and placed else found
    return [key for key in placed if key in found] or list(others)


def short_form(controls: Sequence[str], record: Record, options: ReadOptions) -> Record:
    if not is_short_form(cells := record.cells):
        return record
    if is_blank(cells["annotation_id"]):
        return record._replace(annotation=_MISSING)
    if not controls:
        return record
    refuse_several(controls)
    value = undamaged_structure(cells.get(controls[0]))
    if not isinstance(value, list | dict):
        return record._replace(annotation=[] if is_blank(value) else [value])
    return record._replace(annotation=annotation_in("", value, cells))


def with_one_verdict(
    pairs: Iterable[tuple[Cells, Record]], labelled: bool
) -> Iterator[tuple[Cells, Record]]:
    """The short forms give each of a task's annotations a row, and the rows must agree."""
    for is_short, run in groupby(pairs, lambda pair: is_short_form(pair[0])):
        if not is_short:
            yield from run
            continue
        for _, task in groupby(run, lambda pair: pair[0]["id"]):
            rows = list(task)
            verdicts = {tuple(sorted(map(_order, record.annotation or ()))) for _, record in rows}
            if len(verdicts) > 1:
                rows = [(cells, record._replace(annotation=_DISAGREE)) for cells, record in rows]
            yield from rows[:1] if labelled and rows[0][1].annotation is not None else rows


def _order(item: object) -> str:
    return str(parse_span(item) or item)
