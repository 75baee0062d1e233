import json
from dataclasses import asdict
from datetime import date

import numpy as np
import pandas as pd
import pytest

from dubio import InputError, read_labels
from dubio.inputs import read_samples

NAN = np.nan
TWELVE = [str(number) for number in range(30, 66, 3)]


def read(cells, like=None):
    """The features of a table, or of a column x with these cells."""
    table = cells if isinstance(cells, pd.DataFrame) else pd.DataFrame({"x": cells})
    stored = like and json.loads(json.dumps(asdict(like.preprocessing)))
    return read_samples(read_labels(pd.DataFrame({"label": ["a"] * len(table)})), table, like=stored)


def days(*parts):
    return (date(*parts) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "", "NA", "N/A", "NaN", "NULL", "?", ".", "-", "#N/A", "unknown"], [1, *[NAN] * 10]),
        (["TRUE", "false", ""], [1, 0, NAN]),
        (pd.array([True, False, None], "boolean"), [1, 0, NAN]),
        (["0,5", "1,234"], [0.5, 1.234]),
        (["1,234.5", "2,000", "3"], [1234.5, 2000, 3]),
        (["1.234,5", "2.000", "1 000"], [1234.5, 2000, 1000]),
        (["45%", "7,5 %", "0.2"], [0.45, 0.075, 0.2]),
        (["<0.1", "0.4", "12", "> 90"], [0.1, 0.4, 12, 90]),
        ([f"{number} kg" for number in TWELVE], range(30, 66, 3)),
        (pd.to_timedelta(["36h", "-6h", None]), [1.5, -0.25, NAN]),
        ([f"{hour}:30" for hour in range(12)], (np.arange(12) + 0.5) / 24),
        (["2020-03-01", "2020/3/2 12:00", "?"], [days(2020, 3, 1), days(2020, 3, 2) + 0.5, NAN]),
        (["01/02/2020", "13/02/45"], [days(2020, 2, 1), days(1945, 2, 13)]),
        (["01/02/2020", "2/13/2020 6:00 PM"], [days(2020, 1, 2), days(2020, 2, 13) + 0.75]),
        (["01.02.2020", "03.04.2020"], [days(2020, 2, 1), days(2020, 4, 3)]),
        (["05-Jan-45", "March 2, 2020", "05JAN2020"], [days(1945, 1, 5), days(2020, 3, 2), days(2020, 1, 5)]),
        (pd.to_datetime(["2020-03-01T06:00+06:00", None]), [days(2020, 3, 1), NAN]),
    ],
)
def test_numbers_and_dates_are_read_as_people_write_them(cells, expected):
    features = read(cells)
    np.testing.assert_allclose(features.values[:, 0], expected, rtol=1e-6)
    assert features.preprocessing.category_counts == (0,)


@pytest.mark.parametrize(
    ("cells", "categories", "expected"),
    [
        (["Severe ", "none", "SEVERE", "None", "NA"], ("none", "severe"), [1, 0, 1, 0, NAN]),
        (["M", "f", "m"], ("f", "m"), [1, 0, 1]),
        (["1", "4a", "2", "1.0"], ("1", "2", "4a"), [0, 2, 1, 0]),
        (["0", "1", "2", ">2"], ("0", "1", "2", ">2"), [0, 1, 2, 3]),
        (["1.2.3", "1.2.4"], ("1.2.3", "1.2.4"), [0, 1]),
        (["<40", ">60"], ("<40", ">60"), [0, 1]),
        (["+", "-", "++", ""], ("+", "++", "-"), [0, 2, 1, NAN]),
        (["yes", ""], ("yes",), [0, NAN]),
        (pd.Categorical(["low", "high", None], ["low", "mid", "high"], ordered=True), ("high", "low"), [1, 0, NAN]),
        ([*TWELVE, "E9", "V1", "V2"] * 2, (*TWELVE, "e9", "v1", "v2"), [*range(15)] * 2),
    ],
)
def test_text_is_a_position_among_sorted_categories(cells, categories, expected):
    features = read(cells)
    np.testing.assert_equal(features.values[:, 0], expected)
    assert features.preprocessing.categories == {"x": categories}
    assert features.preprocessing.category_counts == (len(categories),)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*TWELVE, "4O"], "row 12: x is '4O', which is not a number"),
        ([*TWELVE, "70 kg"], "row 12: x is '70 kg', which is not a number"),
        ([*(f"{number} kg" for number in TWELVE), "150 lb"], "row 12: .* not a number in kg"),
        (["1.5", "2.5", "3.5", "see note"], "row 3: x is 'see note'"),
        ([*TWELVE, *(f"({number})" for number in TWELVE)], r"row 12: x is '\(30\)'"),
        (["12", "1,234"], "row 1: .* could be 1.234 or 1234"),
        (["45%", "50"], "row 1: .* among percentages"),
        (["01/01/2020", "01/02/2020"], "row 1: .* whether the day or the month comes first"),
        (["13/01/2020", "14/01/2020", "01/15/2020"], "row 2: .* not a date with the day first"),
        (["2020-02-28", "2020-02-30"], "row 1: .* not a date"),
    ],
)
def test_a_doubtful_cell_is_named(cells, message):
    with pytest.raises(InputError, match=message):
        read(cells)


def test_points_beside_decimal_commas_are_refused(tmp_path):
    (path := tmp_path / "table.csv").write_text("label;crp;platelets\na;0,5;950\nb;1,5;267.379\n")
    with pytest.raises(InputError, match=r"row 3: platelets is 267\.379, but other columns have decimal commas"):
        read_samples(read_labels(path), path)
    path.write_text(path.read_text().replace(",", "."))
    assert read_samples(read_labels(path), path).values[1, 1] == pytest.approx(267.379)


TABLE = pd.DataFrame(
    {
        "age": [50, 61.5, None],
        "grade": ["01", "4a", "02"],
        "seen": ["13/01/2020", "01/02/2020", None],
        "smokes": [True, False, True],
    }
)


def test_new_rows_are_read_as_the_training_table_was():
    new = pd.DataFrame({"extra": ["?!"], "smokes": [0], "seen": ["03/04/2021"], "Grade": [2.0], "age": [None]})
    np.testing.assert_equal(read(new, read(TABLE)).values, [[NAN, 1, days(2021, 4, 3), 0]])
    unseen = new.assign(Grade="4b", seen=None)
    np.testing.assert_equal(read(unseen, read(TABLE)).values, [[NAN, -1, NAN, 0]])


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (TABLE.drop(columns="grade"), "no column 'grade'"),
        (TABLE.assign(age="old"), "row 0: age is 'old'"),
        (TABLE.assign(seen="01/13/2020"), "not a date with the day first"),
        (TABLE.assign(seen=43831), "not a date"),
    ],
)
def test_new_rows_that_do_not_fit_are_refused(new, message):
    with pytest.raises(InputError, match=message):
        read(new, read(TABLE))


@pytest.mark.parametrize("rows", [3, 1200])
@pytest.mark.parametrize("name", ["table.csv", "table.xlsx"])
def test_a_file_gives_what_its_dataframe_gives(tmp_path, name, rows):
    table = TABLE.assign(seen=pd.to_datetime(TABLE["seen"], dayfirst=True), label="a").iloc[np.arange(rows) % 3]
    (table.to_csv if name.endswith("csv") else table.to_excel)(tmp_path / name, index=False)
    from_file, from_frame = read_samples(read_labels(tmp_path / name), tmp_path / name), read(table)
    np.testing.assert_equal(from_file.values, from_frame.values)
    assert from_file.preprocessing == from_frame.preprocessing


def test_values_are_shown_as_they_were_meant():
    features = read(TABLE)
    form = features.preprocessing
    shown = [list(map(form.decode, form.names, row)) for row in features.values.tolist()]
    assert shown[1:] == [[61.5, "4a", "2020-02-01", 0], ["empty", "2", "empty", 1]]
