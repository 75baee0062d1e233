import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import dubio
from dubio import InputError
from dubio.cli import app
from dubio.labels import Columns, read_labels
from dubio.workflows.consensus import combine_votes, consensus

TRUTH = np.random.default_rng(0).random(300) < 0.3
NAMES = np.array(["benign", "<b>cancer"])


@pytest.fixture
def wide():
    """Three careful raters with gaps, and one who calls cancer far too often."""
    random = np.random.default_rng(1)
    raters = {name: NAMES[1 * (TRUTH ^ (random.random(300) < 0.1))] for name in "ABC"}
    raters["D"] = NAMES[1 * (TRUTH | (random.random(300) < 0.5))]
    raters["A"] = np.where(random.random(300) < 0.2, "", raters["A"])
    return pd.DataFrame({"item": [f"case {at}" for at in range(300)], "site": "north", **raters})


@pytest.fixture
def long(wide):
    return wide.melt(["item", "site"], None, "annotator", "label")


def test_long_and_wide_tables_give_one_answer(wide, long):
    from_long, from_wide = combine_votes(long), combine_votes(wide, columns=Columns(raters=list("ABCD")))
    pd.testing.assert_frame_equal(from_long.items, from_wide.items[from_long.items.columns])
    pd.testing.assert_frame_equal(from_long.annotators, from_wide.annotators)
    assert np.mean(from_long.items["label"] == NAMES[1 * TRUTH]) > 0.95


def test_the_command_writes_tables_that_read_back_and_names_the_biased_rater(tmp_path, wide):
    wide.loc[0, list("ABCD")] = "unsure"
    wide.to_csv(tmp_path / "votes.csv", index=False)
    options = ["-o", str(tmp_path / "out"), "--raters", "A,B,C,D", "--abstain", "unsure"]
    result = CliRunner().invoke(app, ["consensus", str(tmp_path / "votes.csv"), *options])
    assert result.exit_code == 0
    assert "Rater “D” says “<b>cancer” too often" in result.output
    assert re.search("On the rarer class, “<b>cancer”, it runs from .* to .*“D”", result.output)
    assert "<b>cancer" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")

    sheet = read_labels(tmp_path / "out/consensus.csv")
    assert sheet.labels.labelled.tolist() == [False] + [True] * 299
    assert sheet.labels.soft
    assert set(sheet.table.text("site")) == {"north"}
    annotators = pd.read_csv(tmp_path / "out/annotators.csv", index_col="annotator")
    assert annotators["accuracy"].idxmin() == "D"
    assert annotators.loc["D", "true_benign_said_<b>cancer"] == pytest.approx(0.5, abs=0.08)


def test_anonymous_rows_give_the_same_answer_as_their_counts(long):
    rows = long[long["label"] != ""].rename(columns={"annotator": "read_at"})
    counts = pd.crosstab(rows["item"], rows["label"]).add_prefix("n_").reset_index()
    from_rows, from_counts = (combine_votes(each).items.set_index("item").sort_index() for each in (rows, counts))
    shared = ["label", "p_benign", "votes"]
    pd.testing.assert_frame_equal(from_rows[shared], from_counts[shared])


def test_an_audit_of_anonymous_rows_keeps_the_shares_of_their_votes(tmp_path):
    rows = pd.DataFrame({"item": np.arange(120) // 4, "label": list("xxxyyyyy") * 15})
    dubio.audit_labels(rows, tmp_path, probs=np.tile([[0.8, 0.2], [0.1, 0.9]], (15, 1)))
    labels = read_labels(tmp_path / "audit.csv").labels
    assert dict(zip(labels.items, labels.distributions[:, 0], strict=True)) == {
        str(item): 0 if item % 2 else 0.75 for item in range(30)
    }


def test_the_headline_on_grades_quotes_the_weighted_kappa(tmp_path):
    # No pair agrees, but all are one grade apart: κ = 1 − 1 / (2 × 11/12), where 11/12 is the grades' variance.
    wide = pd.DataFrame({"A": [1, 2, 3] * 10, "B": [2, 3, 4] * 10})
    summary = consensus(wide, tmp_path, columns=Columns(raters=["A", "B"], order=[1, 2, 3, 4])).summary
    assert "moderate agreement. Weighted κ is 0.45" in " ".join(summary)


def test_features_settle_what_two_raters_leave_open(long):
    votes = long[long["annotator"].isin(["B", "C"])]
    features = np.random.default_rng(2).normal(size=(300, 5)) + 2 * TRUTH[:, None]
    alone, helped = (
        np.mean(combine_votes(votes, each).items["label"] == NAMES[1 * TRUTH]) for each in (None, features)
    )
    assert 1 - helped < (1 - alone) / 2


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "table",
    [
        {"n_x": [3, 1, 0], "n_y": [0, 2, 4]},
        {"item": [0, 0], "annotator": ["A", "B"], "label": ["x", "y"]},
        {"item": [0, 0, 1, 1], "annotator": list("ABAC"), "label": ["x", "x", "y", ""]},
        {"item": [0, 0, 1, 1], "annotator": list("ABAB"), "p_x": [0.7, 0.6, 0, 0.2], "p_y": [0.3, 0.4, 1, 0.8]},
        {"item": [0, 0, 1, 1], "annotator": list("ABAB"), "label": list("xxyy"), "label_weight": [1, 0, 0, 0]},
        {"item": [0, 0, 1, 1], "annotator": list("ABAB"), "label": list("xxyy"), "split": "test"},
        {"item": np.arange(600) // 3, "annotator": np.arange(600) % 70, "label": np.arange(600) // 4 % 25},
    ],
    ids=["counts", "one item", "silent rater", "scores", "weights", "all test", "many raters and classes"],
)
def test_unusual_tables_give_probabilities_and_a_clean_report(tmp_path, table):
    consensus(pd.DataFrame(table), tmp_path)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "consensus.csv").filter(regex="^p_").sum(axis=1), 1)
    assert not re.search(r"\bnan\b", (tmp_path / "report.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"label": ["x", "y"]}, "no votes to combine.*--raters"),
        ({"item": [0, 0], "annotator": ["A", "B"], "label": "x"}, "Every vote is for x"),
    ],
)
def test_tables_with_nothing_to_combine_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        combine_votes(pd.DataFrame(table))


def test_votes_alone_need_no_heavy_library(tmp_path, long):
    long.to_csv(tmp_path / "votes.csv", index=False)
    program = (
        "import sys; from dubio.workflows.consensus import consensus; consensus('votes.csv', 'out');"
        "print(*{'torch', 'sklearn', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).strip() == b""
