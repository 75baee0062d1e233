from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from dubio.workflows.study.design import DataSection, NoiseSection, Study
from dubio.workflows.study.results import Mean, Results
from dubio.workflows.study.scoring import Outcome, score
from dubio.workflows.study.tables import Entry, Tabulation, score_tables

METHODS = ["ce", "jsd", "auto"]


def results_of(accuracies):
    """From (methods, the rates 0 and 0.4, seeds) accuracies."""
    study = Study(DataSection(Path()), methods=METHODS, seeds=accuracies.shape[2], noise=NoiseSection(rates=[0, 0.4]))
    values = [accuracies[METHODS.index(cell.method), int(cell.noise.rate > 0), cell.seed] for cell in study.cells]
    return Results(study, [Outcome(0, error="broke") if np.isnan(v) else Outcome(0, {"accuracy": v}) for v in values])


def test_differences_are_paired_by_seed_as_in_a_t_test():
    random = np.random.default_rng(0)
    accuracies = random.uniform(0.5, 0.9, 6) + random.normal(0, 0.01, (3, 2, 6))
    accuracies[1, 1, 2] = np.nan
    row = results_of(accuracies).summary().query("method == 'jsd' and noise == '40% symmetric'").iloc[0]
    expected = stats.ttest_rel(accuracies[1, 1], accuracies[0, 1], nan_policy="omit").confidence_interval()
    assert (row["difference_low"], row["difference_high"]) == pytest.approx(expected)
    assert (row["seeds"], row["sd"]) == (5, pytest.approx(np.nanstd(accuracies[1, 1], ddof=1)))
    assert "(5 seeds)" in score_tables(results_of(accuracies), "default")[0][0].markdown()


def test_seeds_that_agree_by_chance_prove_nothing():
    assert not Mean.of(np.array([0.01, 0.01])).clear


def test_the_informed_user_chooses_on_earlier_seeds_and_is_scored_on_later_ones():
    accuracies = np.array(
        [
            [[0.9, 0.9, 0.80, 0.80], [0.5, 0.5, 0.99, 0.99]],
            [[0.8, 0.8, 0.99, 0.99], [0.7, 0.7, 0.60, 0.60]],
            [[1.0, 1.0, 0.78, 0.78], [1.0, 1.0, 0.70, 0.70]],
        ]
    )
    found = results_of(accuracies).hindsight("default")
    assert found.chosen == ["ce", "jsd"]
    assert found.gap.value == pytest.approx((-0.02 + 0.10) / 2)
    assert found.clean.value == pytest.approx((0.1 - 0.02) / 2)


def test_scores_are_those_of_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=300)
    probabilities = random.dirichlet(np.ones(3), 300) * 0.7 + 0.3 * np.eye(3)[truth]
    predicted = probabilities.argmax(axis=1)
    merged, curve = score(probabilities, np.eye(3)[truth], np.array([False, True, True]))
    assert merged["mcc"] == pytest.approx(metrics.matthews_corrcoef(truth, predicted))
    assert merged["sensitivity"] == pytest.approx(metrics.recall_score(truth > 0, predicted > 0))
    assert merged["specificity"] == pytest.approx(metrics.recall_score(truth == 0, predicted == 0))
    assert merged["auc"] == pytest.approx(metrics.roc_auc_score(truth > 0, 1 - probabilities[:, 0]))
    assert np.trapezoid(curve, np.linspace(0, 1, len(curve)) ** 2) == pytest.approx(merged["auc"], abs=0.01)
    apart, _ = score(probabilities, np.eye(3)[truth], np.zeros(3, bool))
    assert apart["auc"] == pytest.approx(metrics.roc_auc_score(truth, probabilities, multi_class="ovr"))


def test_names_stay_text_in_both_formats():
    table = Tabulation("a_b\n<img>", ["Method", "5%"], [[Entry(r"x|y & \input"), Entry("1", "± 2", True)]], "")
    assert r"## a\_b \<img\>" in table.markdown()
    assert r"| x\|y \& \\input | **1** ± 2 |" in table.markdown()
    assert r"x\textbar{}y \& \textbackslash{}input & \textbf{1} $\pm$ 2 \\" in table.latex()
    assert r"Method & 5\% \\" in table.latex()
