"""A long file is held in other forms than a short one. Nothing that is read from it may show that."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dubio import InputError
from dubio.tables import delimited, read_table

CELLS = st.sampled_from(["", " ", "007", "7", "7 ", "1234567", "12345678", "NA", "x" * 200]) | st.text('ab7é語 ,"')


def long_table(tmp_path, header, usual, *last, **options):
    rows = [usual.format(row) for row in range(delimited.SAMPLED_ROWS)]
    (tmp_path / "long.csv").write_text("\n".join([header, *rows, *last]), encoding="utf-8")
    return read_table(tmp_path / "long.csv", ["item", "label"], **options)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.tuples(CELLS, CELLS), max_size=8))
def test_rows_past_the_sample_come_back_as_they_were_written(tmp_path_factory, rows):
    rows, path = [("1", "a"), ("2", "a" * 9), *rows], tmp_path_factory.mktemp("table") / "table.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("item", "label"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "SAMPLED_ROWS", 2)
        table = read_table(path, ["item", "label"])
    expected = [(number, a.strip(), b.strip()) for number, (a, b) in enumerate(rows, 2) if (a + b).strip()]
    assert list(zip(table.row_numbers, table.text("item"), table.text("label"), strict=True)) == expected


def test_cells_with_one_hash_stay_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(pd.util, "hash_array", np.zeros_like)
    table = long_table(tmp_path, "item,label", "sample-{},malignant", "x,benign", "y,malignant")
    assert table.text("item").tolist() == [*(f"sample-{row}" for row in range(delimited.SAMPLED_ROWS)), "x", "y"]
    assert table.coded("label")[1].tolist() == ["malignant", "benign"]


@pytest.mark.parametrize(
    ("cell", "number"), [(f"{1.25e-18:.20f}", 1.25e-18), ("", np.nan), ("NA", np.nan), ("50%", 0.5)]
)
def test_a_late_score_may_be_typed_in_any_way(tmp_path, cell, number):
    table = long_table(tmp_path, "item,p_gas", "{0},0.{0}", ",", f"last,{cell}", "short")
    np.testing.assert_equal(table.numbers("p_gas")[[125, -2, -1]], [0.125, number, np.nan])
    assert table.text("p_gas")[[125, -1]].tolist() == ["0.125", ""]
    assert len(table) == delimited.SAMPLED_ROWS + 2


def test_only_scores_and_measures_may_lose_their_spelling(tmp_path):
    rows = "item,visit,p_id,p_gas", "{0}.10,{0}.10,00{0},0.50"
    assert long_table(tmp_path, *rows).carried(tmp_path).iloc[7].tolist() == ["7.10", "7.10", "007", "0.5"]
    assert long_table(tmp_path, *rows, measures=True).carried(tmp_path).iloc[7].tolist() == [
        "7.10",
        "7.1",
        "007",
        "0.5",
    ]


def test_late_faults_are_named_by_their_row(tmp_path):
    with pytest.raises(InputError, match="line 1002, saw 3"):
        long_table(tmp_path, "item,p_gas", "{},0.5", "a,0.5,extra")
    with pytest.raises(InputError, match="row 1003: p_gas is 'much'"):
        long_table(tmp_path, "item,p_gas", "{},0.5", "", "a,much").numbers("p_gas")
