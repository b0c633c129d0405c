"""Labels as doccano, Label Studio, Prodigy and spaCy write them, and as columns of 0 and 1.

Each tool is a function from record to record. It gives the records that it recognises an
`annotation`, which is a list of labels, `Spans` or `Withheld`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.read_options import ReadOptions
from edgebert_runtime.text.label_cells import parse_number

from .annotations import (
    TOOL_KEYS,
    UNREADABLE,
    Spans,
    Withheld,
    annotation_in,
    is_annotation,
    refuse_several,
)
from .cell_lists import cell_structure, may_hold_list, undamaged_structure
from .cells import faults_in, is_blank
from .columns import (
    PRODIGY_HASH_NAMES,
    TAG_NAMES,
    TEXT_NAMES,
    WORD_NAMES,
    joined_columns,
    label_columns,
    listed,
    normalize,
)
from .example import Cells, Record
from .label_studio import is_label_studio, label_studio, short_form, short_form_controls
from .tables import TABLE_FORMATS

_PRODIGY_KEYS = {"label", "accept", "spans", "tokens"}
_OTHER_TOOLS_KEYS = {"answer", "annotations", "completions", "annotation_id"}
_ROW_NUMBER_NAMES = {"id", "idx", "index", "unnamed:0", "indexlevel0"}
_FLAGS: dict[object, bool] = {1: True, "true": True, 0: False, "false": False, "": False}


def annotated(
    records: Iterable[Record], options: ReadOptions, labelled: bool, sample: Sequence[Cells]
) -> Iterator[tuple[Cells, Record]]:
    """Each record's cells as they were written, and the record as the tools leave it."""
    controls: set[str] = set()
    sample_labels = {cells["label"] for cells in sample if isinstance(cells.get("label"), str)}
    tools = (
        _prodigy,
        partial(label_studio, controls),
        partial(short_form, short_form_controls(sample, options)),
        partial(_flags, _one_hot_columns(sample, options, labelled)),
        partial(_doccano_table, sample_labels),
        _lists,
    )
    for written in records:
        with faults_in(f"Line {written.line}"):
            record = _with_cell_lists(written, options, labelled)
            try:
                for tool in tools:
                    record = tool(record, options) if record.annotation is None else record
            except InputError:
                if labelled:
                    raise
                record = record._replace(annotation=UNREADABLE)
        yield written.cells, _with_text_named(record)
    given = options.label_column
    if given and controls and normalize(given) not in map(normalize, controls):
        names = listed(sorted(controls))
        raise InputError(f"No annotation has {given!r}. Give {option('label_column')} {names}.")


def _with_cell_lists(record: Record, options: ReadOptions, labelled: bool) -> Record:
    """Parses the lists that pandas or a tool wrote into a table's cells of labels or words."""
    if record.format not in TABLE_FORMATS or not any(map(may_hold_list, record.cells.values())):
        return record
    cells, parse = dict(record.cells), undamaged_structure if labelled else cell_structure
    labels = {key: parse(cells[key]) for key in label_columns(list(cells), options)}
    has_plain_label = bool(labels) and labels.items() <= cells.items()
    wanted = set() if has_plain_label else set(TOOL_KEYS)
    if TEXT_NAMES.isdisjoint(map(normalize, cells)) or (labelled and not has_plain_label):
        wanted |= WORD_NAMES | TAG_NAMES
    for key in cells:
        if (name := normalize(key)) in wanted:
            cells[key] = (undamaged_structure if name in WORD_NAMES else parse)(cells[key])
    return record._replace(cells=cells | labels)


def _with_text_named(record: Record) -> Record:
    cells = record.cells["data"] if is_label_studio(record.cells) else record.cells
    for key in ("data", "$undefined$"):  # doccano's and Label Studio's
        if isinstance(cells.get(key), str) and TEXT_NAMES.isdisjoint(map(normalize, cells)):
            cells = {**cells, "text": cells[key]}
    return record if cells is record.cells else record._replace(cells=cells)


def _prodigy(record: Record, options: ReadOptions) -> Record:
    cells = record.cells
    if cells.get("answer") not in ("accept", "reject", "ignore"):
        return record
    has_hash = not PRODIGY_HASH_NAMES.isdisjoint(map(normalize, cells))
    has_layout = "text" in cells and not _PRODIGY_KEYS.isdisjoint(cells)
    if not (has_hash or has_layout) or "answer" in label_columns(list(cells), options):
        return record
    if cells["answer"] != "accept":
        return record._replace(annotation=Withheld(f"have the answer {cells['answer']!r}"))
    view = cells.get("_view_id")
    if options.label_column or view == "classification":  # whose spans only highlight a match
        return record
    if view in ("ner", "spans"):
        raise InputError(
            "This is a yes or no on single spans, which leaves the other words unknown. "
            "Export texts whose every entity is marked, as from ner.manual or ner.correct."
        )
    # What the annotator did wins over a `label` that came in with the text.
    for key in ("accept", "spans"):
        if isinstance(value := cell_structure(cells.get(key)), list):
            return record._replace(annotation=annotation_in(key, value, cells))
    if isinstance(cell_structure(cells.get("tokens")), list):  # no entity, so no `spans`
        return record._replace(annotation=Spans())
    return record


def is_doccano(cells: Mapping[str, object]) -> bool:
    return "id" in cells and _OTHER_TOOLS_KEYS.isdisjoint(cells)


def _doccano_table(alone: set[str], record: Record, options: ReadOptions) -> Record:
    """doccano's CSV has `A#B` for two labels. `alone` has the cells that show what is a label."""
    cells, label = record.cells, record.cells.get("label")
    if record.format not in TABLE_FORMATS or not isinstance(label, str) or "#" not in label:
        return record
    labels = re.split("(?<=.)#(?=[^#])", label.strip())  # which keeps C# whole
    is_joined = is_doccano(cells) and ("Comments" in cells or alone.intersection(labels))
    is_read = label_columns(list(cells), options) == ["label"]
    return record._replace(annotation=labels) if is_joined and is_read else record


def _lists(record: Record, options: ReadOptions) -> Record:
    """Spans, spaCy's categories or a tool's choices, under the label's key or the tool's own."""
    cells = record.cells
    if not (nested := {normalize(k) for k, cell in cells.items() if isinstance(cell, list | dict)}):
        return record
    keys = label_columns(list(cells), options)
    if not (keys or options.label_column or (nested & WORD_NAMES and nested & TAG_NAMES)):
        keys = ["accept"] if isinstance(cells.get("accept"), list) else list(TOOL_KEYS)
    keys = [key for key in keys if is_annotation(key, cells.get(key))]
    refuse_several(keys)
    return record._replace(
        annotation=annotation_in(keys[0], cells[keys[0]], cells) if keys else None
    )


def _flags(columns: Sequence[str], record: Record, options: ReadOptions) -> Record:
    if not columns:
        return record
    flags = {name: _flag(record.cells.get(name)) for name in columns}
    if faulty := [name for name, flag in flags.items() if flag is None]:
        raise InputError(f"{listed(faulty)} must be 0 or 1. Check {option('label_column')}.")
    return record._replace(annotation=[name for name, flag in flags.items() if flag])


def _one_hot_columns(sample: Sequence[Cells], options: ReadOptions, labelled: bool) -> list[str]:
    """The columns that each hold a 0 or 1 for one label, as given or else as the sample shows."""
    names, given = list(sample[0]), options.label_column
    if columns := joined_columns(names, options, "label"):
        return columns
    if given is not None or not labelled or any(label_columns([*row], options) for row in sample):
        return []
    found = [
        name
        for number, name in enumerate(names, 1)
        if normalize(name) not in {str(number), *_ROW_NUMBER_NAMES}
        and _holds_flags([row.get(name) for row in sample])
    ]
    others = {*TOOL_KEYS, *WORD_NAMES, "annotations", "annotationid"}
    if len(found) < 2 or others.intersection(map(normalize, names)):
        return []
    choice = f"Reading {listed(found)} as a 0 or 1 for each label."
    options.note(choice, option("label_column", "A,B"))
    return found


def _holds_flags(cells: Sequence[object]) -> bool:
    """A stray "n/a" must not drop a label's whole column: it is refused when its row is read."""
    filled = [cell for cell in cells if not is_blank(cell)]
    strays = [cell for cell in filled if _flag(cell) is None]
    has_other_numbers = any(parse_number(str(cell).strip()) is not None for cell in strays)
    return 2 * len(strays) < len(filled) and not has_other_numbers


def _flag(cell: object) -> bool | None:
    text = "" if cell is None else str(cell).strip().casefold()
    return _FLAGS.get(text, _FLAGS.get(parse_number(text)))
