import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from dubio.labels import Columns, read_labels
from dubio.metrics import rater_agreement

# The worked example in Krippendorff's "Computing Krippendorff's Alpha-Reliability".
OBSERVERS = {"A": "123321412...", "B": "1233224125.3", "C": ".3332342251.", "D": "12332441251."}


def observers(**columns):
    wide = pd.DataFrame({name: list(answers) for name, answers in OBSERVERS.items()})
    return read_labels(wide, Columns(raters=list(OBSERVERS), abstain=".", **columns)).labels


def test_alpha_matches_the_published_example_with_missing_votes():
    assert rater_agreement(observers()).krippendorff_alpha.value == pytest.approx(0.743, abs=5e-4)
    assert rater_agreement(observers(order=list("12345"))).krippendorff_alpha.value == pytest.approx(0.815, abs=5e-4)


def test_kappa_from_counts_matches_a_calculation_by_hand():
    counts = pd.DataFrame({"n_x": [3, 2, 0, 0], "n_y": [0, 1, 3, 3]})
    observed, by_chance = (1 + 1 / 3 + 1 + 1) / 4, (5 / 12) ** 2 + (7 / 12) ** 2
    agreement = rater_agreement(read_labels(counts).labels)
    assert agreement.fleiss_kappa.value == pytest.approx((observed - by_chance) / (1 - by_chance))
    assert (agreement.pairwise.value, agreement.unanimous) == pytest.approx((observed, 0.75))


def test_weighted_kappa_is_cohens_for_two_raters_who_use_the_grades_equally_often():
    wide = pd.DataFrame({"A": [0, 0, 0, 1, 1, 2, 3, 3], "B": [0, 0, 1, 0, 3, 2, 1, 3]})
    graded, nominal = (
        rater_agreement(read_labels(wide, Columns(raters=["A", "B"], order=order)).labels).as_json()
        for order in (range(4), ())
    )
    assert graded["weighted_kappa"] == pytest.approx(cohen_kappa_score(wide["A"], wide["B"], weights="quadratic"))
    assert graded["fleiss_kappa"] == pytest.approx(cohen_kappa_score(wide["A"], wide["B"]))
    assert "weighted_kappa" not in nominal


def test_agreeing_with_oneself_is_not_agreement():
    rows = [(0, "A", "x")] * 5 + [(0, "B", "y"), (1, "A", "y"), (1, "A", "y")]
    agreement = rater_agreement(read_labels(pd.DataFrame(rows, columns=["item", "annotator", "label"])).labels)
    assert (agreement.items, agreement.pairwise.value) == (1, 0)
