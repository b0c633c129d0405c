import io
import zipfile

import openpyxl
import pytest
from reading import read, rows

from edgebert_runtime.errors import InputError

TABLE = [["Text", "Label"], ["two\nlines", 1.0], [], [42, 2.5], [None, "x"]]
NOTES = [["Notes"], ["Exported on Monday"]]


def workbook(*sheets, hidden=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for index, table in enumerate(sheets):
        sheet = book.create_sheet(f"S{index}")
        sheet.sheet_state = "hidden" if index in hidden else "visible"
        for row in table:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def edited(content, old, new):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(result, "w") as target:
        assert old in source.read("xl/worksheets/sheet1.xml")
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return result.getvalue()


VARIANTS = {
    "clean": lambda: workbook(TABLE),
    "title and margin": lambda: workbook([["Survey"], [], *([None, *row] for row in TABLE)]),
    "notes sheets": lambda: workbook(NOTES, TABLE, NOTES),
    "hidden sheet": lambda: workbook(TABLE, TABLE, hidden=[1]),
    "size declared too small": lambda: edited(workbook(TABLE), b'ref="A1:B5"', b'ref="A1:A2"'),
    "formula": lambda: edited(workbook(TABLE), b"<v>2.5</v>", b"<f>5/2</f><v>2.5</v>"),
}


@pytest.mark.parametrize("name", ["a.xlsx", "misnamed.csv"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_like_the_clean_file(tmp_path, name, variant):
    examples = read(tmp_path / name, VARIANTS[variant](), labelled=True)
    assert rows(examples) == [("two\nlines", "1"), ("42", "2.5"), ("", "x")]


def test_lines_are_row_numbers(tmp_path):
    assert [example.line for example in read(tmp_path / "a.xlsx", workbook(TABLE))] == [2, 4, 5]


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ([TABLE, TABLE], "Several sheets .* 'S0', 'S1'"),
        ([[["text"], ["fine"], ["#NAME?"]]], "Line 3 has a spreadsheet error"),
        ([[["text"], ["fine"], ["=A2"]]], "Line 3 .* formula without a result"),
    ],
)
def test_refusals(tmp_path, sheets, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.xlsx", workbook(*sheets))


def test_a_cut_off_workbook_is_refused(tmp_path):
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / "a.xlsx", workbook(TABLE)[:900])
