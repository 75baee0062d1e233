import numpy as np
import pytest

from dubio import InputError
from dubio.tables import delimited, read_table


def read(tmp_path, *lines, encoding="utf-8", **options):
    (tmp_path / "table.csv").write_text("\n".join(lines), encoding=encoding)
    return read_table(tmp_path / "table.csv", ["item", "label"], **options)


@pytest.mark.parametrize("delimiter", [",", ", ", ";", "\t"])
@pytest.mark.parametrize("column", [0, 1, 2])
@pytest.mark.parametrize(
    "notes", [{10: '"', 50: '"'}, {10: '"', 11: '"'}, {10: '"about 5 cm', 50: '2"'}, {10: '"'}], ids=str
)
def test_a_lone_quote_swallows_no_rows(tmp_path, delimiter, column, notes):
    rows = [["item", "label"], *([str(row), "benign"] for row in range(60))]
    for at, row in enumerate(rows):
        row.insert(column, notes.get(at, "ok" if at else "note"))
    with pytest.raises(InputError, match=r"row 11: a quote .* Remove it"):
        read(tmp_path, *map(delimiter.join, rows))


def test_inch_marks_and_notes_of_several_lines_are_text(tmp_path):
    notes = ['2" wide', '"firm, round, mobile\n\nsmall, 1,5 cm, deep"', '3"']
    table = read(tmp_path, "item,label,note", *(f"{at},a,{note}" for at, note in enumerate(notes)))
    assert table.text("note").tolist() == [notes[0], notes[1].strip('"'), notes[2]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["5 µm", "37°C", "Gefäß", "año", "±§±§"])
def test_only_an_encoding_that_is_a_guess_is_named(tmp_path, encoding, word):
    table = read(tmp_path, "item\tlabel", f"1\t{word}", encoding=encoding)
    assert table.text("label").tolist() == [word]
    assert ["Windows-1252" in note for note in table.notes] == [True] * (encoding == "cp1252")


@pytest.mark.parametrize(("cell", "number"), [("1.25e-18", 1.25e-18), ("", np.nan), ("NA", np.nan), ("50%", 0.5)])
def test_a_late_measure_may_be_typed_in_any_way(tmp_path, cell, number):
    rows = [f"{row}.10,00{row},{row}.50" for row in range(delimited.SAMPLED_ROWS)]
    table = read(tmp_path, "item,code,size", *rows, ",,", f"last,,{cell}", "short", measures=True)
    np.testing.assert_equal(table.numbers("size")[[7, -2, -1]], [7.5, number, np.nan])
    assert (table.text("item")[7], table.text("code")[7]) == ("7.10", "007")
    assert table.row_numbers[-1] == delimited.SAMPLED_ROWS + 4
