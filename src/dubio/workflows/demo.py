"""`dubio demo`: wrong labels planted in real data, and found again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from dubio import metrics
from dubio.audit import Audit
from dubio.audit.judging import judge
from dubio.base.arrays import BoolArray
from dubio.base.files import write_json
from dubio.base.progress import say
from dubio.inputs import Features
from dubio.labels import Labels, Noise, Sheet, add_noise, hold_out, one_hot
from dubio.report import Findings, Grid, Section, Text, decimal, percent, write_report
from dubio.results import Job, Output, Workspace, produce
from dubio.tables import Table
from dubio.training.fitting import fit
from dubio.training.settings import Settings
from dubio.workflows.common import Folder, described, write_audit
from dubio.workflows.train import PRODUCTS

NOISE_RATE = 0.25

_TEST_SHARE = 0.3
_METHODS = {"ce": "Plain cross entropy", "auto": "dubio's default"}
_CREDIT = (
    "The data are measurements of cell nuclei in 569 breast biopsies, diagnosed by W. Wolberg: the Wisconsin "
    "Diagnostic Breast Cancer set of Wolberg, Street and Mangasarian, which scikit-learn ships. The wrong labels "
    "are simulated, and the test labels are the true ones."
)


def demo(output: Folder = "dubio-demo", *, seed: int = 0, overwrite: bool = False) -> Output:
    """Plant wrong labels in a real data set, train with and without tolerance for them, and write a run.

    It downloads nothing. The folder also gets `labels.csv` and `features.csv`, to try the other commands on.
    """
    job = Job("demo", seed, (*PRODUCTS, "labels.csv", "features.csv"))
    return produce(output, job, lambda work: _tables(work, seed), overwrite=overwrite)


def _tables(work: Workspace, seed: int) -> list[str]:
    features, truth = _biopsies(seed)
    labels = add_noise(truth, Noise(rate=NOISE_RATE), seed)
    planted, test = labels.given != truth.given, labels.within("test")
    say(f"Planted {planted.sum()} wrong diagnoses among {(~test).sum()} biopsies. Training twice.")
    fits = {method: fit(features, labels, Settings(method, seed=seed)) for method in _METHODS}
    scores = {
        method: metrics.evaluate(truth.take(test), fitted.predictions.take(test), seed=seed)
        for method, fitted in fits.items()
    }
    audit = judge(labels, fits["auto"].predictions)

    names = np.array(labels.classes)
    table = pd.DataFrame({"item": labels.items, "label": names[labels.given], "split": labels.split})
    table["truth"] = names[truth.given]
    work.write_table("labels.csv", table)
    work.write_table(
        "features.csv", table[["item"]].join(pd.DataFrame(features.values, columns=features.preprocessing.names))
    )
    write_audit(work, audit, Sheet(labels, Table.of(table)))
    write_json(work.staged / "metrics.json", scores["auto"].as_json())
    replace(fits["auto"].run, provenance={"table": "labels.csv"}).save(work.staged)

    accuracy = {method: percent(score.scores.overall["accuracy"].value) for method, score in scores.items()}
    rows = [
        [_METHODS[method], accuracy[method], *(decimal(score.scores.overall[name].value) for name in ("mcc", "brier"))]
        for method, score in scores.items()
    ]
    findings = Findings(
        title="Wrong labels, planted and found",
        subtitle="dubio demo",
        labels=labels,
        test=scores["auto"],
        audit=audit,
        history=fits["auto"].history,
        settings=described(Settings(seed=seed), features, fits["auto"].run.description),
        notes=_found(audit, planted, accuracy),
        sections=[Section("The experiment", [Text(_CREDIT), Grid(["Method", "Accuracy", "MCC", "Brier score"], rows)])],
    )
    return write_report(work.staged / "report.html", findings)


def _biopsies(seed: int) -> tuple[Features, Labels]:
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    labels = Labels.of(one_hot(data.target, 2), data.target_names.tolist())
    labels = labels.with_classes(sorted(labels.classes), "the demo")
    return Features(data.data, tuple(data.feature_names.tolist())), hold_out(labels, "test", _TEST_SHARE, seed)


def _found(audit: Audit, planted: BoolArray, accuracy: dict[str, str]) -> Sequence[str]:
    return [
        f"Of the {planted.sum()} planted errors, {(audit.flagged & planted).sum()} were found, with "
        f"{(audit.flagged & ~planted).sum()} flags on labels that were left as they were.",
        f"On the true test labels, plain cross entropy is {accuracy['ce']} accurate and the default {accuracy['auto']}.",
    ]
