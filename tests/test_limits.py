"""Input past a stated limit is refused before it is parsed. The limits are lowered here, where they are large."""

import zipfile

import openpyxl
import pandas as pd
import pytest

from dubio import InputError, read_labels
from dubio.labels import reader
from dubio.slides.outlines import formats, read_shapes
from dubio.tables import limits
from tests.slides.files import bare_grid


def test_too_many_rows_columns_classes_or_both(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2000)
    monkeypatch.setattr(reader, "MAX_LABEL_VALUES", 10_000)
    cases = {
        "2,000 rows": "label\n" + "a\n" * 2001,
        "100,000 columns": "label" + ",x" * 100_000,
        "1,001 classes": "label\n" + "\n".join(map(str, range(1001))),
        "101 items of 101 classes": "label\n" + "\n".join(map(str, range(101))),
    }
    for cause, text in cases.items():
        (tmp_path / "table.csv").write_text(text)
        with pytest.raises(InputError, match=cause):
            read_labels(tmp_path / "table.csv")


def test_a_workbook_counts_as_it_would_unpack(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 2**20)
    pd.DataFrame({"label": ["a", "b"]}).to_excel(path := tmp_path / "table.xlsx", index=False)
    assert read_labels(path).labels.classes == ("a", "b")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(2**21))
    assert path.stat().st_size < 2**15
    with pytest.raises(InputError, match="the limit for a table"):
        read_labels(path)


def test_a_stray_cell_far_from_a_workbooks_table_is_named_unless_it_is_empty(tmp_path):
    sheet = openpyxl.Workbook().active
    for row in ("label", "a", "b"):
        sheet.append([row])
    sheet["XFD1048576"].number_format = "0%"
    sheet.parent.save(path := tmp_path / "table.xlsx")
    assert read_labels(path).labels.classes == ("a", "b")
    sheet["XFD2"] = sheet["A1048576"] = "x"
    sheet.parent.save(path)
    with pytest.raises(InputError, match="as far as column XFD and row 1,048,576"):
        read_labels(path)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("deep.xml", "<Annotations>" + "<a>" * 100_000, "nested more than 32"),
        ("deep.geojson", '{"a":' * 100_000, "cannot be read as outlines"),
        ("many.xml", "<Annotations>" + '<Vertex X="1" Y="1"/>' * 101, "100 vertices"),
        ("many.geojson", '{"coordinates": [[' + "[1, 1]," * 101, "100 vertices"),
        ("entity.xml", '<!DOCTYPE a [<!ENTITY b "c">]><Annotations>&b;</Annotations>', "defines XML entities"),
    ],
    ids=lambda value: value[:20],
)
def test_outlines_that_are_too_deep_or_too_fine(name, text, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_VERTICES", 100)
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_shapes(tmp_path / name, bare_grid(tmp_path).slide)
