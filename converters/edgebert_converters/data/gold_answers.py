"""A question's right answers, in the forms that data sets give them."""

import re
from itertools import zip_longest

from edgebert_runtime.errors import InputError

from .cells import cell_text
from .example import GoldAnswer


def gold_answers(
    answers: object, starts: object, context: str, line: int
) -> tuple[GoldAnswer, ...]:
    """`answers` is a text, an object with `text` and `answer_start`, or a list of either."""
    if isinstance(answers, dict):
        if "text" not in answers:
            raise InputError(f"Line {line} has an answer with no 'text'. Add it.")
        return gold_answers(answers["text"], answers.get("answer_start"), context, line)
    if isinstance(answers, list):
        both = zip_longest(answers, starts if isinstance(starts, list) else [starts])
        return tuple(one for pair in both for one in gold_answers(*pair, context, line))
    text = cell_text(answers, line).strip()
    if not text:
        return ()
    stated = cell_text(starts, line).strip()
    near = int(stated) if re.fullmatch("[0-9]{1,9}", stated) else None
    return (GoldAnswer(text, _place(text, context, near)),)


def _place(text: str, context: str, near: int | None) -> int | None:
    """The occurrence nearest to the stated offset, which trimming or line ends may have moved."""
    if near is None:
        whole_words = re.search(rf"(?<!\w){re.escape(text)}(?!\w)", context)
        near = whole_words.start() if whole_words else 0
    around = (context.rfind(text, 0, near + len(text)), context.find(text, near))
    return min((at for at in around if at >= 0), key=lambda at: abs(at - near), default=None)
