import numpy as np
import pandas as pd
import pytest

from dubio import read_labels
from dubio.inputs import read_samples

ROWS = np.arange(120)
SHUFFLED = np.random.default_rng(0).permutation(ROWS)


def preprocessing(**columns):
    table = pd.DataFrame({"label": ROWS % 2, "age": 40 + ROWS % 30, **columns})
    return read_samples(read_labels(table), table).preprocessing


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("x", [f"secret-{row}" for row in ROWS], "an identifier"),
        ("x", 1000 + SHUFFLED, "an identifier"),
        ("Sample code number", ROWS // 2 * 977, "an identifier that repeats"),
        ("record_no", ["17b", *ROWS[1:] * 977], "an identifier"),
        ("visitID", ROWS * 977, "an identifier"),
        ("SSN", [f"secret-{row // 10}" for row in ROWS], "an identifier that repeats"),
        ("x", [f"secret note number {row}" if row < 9 else "none" for row in ROWS], "free text"),
        ("x", "NA", "empty"),
        ("x", "secret", "the same in every row"),
        ("checked_label", ROWS % 2, "reserved by dubio"),
        ("model_p_0", ROWS / 120, "reserved by dubio"),
    ],
)
def test_a_column_is_left_out_with_its_reason_and_without_its_values(name, cells, reason):
    form = preprocessing(**{name: cells})
    assert (form.names, form.left_out) == (("age",), {name: reason})
    assert "secret" not in repr(form)


def test_text_that_is_unique_to_a_patient_is_an_identifier():
    form = preprocessing(patient=ROWS // 10, who=[f"secret-{row // 10}" for row in ROWS], sex=["f"] * 60 + ["m"] * 60)
    assert (form.names, form.left_out) == (("age", "sex"), {"who": "an identifier"})


def test_one_patients_many_values_are_no_identifiers():
    assert preprocessing(patient=1, ward=[f"w{row % 12}" for row in ROWS]).names == ("age", "ward")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", SHUFFLED / 7),
        ("platelets", 150_000 + SHUFFLED**2),
        ("lipid", SHUFFLED % 50),
        ("cell_number", SHUFFLED % 50),
        ("site_id", ROWS % 4),
        ("x", [f"one of the wards {row % 25}" for row in ROWS]),
        ("predicted", SHUFFLED / 7),
    ],
)
def test_an_ordinary_column_stays(name, cells):
    assert preprocessing(**{name: cells}).names == ("age", name)


@pytest.mark.parametrize("names", [("n_nodes", "n_children"), ("p_value", "p_wave"), ("N stage", "P axis")])
def test_columns_that_only_start_like_scores_or_votes_are_features(names):
    columns = {name: (SHUFFLED + at) % (5 + at) for at, name in enumerate(names)}
    assert preprocessing(**columns).names == ("age", *columns)


def test_common_names_are_dubios_only_in_its_outputs():
    form = preprocessing(given=ROWS % 2, flagged=ROWS < 3, error_probability=ROWS / 120)
    assert (form.names, list(form.left_out)) == (("age",), ["given", "flagged", "error_probability"])
