import ntpath
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dubio import InputError
from dubio.tables import read_table, to_csv

KNOWN = ["item", "label", "path", "weight"]


def read(tmp_path, content, **options):
    (tmp_path / "table.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / "table.csv", KNOWN, **options)


@pytest.mark.parametrize(
    "content",
    [
        "item,label,weight\n007,NA,0.5\nb,None,1\n",
        "\ufeffitem,label,weight\r\n007,NA,0.5\r\nb,None,1",
        "item;label;weight\n007;NA;0,5\nb;None;1\n",
        "sep=;\nitem;label;weight\n007;NA;50 %\nb;None;100%\n",
        "item\tlabel\tweight\n007\tNA\t0.5\n\t\t\nb\tNone\t1\n",
        'Emboli, first reading\n\n Item , LABEL ,Weight,\n 007 , "NA",.5,\n\nb,None ,1,\n,,,\n',
    ],
)
def test_every_way_of_saving_gives_the_same_table(tmp_path, content):
    table = read(tmp_path, content)
    assert table.columns == ["item", "label", "weight"]
    assert table.text("item").tolist() == ["007", "b"]
    assert table.text("label").tolist() == ["NA", "None"]
    assert table.numbers("weight").tolist() == [0.5, 1]


def test_a_workbook_with_a_title_keeps_its_row_numbers(tmp_path):
    rows = [["Emboli", None], [None, None], ["Item", "Weight"], ["007", 0.5], [2, "much"]]
    pd.DataFrame(rows).to_excel(tmp_path / "table.xlsx", header=False, index=False)
    table = read_table(tmp_path / "table.xlsx", KNOWN)
    assert table.text("item").tolist() == ["007", "2"]
    with pytest.raises(InputError, match="row 5: weight is 'much'"):
        table.numbers("weight")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("item,label\n", "no rows"),
        (b"item,label\na,\x81\x8d\n", "unknown encoding"),
        ("item,weight\na,0.\0\0\0", "is damaged"),
        ("item,label,Label\na,b,c\n", "2 columns called 'label'"),
        ("item,label\na,b\nc,d,e\n", "line 3"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_comma_that_could_mean_thousands_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match=r"row 4: .* could be 1\.234 or 1234"):
        read(tmp_path, 'item,weight\na,1\n\nb,"1,234"\n').numbers("weight")
    assert read(tmp_path, "item;weight\nb;1,234\n").numbers("weight").tolist() == [1.234]


def test_spellings_of_one_name_are_merged_under_the_commonest(tmp_path):
    codes, names = read(tmp_path, "item,label\n1,GAS\n2,gas\n3,gas\n4,\n5,1.0\n6,1\n7,a\n8,A\n").names("label")
    assert (codes.tolist(), names) == ([0, 0, 0, -1, 1, 1, 2, 3], ["gas", "1", "a", "A"])


def test_a_renamed_column_displaces_one_with_the_standard_name(tmp_path):
    table = read(tmp_path, "label,Grade\nold,new\n", renamed={"label": "grade"})
    assert table.carried(tmp_path).to_dict("records") == [{"original_label": "old", "label": "new"}]


def test_paths_still_work_from_an_output_folder(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.png").touch()
    (tmp_path / "out/deep").mkdir(parents=True)
    carried = read(tmp_path, "path,label\nin\\a.png,x\n").carried(tmp_path / "out/deep")
    assert (tmp_path / "out/deep" / carried["path"][0]).samefile(tmp_path / "in/a.png")


def test_paths_are_absolute_where_the_output_is_on_another_drive(tmp_path, monkeypatch):
    table = read(tmp_path, "path,label\na.png,x\n")
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", lambda *_: ntpath.relpath("D:/in", "C:/out"))
        carried = table.carried(tmp_path / "out")
    assert carried["path"][0] == (tmp_path.resolve() / "a.png").as_posix()


def test_formulas_are_disarmed_but_numbers_and_signs_are_not():
    cells = ["=1+1", "@SUM(A1)", "-2+cmd", "-3.5", "++", "-"]
    written = to_csv(pd.DataFrame({"label": cells, "flagged": np.ones(6, bool)}))
    assert written.split()[1:] == [f"{cell},true" for cell in ["'=1+1", "'@SUM(A1)", "'-2+cmd", "-3.5", "++", "-"]]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.text("ab1=+-@',;\" é", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5))
def test_any_text_comes_back_as_it_was_written(tmp_path_factory, cells):
    written = to_csv(pd.DataFrame({"item": range(len(cells)), "label": cells}))
    assert read(tmp_path_factory.mktemp("table"), written).text("label").tolist() == cells


def test_a_flag_is_true_however_a_spreadsheet_spells_it():
    table = read_table(pd.DataFrame({"simulated": ["TRUE", " yes", "1.0", "false", "0", ""]}), ["simulated"])
    assert table.truths("simulated").tolist() == [True, True, True, False, False, False]
    assert not table.truths("absent").any()
