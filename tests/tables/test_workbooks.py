import openpyxl
import pytest

from dubio import Columns, InputError, read_labels
from dubio.inputs import Reading
from dubio.workflows.common import read_labelled

OLD, NEW = ([["item", "label", "age"], ["x", label, 50.5]] for label in ("old", "new"))


def workbook(tmp_path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "table.xlsx")
    return tmp_path / "table.xlsx"


def test_the_first_visible_sheet_is_read(tmp_path):
    key = [["Column", "Meaning"], ["label", "The diagnosis"]]
    path = workbook(tmp_path, hidden=["Old"], Old=OLD, Current=NEW, Key=key, Spare=[])
    assert read_labels(path).labels.classes == ("new",)


@pytest.mark.parametrize("first", [[], [["Read me"], ["Made by", "the lab"]], OLD], ids=["empty", "cover", "table"])
def test_a_table_on_a_later_sheet_must_be_chosen(tmp_path, first):
    path = workbook(tmp_path, First=first, Data=NEW)
    with pytest.raises(InputError, match=r"'First' and 'Data'\. Name one with --sheet"):
        read_labels(path)
    with pytest.raises(InputError, match=r"no sheet 'Date'\. Its sheets are 'First' and 'Data'"):
        read_labels(path, Columns(sheet="Date"))
    sheet, features = read_labelled(path, path, Columns(sheet="data"), Reading())
    assert (sheet.labels.classes, features.values.tolist()) == (("new",), [[50.5]])
