import pytest

from dubio import InputError
from dubio.tables import read_table


def read(tmp_path, text):
    (tmp_path / "table.csv").write_text(text.replace(" ", "\n"), encoding="utf-8")
    return read_table(tmp_path / "table.csv", ["item", "label", "patient"])


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("item,label 1,a item,label 2,b", "the header over again: row 3"),
        ("item,label 1,a \ufeffItem,LABEL 2,b", "the header over again: row 3"),
        ("label a label b", "the header over again: row 3"),
        ("item,label 1,a 2,b Total,2", "a total: row 4"),
        ("item,label 1,a Subtotal,1 2,b TOTAL:,all", "a total: rows 3 and 5"),
        ("item,label,age 1,a,50 2,b,60 ,, Mean,,55", "a total: row 5"),
        ("id,age,label 1,50,a 2,60,b ,Total,2", "a total: row 4"),
    ],
)
def test_a_row_that_is_no_sample_is_skipped_and_named(tmp_path, text, note):
    table = read(tmp_path, text)
    assert (table.text("label").tolist(), table.notes) == (["a", "b"], (f"Skipped as {note}.",))


@pytest.mark.parametrize(
    "text", ["label,age partial,50 Total,60 total,70", "A,B,C A,B,C B,B,C A,B,C", "label,patient patient,1 a,2 b,3"]
)
def test_a_sample_that_looks_like_one_stays(tmp_path, text):
    assert len(read(tmp_path, text)) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,label,patient 1,a,7 item,patient,label 2,8,b", "row 3: a second header has 'patient'"),
        ("label,age a,50 b,60 Total,110", "row 4: label is 'Total', here alone"),
    ],
)
def test_a_row_that_could_be_either_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
