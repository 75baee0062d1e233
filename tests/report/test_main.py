import html
import re
from dataclasses import replace

import numpy as np
import pytest

from dubio.audit import Audit
from dubio.audit.duplicates import Duplicates
from dubio.inputs.samples import Preview
from dubio.labels import Labels, one_hot
from dubio.metrics import evaluate
from dubio.report import Findings, Section, Text, write_report
from dubio.results import Epoch, Predictions

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def planted(classes=("benign", "<b>$x$"), count=200):
    """Labels of which every tenth is wrong, a model that knows the truth, and an audit that finds them."""
    width, wrong = len(classes), np.arange(count) % 10 == 3
    truth = np.arange(count) // 2 % width
    labels = Labels.of(
        one_hot((truth + wrong) % width, width), classes, (np.arange(count) // 10).astype(str).astype(object)
    )
    probabilities = 0.9 * one_hot(truth, width) + 0.1 / width
    predictions = Predictions(labels.items, labels.classes, probabilities, np.ones(count, bool))
    return labels, predictions, Audit(labels, predictions, probabilities, np.where(wrong, 0.95, 0.01))


def written(tmp_path, findings):
    sentences = write_report(tmp_path / "report.html", findings)
    return " ".join(sentences), (tmp_path / "report.html").read_text(encoding="utf-8")


class Pictures:
    def __init__(self):
        self.asked = []

    def preview(self, index):
        self.asked.append(index)
        return Preview("image", np.zeros((8, 8, 3), np.uint8))


def test_a_full_report_says_what_was_planted_and_needs_no_other_file(tmp_path):
    labels, predictions, audit = planted()
    findings = Findings(
        "Title",
        labels,
        test=evaluate(labels, predictions, by={"centre": np.array(["north", "south"] * 100)}, positive=["<b>$x$"]),
        audit=audit,
        history=[Epoch(stage, 1, {"_term": -1.0}, {"training": 0.5}) for stage in ("warm-up", "main")],
        samples=Pictures(),
        settings={"Method": "auto"},
        notes=["A note."],
        sections=[Section("Extra", [Text("More.")])],
    )
    opening, page = written(tmp_path, findings)
    for expected in [
        "200 test samples from 20 patients",
        "90.0%",
        "20 of the 200",
        "themselves be wrong",
        "A note. Next:",
    ]:
        assert expected in opening
        assert expected.removesuffix(" Next:") in html.unescape(page)
    assert re.findall("<h2>(.*)</h2>", page) == [
        *("Data", "How good the model is", "Results by centre", "Training"),
        *("Labels to look at again", "Extra", "How this was made"),
    ]
    assert "<b>$x$" not in page
    assert all(link.startswith(("data:", "#")) for link in re.findall('(?:src|href)="([^"]*)"', page))


def test_the_gallery_shows_the_right_samples_when_only_some_were_audited(tmp_path):
    labels, predictions, audit = planted()
    rows, pictures = np.arange(100, 200), Pictures()
    audit = Audit(labels.take(rows), predictions.take(rows), audit.posterior[rows], audit.error_probability[rows])
    _, page = written(tmp_path, Findings("Title", labels, audit=audit, samples=pictures))
    assert pictures.asked[:10] == list(range(103, 200, 10))
    assert re.findall("<h2>(.*)</h2>", page) == ["Data", "Labels to look at again"]


def test_a_model_at_chance_is_called_so(tmp_path):
    labels, predictions, _ = planted()
    guesses = replace(predictions, probabilities=np.random.default_rng(0).dirichlet([1, 1], 200))
    opening, _ = written(tmp_path, Findings("Title", labels, cross_validated=evaluate(labels, guesses)))
    assert "held-out samples" in opening
    assert "cannot be shown to do better than chance" in opening


def test_one_test_sample_gives_a_report_without_nan(tmp_path):
    labels, predictions, _ = planted(count=1)
    opening, page = written(tmp_path, Findings("Title", labels, test=evaluate(labels, predictions)))
    assert "only 1 patient" in opening
    assert not re.search(r"\bnan\b", re.sub('src="[^"]*"', "", page))


def test_many_classes_keep_the_page_small(tmp_path):
    labels, predictions, audit = planted([f"class {at}" for at in range(200)], count=1000)
    _, page = written(
        tmp_path, Findings("Title", labels, test=evaluate(labels, predictions, resamples=20), audit=audit)
    )
    assert "Only the 40 classes with most errors" in page
    assert len(page) < 600_000


def test_duplicates_and_a_patient_with_many_wrong_labels_are_named(tmp_path):
    labels, predictions, audit = planted()
    doubt = np.where(labels.patients == "7", 0.95, 0.01)
    duplicates = [Duplicates(np.array([11, 13]), labels_differ=True, cross_split=False)]
    audit = Audit(labels, predictions, audit.posterior, doubt, duplicates=duplicates)
    opening, page = written(tmp_path, Findings("Title", labels, audit=audit))
    assert "falls on 1 patient, whom the report lists. Copies carry different labels in 1 group." in opening
    assert "11 and 13" in page
    assert "Patients who stand out" in page


def test_a_true_test_is_not_called_doubtful_and_the_lead_comes_first(tmp_path):
    labels, predictions, _ = planted()
    findings = Findings("Title", labels, test=evaluate(labels, predictions), lead=["First."], true_test=True)
    opening, page = written(tmp_path, findings)
    assert opening.startswith("First. On 200")
    assert "themselves be wrong" not in page


def test_flags_in_the_test_split_come_with_a_warning_and_ambiguous_ones_are_marked(tmp_path):
    labels, _, audit = planted()
    labels = replace(labels, split=np.repeat(np.array(["train", "test"], dtype=object), 100))
    audit = replace(audit, labels=labels, ambiguous=np.arange(200) < 10)
    opening, page = written(tmp_path, Findings("Title", labels, audit=audit))
    assert "review all of those, or none" in opening
    assert "Clear-cut flags: 19." in page
    assert page.count("95%, ambiguous") == 1
