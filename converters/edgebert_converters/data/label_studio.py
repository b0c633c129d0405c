"""Label Studio's exports."""

from typing import Any

from edgebert_runtime.read_options import ReadOptions

from .annotations import Withheld, annotation_in, objects_in, refuse_several
from .columns import normalize
from .example import Cells, Record
from .spans import parse_span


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
        reason = "have annotations that disagree" if verdicts else "have no annotation"
        return record._replace(annotation=Withheld(reason))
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
        controls[name] = sorted(items, key=lambda item: str(parse_span(item) or item))
    return controls
