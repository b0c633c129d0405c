import pytest

from edgebert_converters.data import Example
from edgebert_converters.scoring.plain_text import placed_spans, plain_text


@pytest.mark.parametrize(
    ("words", "text", "expected"),
    [
        ("Ada 's ( old ) car , she said .", None, "Ada's (old) car, she said."),
        ('Ada said " do n\'t " for $ 5 !', None, 'Ada said "don\'t" for $5!'),
        ("Ada 去 北 京 。 好", None, "Ada 去北京。好"),
        ("Ada - Ada .", " Ada-Ada  .", " Ada-Ada  ."),
    ],
)
def test_plain_text_is_the_files_own_or_else_as_people_write(words, text, expected):
    split = tuple(words.split())
    found, places = plain_text(Example(text or words, words=split))
    assert found == expected
    assert tuple(found[start:end] for start, end in places) == split
    start = expected.index("Ada")
    assert placed_spans(["B-PER", "O"], places) == [("PER", start, start + 3)]
