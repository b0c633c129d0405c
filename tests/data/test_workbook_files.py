import io
import zipfile

import openpyxl
import pytest
from reading import read, rows, texts

from edgebert_converters.data import read_examples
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
        assert any(old in source.read(name) for name in source.namelist())
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new), zipfile.ZIP_DEFLATED)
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
        ([[["text"], ["fine"], ["#NAME?"]]], "Line 3: A cell has a spreadsheet error"),
        ([[["text"], ["fine"], ["=A2"]]], "Line 3: .* formula without a result"),
    ],
)
def test_refusals(tmp_path, sheets, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.xlsx", workbook(*sheets))


def test_a_legend_is_not_taken_for_the_data(tmp_path):
    answers = [["Kunde", "Meinung"], *[["Ada", "Loved it"]] * 2]
    legend = [["Column", "Description"], *[["Kunde", "The customer"]] * 5]
    path, content = tmp_path / "a.xlsx", workbook(answers, legend)
    with pytest.raises(InputError, match=r"'S0', 'S1'. Give --sheet"):
        read(path, content)
    with pytest.raises(InputError, match=r"no sheet 'S2'.* 'S0', 'S1'"):
        read(path, content, sheet="S2")
    assert texts(read(path, content, sheet="s0", text_column="Meinung")) == ["Loved it"] * 2


def test_a_guessed_sheet_is_noted(tmp_path, caplog):
    read(tmp_path / "a.xlsx", workbook(NOTES, TABLE))
    assert caplog.messages == ["Reading the sheet 'S1'. --sheet overrules that."]


@pytest.mark.parametrize("above", [0, 300])
def test_a_column_without_a_name_is_kept(tmp_path, above):
    content = workbook([["id", "text"], *[[0, "a"]] * above, [1, "b", "note"]])
    assert read(tmp_path / "a.xlsx", content)[-1].columns == {"id": 1, "text": "b", "3": "note"}


def test_empty_cells_far_to_the_right_are_passed_over(tmp_path):
    content = edited(workbook([["text"], *[["a"]] * 1000]), b"</row>", b'<c r="XFD1"/></row>')
    assert [each.columns for each in read(tmp_path / "a.xlsx", content)] == [{"text": "a"}] * 1000


@pytest.mark.parametrize(
    ("old", "new", "times", "message"),
    [
        (b'<row r="2"', b'<row r="2000000000"', 1, "a row past the limit"),
        (b'r="B1"', b'r="XFD1"', 1, "nearly empty up to column 16384"),
        (b"long cell", b"a", 9 * 10**6, "A cell is past the limit"),
        (b"long cell", b"a", 101 * 10**6, "unpacks to 101 MB"),
    ],
)
def test_limits(tmp_path, old, new, times, message):
    content = workbook([["text", "id"], ["long cell"], *[["b"]] * 700])
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.xlsx", edited(content, old, new * times))


def test_a_nearly_empty_sheet_is_refused_before_its_first_row(tmp_path):
    path = tmp_path / "a.xlsx"
    path.write_bytes(workbook([["text"], *[{"A": "a", "XFD": "x"}] * 100]))
    with pytest.raises(InputError, match="nearly empty up to column 16384"):
        next(read_examples(path))


def test_a_note_far_to_the_right_is_kept(tmp_path):
    (example,) = read(tmp_path / "a.xlsx", workbook([["text"], {"A": "a", "ZZ": "note"}]))
    assert example.columns["702"] == "note"


def test_a_cut_off_workbook_is_refused(tmp_path):
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / "a.xlsx", workbook(TABLE)[:900])
