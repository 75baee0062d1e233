"""`dubio demo`: wrong labels planted in real data and found again, then a simulated recording and slide."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from dubio import metrics
from dubio.audit import Audit
from dubio.base.errors import InputError
from dubio.base.files import write_json
from dubio.base.progress import say, track
from dubio.inputs import Features
from dubio.labels import Labels, Noise, Sheet, add_noise, hold_out, one_hot
from dubio.report import Findings, Grid, Section, Text, percent, write_report
from dubio.results import Job, Output, Workspace, produce
from dubio.tables import Table
from dubio.training.fitting import Fitted, fit
from dubio.training.settings import Settings
from dubio.workflows.common import Folder, audit_json, described, write_audit
from dubio.workflows.doppler.simulation import demo_doppler
from dubio.workflows.train import PRODUCTS

_NOISE = Noise(rate=0.25)
_TEST_SHARE = 0.3
# One small test split is too noisy to compare two methods on.
_PLANTINGS = 5
_CREDIT = (
    "The data are measurements of cell nuclei in 569 breast biopsies: the Wisconsin Diagnostic Breast Cancer set of "
    "Wolberg, Street and Mangasarian, which scikit-learn ships. The wrong labels are simulated, and the test labels "
    "are the true ones. Both methods get their penalty by cross-validation. The rest of this page shows planting 1."
)


def demo(output: Folder = "dubio-demo", *, seed: int = 0, pseudonyms: bool = False, overwrite: bool = False) -> Output:
    """Plant wrong labels in a real data set, train with and without tolerance for them, and write a run.

    It downloads nothing. The folder also gets `labels.csv` and `features.csv` to try the other commands on, and
    the Doppler and slide commands' output on simulated data.
    """

    def make(work: Workspace) -> list[str]:
        return [*_biopsies(work, seed), *_recording(work, seed), *_slides(work, seed)]

    job = Job("demo", seed, (*PRODUCTS, "labels.csv", "features.csv", "doppler", "slides"))
    return produce(output, job, make, overwrite=overwrite, pseudonyms=pseudonyms)


@dataclass(frozen=True)
class _Planting:
    """One split with wrong labels planted in its training part, and both methods trained on it."""

    truth: Labels
    plain: Fitted
    default: Fitted

    @classmethod
    def of(cls, features: Features, diagnoses: Labels, seed: int) -> Self:
        truth = hold_out(diagnoses, "test", _TEST_SHARE, seed)
        noisy = add_noise(truth, _NOISE, seed)
        return cls(truth, *(fit(features, noisy, Settings(method, seed=seed)) for method in ("ce", "auto")))

    def accuracies(self) -> list[float]:
        test = self.truth.within("test")
        return [
            metrics.accuracy(fitted.predictions.predicted[test], self.truth.given[test])
            for fitted in (self.plain, self.default)
        ]


def _biopsies(work: Workspace, seed: int) -> list[str]:
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    features = Features(data.data, tuple(data.feature_names.tolist()))
    diagnoses = Labels.of(one_hot(1 - data.target, 2), data.target_names[::-1].tolist())
    say(f"Planting {_NOISE.rate:.0%} wrong diagnoses among breast biopsies, {_PLANTINGS} times over.")
    plantings = [_Planting.of(features, diagnoses, seed + number) for number in track(range(_PLANTINGS), "Planting")]
    truth, fitted = plantings[0].truth, plantings[0].default
    labels, test, names = fitted.labels, truth.within("test"), np.array(truth.classes)
    audit = fitted.audit
    assert audit is not None
    scores = metrics.evaluate(truth.take(test), fitted.predictions.take(test), seed=seed)

    table = pd.DataFrame({"item": labels.items, "label": names[labels.given], "split": labels.split})
    table["truth"] = names[truth.given]
    work.write_table("labels.csv", table)
    work.write_table("features.csv", table[["item"]].join(pd.DataFrame(data.data, columns=data.feature_names)))
    write_audit(work, audit, Sheet(labels, Table.of(table)))
    write_json(work.staged / "metrics.json", scores.as_json() | audit_json(audit))
    replace(fitted.run, provenance={"table": "labels.csv"}).save(work.staged)

    accuracies = np.array([planting.accuracies() for planting in plantings])
    rows = [[str(number), *map(percent, pair)] for number, pair in enumerate(accuracies, start=1)]
    plain, default = map(percent, accuracies.mean(axis=0))
    comparison = Grid(
        ["Planting", "Plain cross entropy", "dubio's default"], [*rows, ["Mean", plain, default]], "Test accuracy"
    )
    findings = Findings(
        title="Wrong labels, planted and found",
        subtitle="dubio demo",
        labels=labels,
        test=scores,
        true_test=True,
        audit=audit,
        history=fitted.history,
        settings=described(Settings(seed=seed), features, fitted.run.description),
        lead=[
            _found(audit, truth),
            f"Over {_PLANTINGS} plantings, plain cross entropy gets {plain} of the true test labels right, and "
            f"dubio's default {default}.",
        ],
        sections=[Section("The experiment", [Text(_CREDIT), comparison])],
        names=work.names,
    )
    return write_report(work.staged / "report.html", findings)


def _found(audit: Audit, truth: Labels) -> str:
    planted = audit.labels.given != truth.given
    return (
        f"Of {planted.sum()} planted errors, {(audit.flagged & planted).sum()} were found; "
        f"{(audit.flagged & ~planted).sum()} of the {(~planted).sum()} other labels were flagged too."
    )


def _recording(work: Workspace, seed: int) -> list[str]:
    found = demo_doppler(work.staged / "doppler", seed=seed, pseudonyms=work.names.pseudonyms, overwrite=True)
    return ["", *found.summary[:1], f"Doppler report: {work.folder / 'doppler/emboli/report.html'}"]


def _slides(work: Workspace, seed: int) -> list[str]:
    try:
        from dubio.workflows.slides import demo_slides
    except InputError as missing_extra:
        return ["", f"The slide part was left out. {missing_extra}"]
    found = demo_slides(work.staged / "slides", seed, pseudonyms=work.names.pseudonyms)
    return ["", *found, f"Slide report: {work.folder / 'slides/map/report.html'}"]
